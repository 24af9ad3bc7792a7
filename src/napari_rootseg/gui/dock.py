"""The dock: the image, a tab for each step of the work, and the one worker that they share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.layers import Image
from qtpy.QtCore import QEvent, QSize
from qtpy.QtWidgets import QFileDialog, QProgressBar, QPushButton, QSizePolicy, QTabWidget, QVBoxLayout, QWidget

from napari_rootseg.engine.result import Result
from napari_rootseg.gui import images
from napari_rootseg.gui.annotate.annotator import Annotator
from napari_rootseg.gui.annotate.panel import AnnotatePanel
from napari_rootseg.gui.compare.panel import ComparePanel
from napari_rootseg.gui.fields import TextLabel, row, scrolling, set_available
from napari_rootseg.gui.find.panel import FindPanel
from napari_rootseg.gui.find.result import ResultPanel
from napari_rootseg.gui.image_panel import ImagePanel
from napari_rootseg.gui.measure.panel import MeasurePanel
from napari_rootseg.gui.opener import Opener
from napari_rootseg.gui.remembered import recall, remember
from napari_rootseg.gui.train.panel import TrainPanel
from napari_rootseg.gui.tree.keeper import TreeKeeper
from napari_rootseg.gui.tree.panel import TreePanel
from napari_rootseg.gui.views.linked import LinkedViews
from napari_rootseg.gui.worker import Worker
from napari_rootseg.nuclei.task import NUCLEI
from napari_rootseg.progress import Progress
from napari_rootseg.results.saving import save_result
from napari_rootseg.roots.task import ROOTS
from napari_rootseg.task import Task
from napari_rootseg.tasks import TASKS

_TABS = {
    "Find": "Find roots or nuclei, and save the result.",
    "Tree": "Correct the root tree, and see its traits.",
    "Annotate": "Mark nuclei, or correct what was found.",
    "Fine-tune": "Teach the model your data.",
    "Compare": "Score what was found against a truth.",
    "Measure": "Events and counts of nuclei, or the growth of roots.",
}


class Dock(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        # napari hands plugins a proxy, whose layers and cameras are not the objects that its events name.
        napari_viewer = inspect.unwrap(napari_viewer)
        self.working_on: Image | None = None
        self.worker = Worker(self)
        self.image_panel = ImagePanel(napari_viewer)
        self.result_panel = ResultPanel()
        self.progress_bar = QProgressBar()
        self.message = TextLabel()
        self.cancel_button = QPushButton("Cancel", toolTip="Stop, and keep what was there before.")
        self.views = LinkedViews(napari_viewer, self)
        self.opener = Opener(self)
        self.open_file = self.opener.open
        self.annotator = Annotator(self.image_panel, self.views, self)
        self.annotate_panel = AnnotatePanel(self.annotator, self.result_panel)
        self.tree_keeper = TreeKeeper(self.image_panel, self.views, self.start, self.result_panel, self)
        self.tree_panel = TreePanel(napari_viewer, self.tree_keeper, self.image_panel, self.result_panel.result)
        self.find_panel = FindPanel(self)
        self.train_panel = TrainPanel(self)
        self.compare_panel = ComparePanel(self)
        self.measure_panel = MeasurePanel(self)
        pages = (
            self.find_panel,
            self.tree_panel,
            self.annotate_panel,
            self.train_panel,
            self.compare_panel,
            self.measure_panel,
        )
        self._pages: list[Any] = list(pages)
        self._shown_task: Task[Any] | None = None
        self._lay_out()
        self._connect()
        self._show_busy(False)
        self._show_image()

    @property
    def folder(self) -> str:
        """Where the last file was opened."""
        return str(recall("folder", ""))

    @property
    def task(self) -> Task[Any] | None:
        """What the chosen image is for: that of its result, or else of its unit."""
        if result := self.result_panel.result():
            return TASKS[result.task]
        unit = self.image_panel.unit_box.currentData()
        return next((task for task in TASKS.values() if task.unit == unit), None)

    def sizeHint(self) -> QSize:
        return QSize(380, super().sizeHint().height())

    def event(self, event: QEvent) -> bool:
        # napari takes a dock that the user closes out of the window, but leaves it alive.
        is_removed = event.type() == QEvent.Type.ParentChange and not self.parent()
        if is_removed or event.type() in (QEvent.Type.Close, QEvent.Type.DeferredDelete):
            self.worker.cancel()
            self.result_panel.result()  # This saves an edit of the outline that is still waiting.
            self.compare_panel.stop()
            self.annotator.close()
            self.tree_keeper.close()
            self.views.close()
        if is_removed:
            self.deleteLater()
        return super().event(event)

    def start(
        self,
        doing: str,
        work: Callable[[Progress], Any],
        deliver: Callable[[Any], None],
        cancellable: bool = True,
        on_image: bool = True,
    ) -> None:
        """Work that can be cancelled and is `on_image` ends if the chosen image is removed."""
        if self.worker.is_busy:
            self.show_error("Something else is still running. Try again when it has finished.")
            return
        self.working_on = self.image_panel.layer if cancellable and on_image else None
        self.worker.start(work, deliver)
        set_available(self.cancel_button, cancellable, "This can't be stopped halfway.")
        self.say(doing)

    def ask_for_results_folder(self, then: Callable[[Path], None]) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Save the results in", recall("results", self.folder)):
            remember("results", name)
            then(Path(name))

    def save(self, result: Callable[[Progress], Any], directory: Path) -> None:
        def work(progress: Progress) -> Path:
            whole: Result = result(progress)
            return save_result(whole, directory)

        self.start("Saving…", work, lambda folder: self.say(f"Saved in {folder}"), False)

    def show_page(self, page: QWidget) -> None:
        self.tabs.setTabVisible(index := self._pages.index(page), True)
        self.tabs.setCurrentIndex(index)

    def go_to(self, point: np.ndarray) -> None:
        """Show a (t, z, y, x) voxel of the chosen image in every view."""
        image = self.image_panel.image
        self.views.move_to(np.array(image.data_to_world(point[-image.ndim :])))
        for viewer in self.views.viewers:
            self.views.bring_into_view(viewer)

    def go_to_time(self, t: int) -> None:
        if (image := self.image_panel.layer) is not None and image.ndim == 4:
            self.go_to(np.r_[t, image.world_to_data(self.views.point)[1:]])

    def show_error(self, text: str) -> None:
        self.say(text, alarming=True)

    def say(self, text: str, alarming: bool = False) -> None:
        self.message.set_alarming(alarming)
        self.message.setText(text)

    def _lay_out(self) -> None:
        self.tabs = QTabWidget()
        for (name, tip), page in zip(_TABS.items(), self._pages, strict=True):
            self.tabs.setTabToolTip(self.tabs.addTab(scrolling(page), name), tip)
        layout = QVBoxLayout(self)
        layout.addWidget(self.image_panel)
        layout.addWidget(self.message)
        layout.addLayout(row(self.progress_bar, self.cancel_button, stretching=self.progress_bar))
        layout.addWidget(self.tabs, 1)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)

    def _connect(self) -> None:
        self.image_panel.changed.connect(self._show_image)
        self.image_panel.side_views_box.clicked.connect(self.views.show_side_views)
        self.views.side_views_toggled.connect(self.image_panel.side_views_box.setChecked)
        for failed in (self.image_panel.refused, self.annotator.failed, self.worker.failed):
            failed.connect(self.show_error)
        for part in (*self._pages, self.tree_keeper, self.opener):
            part.failed.connect(self.show_error)
            part.said.connect(self.say)
        for changed in (self.result_panel.changed, self.tree_keeper.changed):
            changed.connect(self._show_task)
        self.train_panel.jobs.applied.connect(self.find_panel.apply_model)
        self.cancel_button.clicked.connect(self.worker.cancel)
        self.worker.busy_changed.connect(self._show_busy)
        self.worker.progressed.connect(self._show_progress)
        self.worker.cancelled.connect(self._show_cancelled)
        self.views.main.layers.events.removed.connect(self._on_layer_removed)

    def _show_image(self) -> None:
        if not self.worker.is_busy:
            self.say(_next_step(self.image_panel.layer))
        self.find_panel.show_image()

    def _show_task(self) -> None:
        """Each task sees only its own steps."""
        task = self.task
        has_tree = self.tree_keeper.tracing is not None
        has_marks = self.annotator.sitting is not None
        self.tabs.setTabVisible(self._pages.index(self.tree_panel), task is not NUCLEI or has_tree)
        self.tabs.setTabVisible(self._pages.index(self.annotate_panel), task is not ROOTS or has_marks)
        self.measure_panel.show_task(task)
        if task and task is not self._shown_task:
            self.train_panel.show_task(task)
        self._shown_task = task

    def _on_layer_removed(self, event: Any) -> None:
        if event.value is self.working_on:
            self.working_on = None
            self.worker.cancel()

    def _show_busy(self, busy: bool) -> None:
        for panel in (self.image_panel, *self._pages):
            panel.setEnabled(not busy)
        self.progress_bar.setVisible(busy)
        self.cancel_button.setVisible(busy)
        self._show_progress(0)

    def _show_progress(self, done: float) -> None:
        # A range of 0 makes the bar sweep, for work that has reported nothing yet.
        self.progress_bar.setRange(0, 100 if done else 0)
        self.progress_bar.setValue(round(100 * done))

    def _show_cancelled(self) -> None:
        self.say("Cancelled.")


def _next_step(layer: Image | None) -> str:
    if layer is None:
        return "Open a stack, or try File > Open Sample > RootSeg."
    layout = images.stack_of(layer).layout
    if len(layout.shape) - layout.rgb < 3:
        return "This is a 2D image. Open a z stack, or the folder of its slices."
    if not layout.is_complete:
        return "Enter the axes of this image, such as ZYX or ZCYX. One of them must be Z."
    return "" if layout.spacing else "This image doesn't state its voxel size. Enter it above."
