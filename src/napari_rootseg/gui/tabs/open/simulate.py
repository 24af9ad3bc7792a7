"""Simulating a stack with its truth, to try things on."""

from pathlib import Path
from typing import Any

from magicgui.widgets import SpinBox
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox, QPushButton, QVBoxLayout, QWidget

from napari_rootseg.gui.widgets.fields import options_form, row
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.io.files import unused_path, user_folder
from napari_rootseg.nuclei.simulation.options import StackOptions
from napari_rootseg.nuclei.task import NUCLEI
from napari_rootseg.results.simulated import write_simulation
from napari_rootseg.roots.simulation.options import ScanOptions
from napari_rootseg.roots.task import ROOTS
from napari_rootseg.task import Task
from napari_rootseg.tasks import task_named


class SimulateBox(QWidget):
    said = Signal(str)
    failed = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.task_box = QComboBox(toolTip="An MRI scan of a pot, or a confocal time-lapse.")
        self.task_box.addItems([task.name.capitalize() for task in (ROOTS, NUCLEI)])
        self.button = QPushButton("Simulate", toolTip="Open the stack. Its truth is saved beside it.")
        self.forms = {ROOTS: options_form(ScanOptions), NUCLEI: options_form(StackOptions)}
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(row(self.task_box, self.button))
        for form in self.forms.values():
            form.append(SpinBox(name="seed", label="Seed", max=10**6, tooltip="Another number gives another plant."))
            layout.addWidget(form.native)
        self.task_box.currentIndexChanged.connect(self._show_task)
        self.button.clicked.connect(self.simulate)
        self._show_task()

    @property
    def _task(self) -> Task[Any]:
        return task_named(self.task_box.currentText().lower())

    def simulate(self) -> None:
        task = self._task
        options = self.forms[self._task].asdict()
        folder = unused_path(user_folder() / "simulated", task.name)

        def show(files: list[Path]) -> None:
            self._workspace.opener.open(files[0], then=f"Its truth is in {folder}")

        self._workspace.work.start(
            "Simulating…", lambda _: write_simulation(task, directory=folder, **options), show, False
        )

    def _show_task(self, *_: object) -> None:
        for task, form in self.forms.items():
            form.native.setVisible(task is self._task)
