"""The dock: choose an image, press one button, look at the result."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
from magicgui.widgets import ComboBox, Container, FileEdit
from napari.layers import Image
from qtpy.QtCore import QEvent, QSize
from qtpy.QtWidgets import (
    QFileDialog,
    QFormLayout,
    QLabel,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

from napari_rootseg.batch.jobs import Job, Settings, run_job
from napari_rootseg.batch.reports import tree_sentence
from napari_rootseg.batch.results import save_result
from napari_rootseg.batch.training.folder import JobFolder
from napari_rootseg.errors import RootsegError
from napari_rootseg.gui import images
from napari_rootseg.gui.annotate.annotator import Annotator
from napari_rootseg.gui.annotate.panel import AnnotatePanel
from napari_rootseg.gui.compare.panel import ComparePanel
from napari_rootseg.gui.fields import LengthField, TextLabel, reporting, row, scrolling
from napari_rootseg.gui.image_panel import ImagePanel
from napari_rootseg.gui.overlays import Overlay
from napari_rootseg.gui.result_panel import ResultPanel
from napari_rootseg.gui.train.panel import TrainPanel
from napari_rootseg.gui.tree.keeper import TreeKeeper
from napari_rootseg.gui.tree.panel import TreePanel
from napari_rootseg.gui.views.linked import LinkedViews
from napari_rootseg.gui.worker import Worker
from napari_rootseg.progress import Progress
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.stacks.reading import FILE_FILTER, read_stack
from napari_rootseg.unet.model import load_model
from napari_rootseg.unet.result import Result

_DEVICES = [("Automatic", "auto"), ("CPU", "cpu"), ("NVIDIA GPU", "cuda"), ("Apple GPU", "mps")]


class Dock(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        # napari hands plugins a proxy, whose layers and cameras are not the objects that its events name.
        self._viewer = napari_viewer = inspect.unwrap(napari_viewer)
        self._overlays: dict[Image, Overlay] = {}
        self._analysed: Image | None = None
        self._folder = ""
        self._applied_jobs: dict[Path | None, Job] = {}
        self.worker = Worker(self)
        self.image_panel, self.result_panel = ImagePanel(napari_viewer), ResultPanel()
        self.roots_button, self.nuclei_button = QPushButton("Find roots"), QPushButton("Find nuclei")
        self.diameter_field, self._diameter_unit = LengthField("nucleus diameter", "estimate it"), QLabel()
        self.model_field = FileEdit(
            mode="d", label="Model", nullable=True, tooltip="A model folder. Empty for the bundled one."
        )
        self.device_box = ComboBox(choices=_DEVICES, label="Run on")
        self.progress_bar, self.cancel_button, self.message = QProgressBar(), QPushButton("Cancel"), TextLabel()
        self.tree_summary = TextLabel()
        self.views = LinkedViews(napari_viewer, self)
        self.annotator = Annotator(self.image_panel, self.views, self)
        self.annotate_panel = AnnotatePanel(self.annotator, self.result_panel.result)
        self.tree_keeper = TreeKeeper(self.image_panel, self.views, self.start, self)
        self.tree_panel = TreePanel(napari_viewer, self.tree_keeper, self.image_panel, self.result_panel.result)
        self.train_panel = TrainPanel(self)
        self.compare_panel = ComparePanel(self)
        self._lay_out()
        self._connect()
        self._show_busy(False)
        self._show_image()

    def sizeHint(self) -> QSize:
        return QSize(370, super().sizeHint().height())

    def event(self, event: QEvent) -> bool:
        # napari takes a dock that the user closes out of the window, but leaves it alive.
        if event.type() == QEvent.Type.Close or (event.type() == QEvent.Type.ParentChange and not self.parent()):
            self.compare_panel.stop()
            self.annotator.close()
            self.tree_keeper.close()
            self.views.close()
        return super().event(event)

    def open_file(self, path: Path) -> None:
        self._folder = str(path.parent)
        self.start(f"Opening {path.name}…", lambda _: read_stack(path), self.image_panel.add_stack)

    def run(self, job: Job) -> None:
        try:
            volume = self.image_panel.volume(job)
            diameter = self.diameter_field.length() if job is Job.NUCLEI else None
        except RootsegError as error:
            self._show_error(str(error))
            return
        settings = Settings(job, diameter, model=self.model_for(job), device=self.device_box.value)
        self._analysed = self.image_panel.layer
        self.start(f"Finding {job}…", lambda progress: run_job(volume, settings, progress), self._show_result)

    def model_for(self, job: Job) -> Path | None:
        """A model that was applied for the other job stays chosen, but doesn't get in the way."""
        folder = self.model_field.value or None
        return None if self._applied_jobs.get(folder, job) != job else folder

    def save(self, directory: Path) -> None:
        if result := self.result_panel.result():
            whole = self.tree_keeper.with_tree(result) if isinstance(result, RootSegmentation) else lambda _: result
            self.start(
                "Saving…",
                lambda progress: save_result(whole(progress), directory),
                lambda to: self._say(f"Saved in {to}"),
                False,
            )

    def _lay_out(self) -> None:
        self.roots_button.setToolTip("For an MRI scan of a pot. The mask has twice the scan's resolution.")
        self.nuclei_button.setToolTip("For a confocal stack. Every time point is analysed.")
        self._find_box = QWidget()
        form = QFormLayout(self._find_box)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(row(self.roots_button, self.nuclei_button))
        form.addRow("Nucleus diameter", row(self.diameter_field, self._diameter_unit))
        self.advanced = QCollapsible("Advanced")
        self._advanced_fields = Container(widgets=[self.model_field, self.device_box])
        self.advanced.addWidget(self._advanced_fields.native)
        form.addRow(self.advanced)
        find_page = QWidget()
        column = QVBoxLayout(find_page)
        column.addWidget(self._find_box)
        column.addWidget(self.result_panel)
        column.addWidget(self.tree_summary)
        column.addStretch()
        self.tabs = QTabWidget()
        for name, page in (
            ("Find", find_page),
            ("Tree", self.tree_panel),
            ("Annotate", self.annotate_panel),
            ("Fine-tune", self.train_panel),
            ("Compare", self.compare_panel),
        ):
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
        self.image_panel.refused.connect(self._show_error)
        self.image_panel.side_views_box.clicked.connect(self.views.show_side_views)
        self.views.side_views_toggled.connect(self.image_panel.side_views_box.setChecked)
        self.annotator.failed.connect(self._show_error)
        for part in (self.annotate_panel, self.tree_keeper, self.tree_panel, self.train_panel, self.compare_panel):
            part.failed.connect(self._show_error)
            part.said.connect(self._say)
        self.train_panel.jobs.applied.connect(self._apply_model)
        self.result_panel.settled.connect(self._trace_result)
        self.tree_keeper.changed.connect(self._show_tree)
        self.roots_button.clicked.connect(self._find_roots)
        self.nuclei_button.clicked.connect(self._find_nuclei)
        self.result_panel.save_button.clicked.connect(self._ask_for_folder)
        self.cancel_button.clicked.connect(self.worker.cancel)
        self.worker.busy_changed.connect(self._show_busy)
        self.worker.progressed.connect(self._show_progress)
        self.worker.failed.connect(self._show_error)
        self.worker.cancelled.connect(self._show_cancelled)
        self._viewer.layers.events.removed.connect(self._on_layer_removed)

    def _find_roots(self) -> None:
        self.run(Job.ROOTS)

    def _find_nuclei(self) -> None:
        self.run(Job.NUCLEI)

    def _ask_for_file(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a stack", self._folder, FILE_FILTER)[0]:
            self.open_file(Path(name))

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Save the results in", self._folder):
            self.save(Path(name))

    def start(
        self, doing: str, work: Callable[[Progress], Any], deliver: Callable[[Any], None], cancellable: bool = True
    ) -> None:
        self.worker.start(work, deliver)
        self.cancel_button.setEnabled(cancellable)
        self._say(doing)

    def _show_result(self, result: Result) -> None:
        image, self._analysed = self._analysed, None
        if earlier := self._overlays.pop(image, None):
            earlier.remove()
        self._overlays[image] = Overlay(self._viewer, image, result)
        self._show_image()
        if image in self._overlays:
            self._say(f"Done in {result.run.seconds:.1f} s on the {'CPU' if result.run.device == 'cpu' else 'GPU'}.")
            self._trace_result()

    def _trace_result(self) -> None:
        if isinstance(result := self.result_panel.result(), RootSegmentation):
            self.tree_keeper.follow(result)

    def _show_tree(self) -> None:
        self.tree_summary.setText(tree_sentence(self.tree_keeper.sitting.tracing) if self.tree_keeper.sitting else "")

    def _apply_model(self, trained: JobFolder) -> None:
        with reporting(self.worker.failed):
            job = trained.settings().job
            facts = load_model(job, trained.path).description.training_settings
            self.model_field.value = trained.path
            self._applied_jobs[self.model_field.value] = job
            if (
                job is Job.NUCLEI
                and not self.diameter_field.text()
                and facts["unit"] == self.image_panel.unit_box.currentData()
            ):
                self.diameter_field.setText(str(facts["diameter"]))
            self.tabs.setCurrentIndex(0)
            self.advanced.expand(animate=False)
            self.run(job)

    def _show_image(self) -> None:
        """Show what belongs to the chosen image."""
        layer = self.image_panel.layer
        self._diameter_unit.setText(self.image_panel.unit_box.currentText())
        if not self.worker.is_busy:
            self._say(_what_is_missing(layer))
        overlay = self._overlays.get(layer)
        if overlay and not images.shows(layer, overlay.result.source):
            self._overlays.pop(layer).remove()
            overlay = None
            self._say("The image or its voxel size changed, so its result was removed. Run again.")
        self.result_panel.show_overlay(overlay)

    def _on_layer_removed(self, event: Any) -> None:
        self._overlays.pop(event.value, None)
        if event.value is self._analysed:
            self.worker.cancel()

    def _show_busy(self, busy: bool) -> None:
        for panel in (
            self.image_panel,
            self._find_box,
            self.result_panel,
            self.tree_panel,
            self.train_panel,
            self.compare_panel,
        ):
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
