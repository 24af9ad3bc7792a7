"""The named models of the task at hand."""

from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QLineEdit, QPushButton, QVBoxLayout, QWidget

from napari_rootseg.engine.library import add_model, card, named_models, renamed
from napari_rootseg.engine.model import SUFFIX, load_model
from napari_rootseg.errors import RootsegError
from napari_rootseg.fine_tuning.folder import dock_jobs
from napari_rootseg.gui.widgets.fields import TextLabel, ask_where_to_save, narrow_box, reporting, row, set_available
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.task import Task
from napari_rootseg.tasks import TASKS

_UNFINISHED = ("new", "running", "stopped")


class ModelsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._folders: list[Path | None] = []
        self._tasks = [task for task in TASKS.values() if task.fine_tuning]
        self.task_box = narrow_box("Each task has its own models.")
        self.task_box.addItems(task.name.capitalize() for task in self._tasks)
        self.task_box.setMinimumContentsLength(5)
        self.model_box = narrow_box("The bundled model, and those that you have taught or added.")
        self.card = TextLabel()
        self.use_button = QPushButton("Use", toolTip="From now on, and on the chosen image.")
        self.export_button = QPushButton("Export…", toolTip="As one file, for a colleague. Opening it runs no code.")
        self.add_button = QPushButton("Add…", toolTip="A model's file, from a colleague.")
        self.name_field = QLineEdit(placeholderText="a new name", toolTip="For the model that is shown.")
        self.rename_button = QPushButton("Rename", toolTip="Give it this name.")
        layout = QVBoxLayout(self)
        layout.addLayout(row(self.task_box, self.model_box, stretching=self.model_box))
        layout.addLayout(row(self.use_button, self.export_button, self.add_button))
        layout.addLayout(row(self.name_field, self.rename_button))
        layout.addWidget(self.card)
        layout.addStretch()

        self.task_box.activated.connect(self._follow_choice)
        workspace.model_chosen.connect(self._follow_choice, Qt.ConnectionType.QueuedConnection)
        self.model_box.activated.connect(self._describe)
        self.use_button.clicked.connect(self._use)
        self.export_button.clicked.connect(self._export)
        self.add_button.clicked.connect(self._add)
        self.rename_button.clicked.connect(self._rename)

    def showEvent(self, _event: Any) -> None:
        if self._workspace.task in self._tasks:
            self.task_box.setCurrentIndex(self._tasks.index(self._workspace.task))
        self._follow_choice()

    @property
    def _task(self) -> Task[Any]:
        return self._tasks[self.task_box.currentIndex()]

    @property
    def _folder(self) -> Path | None:
        return self._folders[self.model_box.currentIndex()]

    def _follow_choice(self) -> None:
        self._list(self._workspace.settings.model(self._task))

    def _list(self, shown: Path | None) -> None:
        used = self._workspace.settings.model(self._task)
        self._folders = list(dict.fromkeys([None, *named_models(self._task.name), used]))
        self.model_box.clear()
        for folder in self._folders:
            self.model_box.addItem((folder.name if folder else "bundled") + (" (in use)" if folder == used else ""))
        self.model_box.setCurrentIndex(self._folders.index(shown))
        self._describe()

    def _describe(self, *_: Any) -> None:
        self.card.clear()
        set_available(
            self.rename_button, self._folder in named_models(self._task.name), "Only your own can be renamed."
        )
        with reporting(self._workspace.work.failed):
            self.card.setText(card(load_model(self._task.name, self._folder)))

    def _use(self) -> None:
        self._workspace.apply_model(self._task, self._folder)
        self._list(self._folder)

    def _export(self) -> None:
        with reporting(self._workspace.work.failed):
            if path := ask_where_to_save(self, "Export the model", {"A model": SUFFIX}):
                load_model(self._task.name, self._folder).export(path)
                self._workspace.work.say(f"Saved {path}")

    def _add(self) -> None:
        with reporting(self._workspace.work.failed):
            if name := QFileDialog.getOpenFileName(self, "Add a model", "", f"A model (*{SUFFIX})")[0]:
                self._list(add_model(self._task.name, Path(name)))

    def _rename(self) -> None:
        with reporting(self._workspace.work.failed):
            if folder := self._folder:
                if any(job.settings().model == folder for job in dock_jobs() if job.status().state in _UNFINISHED):
                    raise RootsegError(
                        "A fine-tuning job that has not finished starts from this model. Rename it later."
                    )
                new = renamed(folder, self.name_field.text())
                if folder == self._workspace.settings.model(self._task):
                    self._workspace.model_chosen.emit(self._task.name, new)
                self.name_field.clear()
                self._workspace.work.say("")
                self._list(new)
