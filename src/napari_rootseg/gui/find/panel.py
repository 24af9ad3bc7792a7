"""The Find tab: press one button, and look at the result."""

from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from magicgui.widgets import ComboBox, Container, FileEdit
from napari.layers import Image
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFormLayout, QLabel, QPushButton, QWidget

from napari_rootseg.analysis import Analysis
from napari_rootseg.engine.model import load_model
from napari_rootseg.engine.result import Result
from napari_rootseg.fine_tuning.folder import JobFolder
from napari_rootseg.gui import images
from napari_rootseg.gui.fields import LengthField, TextLabel, folded, options_form, reporting, row
from napari_rootseg.gui.find.batch import BatchBox
from napari_rootseg.gui.find.simulate import SimulateBox
from napari_rootseg.gui.overlays import Overlay
from napari_rootseg.gui.remembered import remembering
from napari_rootseg.nuclei.detect.options import DetectOptions
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.nuclei.task import NUCLEI
from napari_rootseg.roots.report import tree_sentence
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.roots.task import ROOTS
from napari_rootseg.task import RunContext, Task
from napari_rootseg.tasks import task_named

if TYPE_CHECKING:
    from napari_rootseg.gui.dock import Dock

_DEVICES = [("Automatic", "auto"), ("CPU", "cpu"), ("NVIDIA GPU", "cuda"), ("Apple GPU", "mps")]


class _Found(NamedTuple):
    analysis: Analysis
    overlay: Overlay


class FindPanel(QWidget):
    said = Signal(str)
    failed = Signal(str)

    def __init__(self, dock: "Dock") -> None:
        super().__init__()
        self._dock = dock
        self.result_panel = dock.result_panel
        self._found: dict[Image, _Found] = {}
        self._applied_tasks: dict[Path | None, Task[Any]] = {}
        self._previews: deque[Result] = deque(maxlen=1)
        self._preview: Overlay | None = None
        self.roots_button = QPushButton(
            "Find roots", toolTip="For an MRI scan of a pot: a mask, a tree and its traits."
        )
        self.nuclei_button = QPushButton("Find nuclei", toolTip="For a confocal stack. Every time point is analysed.")
        self.diameter_field = LengthField("nucleus diameter", "estimate it")
        self._diameter_unit = QLabel()
        self.diameter_field.setToolTip("Of a typical nucleus. Leave it empty to have it estimated.")
        self.model_field = FileEdit(
            mode="d", name="model", label="Model", nullable=True, tooltip="A model folder. Empty for the bundled one."
        )
        self.device_box = ComboBox(
            choices=_DEVICES, name="device", label="Run on", tooltip="Automatic takes a GPU if one works."
        )
        self._network = Container(widgets=[self.model_field, self.device_box])
        self.options = options_form(DetectOptions)
        self._network.margins = 0, 0, 0, 0
        is_changed = [remembering(self._network, "network"), remembering(self.options, "detecting")]
        self.advanced = folded("Advanced", self._network.native, self.options.native, is_open=any(is_changed))
        self.batch = BatchBox(dock)
        self.simulate = SimulateBox(dock)
        self.tree_summary = TextLabel()
        self._form = form = QFormLayout(self)
        form.addRow(row(self.roots_button, self.nuclei_button))
        form.addRow("Nucleus diameter", row(self.diameter_field, self._diameter_unit))
        for widget in (self.result_panel, self.tree_summary, self.advanced):
            form.addRow(widget)
        form.addRow(folded("A whole folder", self.batch))
        form.addRow(folded("Simulate a stack", self.simulate))

        self.roots_button.clicked.connect(lambda: self.run(ROOTS))
        self.nuclei_button.clicked.connect(lambda: self.run(NUCLEI))
        self.result_panel.save_button.clicked.connect(lambda: dock.ask_for_results_folder(self.save))
        self.result_panel.settled.connect(dock.tree_keeper.trace_result)
        for part in (self.result_panel, self.batch, self.simulate):
            part.said.connect(self.said)
            part.failed.connect(self.failed)
        dock.tree_keeper.changed.connect(self._show_tree)
        dock.views.main.layers.events.removed.connect(self._on_layer_removed)
        dock.worker.progressed.connect(self._show_preview)
        dock.worker.busy_changed.connect(self._end_preview)

    def show_image(self) -> None:
        """Show what belongs to the chosen image."""
        layer = self._dock.image_panel.layer
        self._diameter_unit.setText(self._dock.image_panel.unit_box.currentText())
        found = self._found.get(layer)
        if found and not images.shows(layer, found.analysis.result.source):
            self._found.pop(layer).overlay.remove()
            found = None
            self.said.emit("The image or its voxel size changed, so its result was removed. Run again.")
        self.result_panel.show_analysis(*found or (None, None))
        if found:
            result = found.analysis.result
            if (interval := images.stack_of(layer).layout.interval) != result.source.interval:
                found.analysis.adopt(replace(result, source=replace(result.source, interval=interval)))

    def settings(self, task: Task[Any], **given: Any) -> Any:
        given |= {"model": self.model_for(task), "device": self.device_box.value}
        if task is NUCLEI:
            given |= self._dock.measure_panel.events.options.asdict() | self.options.asdict()
            given["diameter"] = self.diameter_field.length()
        else:
            given |= self._dock.tree_panel.options.asdict()
        return task.settings.checked(**given)

    def run(self, task: Task[Any]) -> None:
        with reporting(self.failed):
            dock = self._dock
            volume = dock.image_panel.volume(task)
            image = dock.image_panel.image
            prepared = Analysis(images.stack_of(image), volume.channel).prepare(task, self.settings(task))
            now = round(image.world_to_data(dock.views.main.dims.point)[0]) if volume.has_time else 0
            context = RunContext(
                first_time_point=min(max(now, 0), volume.frame_count - 1), preview=self._previews.append
            )
            dock.start(f"Finding {task.name}…", lambda progress: prepared.run(progress, context), self._on_found)

    def model_for(self, task: Task[Any]) -> Path | None:
        """A model that was applied for the other task stays chosen, but doesn't get in the way."""
        folder = self.model_field.value or None
        return None if self._applied_tasks.get(folder, task) != task else folder

    def save(self, directory: Path) -> None:
        with reporting(self.failed):
            result = self.result_panel.result()
            if isinstance(result, NucleiDetection):
                result = self._dock.measure_panel.events.linked(result)
            elif isinstance(result, RootSegmentation) and result.tracing is None:
                untraced, settings = result, self._dock.tree_panel.options.asdict()
                self._dock.save(lambda progress: untraced.traced(progress, **settings), directory)
                return
            if result:
                self._dock.save(lambda _: result, directory)

    def apply_model(self, trained: JobFolder) -> None:
        with reporting(self.failed):
            task = task_named(trained.settings().job)
            facts = load_model(task.name, trained.path).description.training_settings
            self.model_field.value = trained.path
            self._applied_tasks[self.model_field.value] = task
            if (
                task is NUCLEI
                and not self.diameter_field.text()
                and facts["unit"] == self._dock.image_panel.unit_box.currentData()
            ):
                self.diameter_field.setText(str(facts["diameter"]))
            self._dock.show_page(self)
            self.advanced.expand(animate=False)
            self.run(task)

    def show_result(self, image: Image, result: Result) -> bool:
        """Return whether the result still fits its image."""
        analysis = Analysis(images.stack_of(image), result.source.channel)
        analysis.adopt(result)
        if earlier := self._found.pop(image, None):
            earlier.overlay.remove()
        self._found[image] = _Found(analysis, Overlay(self._dock.views.main, image, analysis.result))
        self.show_image()
        self._dock.tree_keeper.refresh()
        has_debris = isinstance(result, NucleiDetection) and len(result.debris) > 0
        has_pot = isinstance(result, RootSegmentation) and result.findings[-1].pot.is_shown
        if image in self._found and (has_debris or has_pot):
            self.result_panel.show_outline()
        return image in self._found

    def _show_tree(self) -> None:
        keeper = self._dock.tree_keeper
        is_result = keeper.sitting is not None and keeper.reference is None
        self.tree_summary.setText(tree_sentence(keeper.sitting.tracing) if keeper.sitting and is_result else "")

    def _on_found(self, result: Result) -> None:
        if self.show_result(self._dock.working_on, result):
            where = "CPU" if result.run.device == "cpu" else "GPU"
            self.said.emit(f"Done in {result.run.seconds:.1f} s on the {where}. Look at the result, then save it.")

    def _show_preview(self, _done: float) -> None:
        if self._previews and (image := self._dock.working_on) is not None:
            if self._preview:
                self._preview.show(self._previews.pop())
            else:
                self._preview = Overlay(self._dock.views.main, image, self._previews.pop())

    def _end_preview(self, _busy: bool) -> None:
        """A part of a result must never pass for the whole."""
        self._previews.clear()
        if self._preview:
            self._preview.remove()
            self._preview = None

    def _on_layer_removed(self, event: Any) -> None:
        self._found.pop(event.value, None)
