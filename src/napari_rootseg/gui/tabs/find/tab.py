"""The Find tab: press one button, and look at the result."""

from pathlib import Path
from typing import Any

from magicgui.widgets import ComboBox, Container, FileEdit
from qtpy.QtWidgets import (
    QFormLayout,
    QLabel,
    QPushButton,
    QWidget,
)

from napari_rootseg.gui.settings import MODELS
from napari_rootseg.gui.tabs.find.batch import BatchBox
from napari_rootseg.gui.tabs.find.result import ResultPanel
from napari_rootseg.gui.widgets.fields import (
    LengthField,
    folded,
    options_form,
    row,
)
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.nuclei.detect.options import DetectOptions
from napari_rootseg.task import Task
from napari_rootseg.tasks import TASKS

_DEVICES = [("Automatic", "auto"), ("CPU", "cpu"), ("NVIDIA GPU", "cuda"), ("Apple GPU", "mps")]


class FindTab(QWidget):
    """There is a button for each task, and a model for each that has one."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        tasks = [task for task in TASKS.values() if task.in_dock]
        self.buttons = {task.name: QPushButton(f"Find {task.name}", toolTip=task.description) for task in tasks}
        self.diameter_field = LengthField("nucleus diameter", "estimate it")
        self.diameter_field.setToolTip("Of a typical nucleus. Leave it empty to have it estimated.")
        self._diameter_unit = QLabel()
        self.models = _form(*(_model_field(task) for task in tasks if "model" in task.settings.model_fields))
        self.device_box = ComboBox(
            choices=_DEVICES, name="device", label="Run on", tooltip="Automatic takes a GPU if one works."
        )
        self._network = _form(self.device_box)
        self.options = options_form(DetectOptions)
        forms = {MODELS: self.models, "network": self._network, "detecting": self.options}
        is_changed = [workspace.settings.bind(form, group) for group, form in forms.items()]
        self.advanced = folded("Advanced", *(form.native for form in forms.values()), is_open=any(is_changed))
        self.result_panel = ResultPanel(workspace)
        self.batch = BatchBox(workspace, tasks)

        self._form = form = QFormLayout(self)
        form.addRow(row(*self.buttons.values()))
        self._diameter_row = row(self.diameter_field, self._diameter_unit)
        form.addRow("Nucleus diameter", self._diameter_row)
        for widget in (self.result_panel, self.advanced, folded("A whole folder", self.batch)):
            form.addRow(widget)

        for task in tasks:
            self.buttons[task.name].clicked.connect(lambda _=False, task=task: workspace.find(task))
        self.diameter_field.textChanged.connect(self._take_diameter)
        workspace.hear(self.batch)
        workspace.results.changed.connect(self._show_task)
        workspace.model_chosen.connect(self._choose_model)
        self._show_task()

    def _take_diameter(self, text: str) -> None:
        self._workspace.settings.diameter = text

    def _choose_model(self, task: str, folder: Path | None) -> None:
        self.models[task].value = folder
        self.advanced.expand(animate=False)

    def _show_task(self) -> None:
        """The other task's settings would only be in the way."""
        task = self._workspace.task
        has_diameter = task is None or "diameter" in task.settings.model_fields
        self._form.setRowVisible(self._diameter_row, has_diameter or bool(self.diameter_field.text()))
        self.options.native.setVisible(has_diameter)
        self._diameter_unit.setText(self._workspace.image_panel.unit_box.currentText())


def _model_field(task: Task[Any]) -> FileEdit:
    tip = "A model folder. Empty for the bundled one."
    return FileEdit(mode="d", name=task.name, label=f"Model for {task.name}", nullable=True, tooltip=tip)


def _form(*widgets: Any) -> Container:
    form = Container(widgets=list(widgets))
    form.margins = 0, 0, 0, 0
    return form
