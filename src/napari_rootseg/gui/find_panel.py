"""The Find tab: press one button, and look at the result."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from magicgui.widgets import ComboBox, Container, FileEdit
from napari.layers import Image
from qtpy.QtCore import Signal
from qtpy.QtWidgets import (
    QFileDialog,
    QFormLayout,
    QLabel,
    QPushButton,
    QWidget,
)
from superqt import QCollapsible

from napari_rootseg.batch.jobs import Job, Settings, run_job
from napari_rootseg.batch.reports import tree_sentence
from napari_rootseg.batch.results import save_result
from napari_rootseg.batch.training.folder import JobFolder
from napari_rootseg.gui import images
from napari_rootseg.gui.fields import LengthField, TextLabel, reporting, row
from napari_rootseg.gui.overlays import Overlay
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.unet.model import load_model
from napari_rootseg.unet.result import Result

if TYPE_CHECKING:
    from napari_rootseg.gui.dock import Dock

_DEVICES = [("Automatic", "auto"), ("CPU", "cpu"), ("NVIDIA GPU", "cuda"), ("Apple GPU", "mps")]


class FindPanel(QWidget):
    said = Signal(str)
    failed = Signal(str)

    def __init__(self, dock: "Dock") -> None:
        super().__init__()
        self._dock, self.result_panel = dock, dock.result_panel
        self._overlays: dict[Image, Overlay] = {}
        self._applied_jobs: dict[Path | None, Job] = {}
        self.roots_button = QPushButton(
            "Find roots", toolTip="For an MRI scan of a pot: a mask, a tree and its traits."
        )
        self.nuclei_button = QPushButton("Find nuclei", toolTip="For a confocal stack. Every time point is analysed.")
        self.diameter_field, self._diameter_unit = LengthField("nucleus diameter", "estimate it"), QLabel()
        self.model_field = FileEdit(
            mode="d", label="Model", nullable=True, tooltip="A model folder. Empty for the bundled one."
        )
        self.device_box = ComboBox(choices=_DEVICES, label="Run on")
        self.advanced, self.tree_summary = QCollapsible("Advanced"), TextLabel()
        self._advanced_fields = Container(widgets=[self.model_field, self.device_box])
        self.advanced.addWidget(self._advanced_fields.native)
        form = QFormLayout(self)
        form.addRow(row(self.roots_button, self.nuclei_button))
        form.addRow("Nucleus diameter", row(self.diameter_field, self._diameter_unit))
        for widget in (self.advanced, self.result_panel, self.tree_summary):
            form.addRow(widget)

        self.roots_button.clicked.connect(self._find_roots)
        self.nuclei_button.clicked.connect(self._find_nuclei)
        self.result_panel.save_button.clicked.connect(self._ask_for_folder)
        self.result_panel.settled.connect(self._trace_result)
        dock.tree_keeper.changed.connect(self._show_tree)
        dock.views.main.layers.events.removed.connect(self._on_layer_removed)

    def show_image(self) -> None:
        """Show what belongs to the chosen image."""
        layer = self._dock.image_panel.layer
        self._diameter_unit.setText(self._dock.image_panel.unit_box.currentText())
        overlay = self._overlays.get(layer)
        if overlay and not images.shows(layer, overlay.result.source):
            self._overlays.pop(layer).remove()
            overlay = None
            self.said.emit("The image or its voxel size changed, so its result was removed. Run again.")
        self.result_panel.show_overlay(overlay)

    def run(self, job: Job) -> None:
        with reporting(self.failed):
            volume = self._dock.image_panel.volume(job)
            diameter = self.diameter_field.length() if job is Job.NUCLEI else None
            settings = Settings(job, diameter, model=self.model_for(job), device=self.device_box.value)
            self._dock.start(f"Finding {job}…", lambda progress: run_job(volume, settings, progress), self._show_result)

    def model_for(self, job: Job) -> Path | None:
        """A model that was applied for the other job stays chosen, but doesn't get in the way."""
        folder = self.model_field.value or None
        return None if self._applied_jobs.get(folder, job) != job else folder

    def save(self, directory: Path) -> None:
        if result := self.result_panel.result():
            whole = (
                self._dock.tree_keeper.with_tree(result) if isinstance(result, RootSegmentation) else lambda _: result
            )
            self._dock.start(
                "Saving…",
                lambda progress: save_result(whole(progress), directory),
                lambda to: self.said.emit(f"Saved in {to}"),
                False,
            )

    def apply_model(self, trained: JobFolder) -> None:
        with reporting(self.failed):
            job = trained.settings().job
            facts = load_model(job, trained.path).description.training_settings
            self.model_field.value = trained.path
            self._applied_jobs[self.model_field.value] = job
            if (
                job is Job.NUCLEI
                and not self.diameter_field.text()
                and facts["unit"] == self._dock.image_panel.unit_box.currentData()
            ):
                self.diameter_field.setText(str(facts["diameter"]))
            self._dock.tabs.setCurrentIndex(0)
            self.advanced.expand(animate=False)
            self.run(job)

    def _find_roots(self) -> None:
        self.run(Job.ROOTS)

    def _find_nuclei(self) -> None:
        self.run(Job.NUCLEI)

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Save the results in", self._dock.folder):
            self.save(Path(name))

    def _trace_result(self) -> None:
        if isinstance(result := self.result_panel.result(), RootSegmentation):
            self._dock.tree_keeper.follow(result)

    def _show_tree(self) -> None:
        self.tree_summary.setText(
            tree_sentence(self._dock.tree_keeper.sitting.tracing) if self._dock.tree_keeper.sitting else ""
        )

    def _show_result(self, result: Result) -> None:
        image = self._dock.working_on
        if earlier := self._overlays.pop(image, None):
            earlier.remove()
        self._overlays[image] = Overlay(self._dock.views.main, image, result)
        self.show_image()
        if image in self._overlays:
            self.said.emit(
                f"Done in {result.run.seconds:.1f} s on the {'CPU' if result.run.device == 'cpu' else 'GPU'}."
            )
            self._trace_result()

    def _on_layer_removed(self, event: Any) -> None:
        self._overlays.pop(event.value, None)
