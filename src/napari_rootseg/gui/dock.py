"""The dock: the image, a tab for each step of the work, and the one worker that they share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
from napari.layers import Image
from qtpy.QtCore import QEvent, QSize
from qtpy.QtWidgets import (
    QFileDialog,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from napari_rootseg.gui import images
from napari_rootseg.gui.annotate.annotator import Annotator
from napari_rootseg.gui.annotate.panel import AnnotatePanel
from napari_rootseg.gui.compare.panel import ComparePanel
from napari_rootseg.gui.fields import TextLabel, row, scrolling
from napari_rootseg.gui.find_panel import FindPanel
from napari_rootseg.gui.image_panel import ImagePanel
from napari_rootseg.gui.result_panel import ResultPanel
from napari_rootseg.gui.train.panel import TrainPanel
from napari_rootseg.gui.tree.keeper import TreeKeeper
from napari_rootseg.gui.tree.panel import TreePanel
from napari_rootseg.gui.views.linked import LinkedViews
from napari_rootseg.gui.worker import Worker
from napari_rootseg.progress import Progress
from napari_rootseg.stacks.reading import FILE_FILTER, read_stack


class Dock(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        # napari hands plugins a proxy, whose layers and cameras are not the objects that its events name.
        napari_viewer = inspect.unwrap(napari_viewer)
        self.working_on: Image | None = None
        self.folder = ""
        self.worker = Worker(self)
        self.image_panel, self.result_panel = ImagePanel(napari_viewer), ResultPanel()
        self.progress_bar, self.cancel_button, self.message = QProgressBar(), QPushButton("Cancel"), TextLabel()
        self.views = LinkedViews(napari_viewer, self)
        self.annotator = Annotator(self.image_panel, self.views, self)
        self.annotate_panel = AnnotatePanel(self.annotator, self.result_panel.result)
        self.tree_keeper = TreeKeeper(self.image_panel, self.views, self.start, self)
        self.tree_panel = TreePanel(napari_viewer, self.tree_keeper, self.image_panel, self.result_panel.result)
        self.find_panel, self.train_panel, self.compare_panel = FindPanel(self), TrainPanel(self), ComparePanel(self)
        self._pages: dict[str, Any] = {
            "Find": self.find_panel,
            "Tree": self.tree_panel,
            "Annotate": self.annotate_panel,
            "Fine-tune": self.train_panel,
            "Compare": self.compare_panel,
        }
        self._lay_out()
        self._connect()
        self._show_busy(False)
        self._show_image()

    def sizeHint(self) -> QSize:
        return QSize(370, super().sizeHint().height())

    def event(self, event: QEvent) -> bool:
        # napari takes a dock that the user closes out of the window, but leaves it alive.
        is_removed = event.type() == QEvent.Type.ParentChange and not self.parent()
        if is_removed or event.type() in (QEvent.Type.Close, QEvent.Type.DeferredDelete):
            self.compare_panel.stop()
            self.annotator.close()
            self.tree_keeper.close()
            self.views.close()
        return super().event(event)

    def open_file(self, path: Path) -> None:
        self.folder = str(path.parent)
        self.start(f"Opening {path.name}…", lambda _: read_stack(path), self.image_panel.add_stack, False)

    def start(
        self, doing: str, work: Callable[[Progress], Any], deliver: Callable[[Any], None], cancellable: bool = True
    ) -> None:
        """Work that can be cancelled is for the chosen image, and ends if that is removed."""
        if self.worker.is_busy:
            self._show_error("Something else is still running. Try again when it has finished.")
            return
        self.working_on = self.image_panel.layer if cancellable else None
        self.worker.start(work, deliver)
        self.cancel_button.setEnabled(cancellable)
        self._say(doing)

    def _lay_out(self) -> None:
        self.tabs = QTabWidget()
        for name, page in self._pages.items():
            self.tabs.addTab(scrolling(page), name)
        layout = QVBoxLayout(self)
        layout.addWidget(self.image_panel)
        layout.addWidget(self.message)
        layout.addLayout(row(self.progress_bar, self.cancel_button, stretching=self.progress_bar))
        layout.addWidget(self.tabs, 1)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)

    def _connect(self) -> None:
        self.image_panel.open_button.clicked.connect(self._ask_for_file)
        self.image_panel.changed.connect(self._show_image)
        self.image_panel.side_views_box.clicked.connect(self.views.show_side_views)
        self.views.side_views_toggled.connect(self.image_panel.side_views_box.setChecked)
        for failed in (self.image_panel.refused, self.annotator.failed, self.worker.failed):
            failed.connect(self._show_error)
        for part in (*self._pages.values(), self.tree_keeper):
            part.failed.connect(self._show_error)
            part.said.connect(self._say)
        self.train_panel.jobs.applied.connect(self.find_panel.apply_model)
        self.cancel_button.clicked.connect(self.worker.cancel)
        self.worker.busy_changed.connect(self._show_busy)
        self.worker.progressed.connect(self._show_progress)
        self.worker.cancelled.connect(self._show_cancelled)
        self.views.main.layers.events.removed.connect(self._on_layer_removed)

    def _ask_for_file(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a stack", self.folder, FILE_FILTER)[0]:
            self.open_file(Path(name))

    def _show_image(self) -> None:
        if not self.worker.is_busy:
            self._say(_what_is_missing(self.image_panel.layer))
        self.find_panel.show_image()

    def _on_layer_removed(self, event: Any) -> None:
        if event.value is self.working_on:
            self.working_on = None
            self.worker.cancel()

    def _show_busy(self, busy: bool) -> None:
        for panel in (self.image_panel, *self._pages.values()):
            panel.setEnabled(not busy)
        self.progress_bar.setVisible(busy)
        self.cancel_button.setVisible(busy)
        self._show_progress(0)

    def _show_progress(self, done: float) -> None:
        # A range of 0 makes the bar sweep, for work that has reported nothing yet.
        self.progress_bar.setRange(0, 100 if done else 0)
        self.progress_bar.setValue(round(100 * done))

    def _show_cancelled(self) -> None:
        self._say("Cancelled.")

    def _show_error(self, text: str) -> None:
        self._say(text, alarming=True)

    def _say(self, text: str, alarming: bool = False) -> None:
        self.message.set_alarming(alarming)
        self.message.setText(text)


def _what_is_missing(layer: Image | None) -> str:
    if layer is None:
        return "Open a stack, or try File > Open Sample > RootSeg."
    layout = images.stack_of(layer).layout
    if not layout.is_complete:
        return "Enter the axes of this image, such as ZYX or ZCYX. One of them must be Z."
    return "" if layout.spacing else "This image doesn't state its voxel size. Enter it above."
