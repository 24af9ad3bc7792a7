"""Starting a training job."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from napari.layers import Labels
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QDoubleSpinBox, QFileDialog, QFormLayout, QPushButton, QVBoxLayout, QWidget

from napari_rootseg.engine.library import add_model, named_models
from napari_rootseg.engine.model import load_model
from napari_rootseg.engine.options import ModelOptions
from napari_rootseg.errors import RootsegError
from napari_rootseg.fine_tuning.folder import SETTINGS_FILE, JobFolder, dock_jobs_folder
from napari_rootseg.fine_tuning.settings import JobSettings
from napari_rootseg.gui import images
from napari_rootseg.gui.remembered import remembering
from napari_rootseg.gui.tabs.teach.fine_tune.jobs_view import JobsView
from napari_rootseg.gui.tabs.teach.fine_tune.scribbles import Scribbles
from napari_rootseg.gui.tabs.teach.fine_tune.sources import Shown
from napari_rootseg.gui.widgets.fields import folded, narrow_box, options_form, reporting, row
from napari_rootseg.gui.widgets.layer_box import LayerBox, labels_on
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.io.catalogue import FILE_FILTER
from napari_rootseg.io.files import safe_name, unused_path
from napari_rootseg.nuclei.task import NUCLEI
from napari_rootseg.roots.task import ROOTS
from napari_rootseg.task import Task
from napari_rootseg.tasks import task_named
from napari_rootseg.training.sources import Kind, Source

_OPEN_IMAGES = "Open and corrected"
KINDS = {
    "Nuclei: my marks and corrections": Kind.POINTS,
    "Roots: scribbles": Kind.SCRIBBLES,
    "Roots: a whole mask": Kind.MASK,
    "Roots: a tracing": Kind.TRACING,
    "Roots: soil without roots": Kind.SOIL,
}


class TrainPanel(QWidget):
    said = Signal(str)
    failed = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._shown_task: Task[Any] | None = None
        self.more_files: list[Path] = []
        self.kind_box = narrow_box("What the model is taught with.")
        self.kind_box.addItems(KINDS)
        self.labels_box = LayerBox(workspace.views.main, lambda layer: isinstance(layer, Labels), "The file beside it")
        self.labels_box.setToolTip("The layer that you painted.")
        self.paint_button = QPushButton("Paint", toolTip="Paint scribbles: 1 for root, 2 for what is not root.")
        self.more_button = QPushButton(
            _OPEN_IMAGES, toolTip="This image, and all open ones with corrections. Press to add files."
        )
        self.minutes_field = QDoubleSpinBox(
            minimum=0.1, maximum=10_000, decimals=1, value=2, toolTip="The wall time of the whole job."
        )
        self.start_button = QPushButton("Fine-tune", toolTip="Starts from the model that is chosen in the Find tab.")
        self.export_button = QPushButton(
            "Save as a job for a cluster…", toolTip="A folder to run elsewhere with rootseg train job."
        )
        self.options: dict[Task[Any], Any] = {
            task: options_form(task.fine_tuning.options, skipped=("minutes",))
            for task in (ROOTS, NUCLEI)
            if task.fine_tuning
        }
        self.jobs = JobsView()
        self.scribbles = Scribbles(workspace, self)
        self._lay_out()
        self.kind_box.currentIndexChanged.connect(self._show_kind)
        self.paint_button.clicked.connect(self.scribbles.paint)
        self.scribbles.opened.connect(self._choose_scribbles)
        self.more_button.clicked.connect(self._ask_for_files)
        self.start_button.clicked.connect(self.start)
        self.export_button.clicked.connect(self._ask_for_folder)
        self.jobs.failed.connect(self.failed)
        self.jobs.applied.connect(self._apply)
        workspace.results.changed.connect(self._show_task)
        self._show_task()
        self._show_kind()

    @property
    def _kind(self) -> Kind:
        return KINDS[self.kind_box.currentText()]

    @property
    def _task(self) -> Task[Any]:
        return NUCLEI if self._kind is Kind.POINTS else ROOTS

    def _show_task(self) -> None:
        task = self._workspace.task
        if task is not self._shown_task and task in self.options and task is not self._task:
            self.kind_box.setCurrentIndex(0 if task is NUCLEI else list(KINDS.values()).index(Kind.TRACING))
        self._shown_task = task

    def _apply(self, trained: JobFolder) -> None:
        with reporting(self.failed):
            task = task_named(trained.settings().job)
            content = load_model(task.name, trained.path).sha256
            same = (each for each in named_models(task.name) if load_model(task.name, each).sha256 == content)
            self._workspace.apply_model(task, next(same, None) or add_model(task.name, trained.path))

    def start(self) -> None:
        def launch(job: JobFolder) -> None:
            self.jobs.launch(job)
            self.said.emit("")

        self._prepare(dock_jobs_folder(), launch)

    def export(self, directory: Path) -> None:
        self._prepare(
            directory,
            lambda job: self.said.emit(
                f"Saved {job.path / SETTINGS_FILE}. Run it with: rootseg train job FILE -o MODEL"
            ),
        )

    def showEvent(self, _event: Any) -> None:
        self.jobs.refresh()

    def _prepare(self, directory: Path, then: Callable[[JobFolder], None]) -> None:
        with reporting(self.failed):
            workspace = self._workspace
            task = self._task
            shown = self._shown()
            options = self.options[task].asdict() | {"minutes": self.minutes_field.value()}
            if task is NUCLEI and not options["diameter"]:
                options["diameter"] = workspace.settings.typed_diameter() or 0
            more = [Source(image=path, kind=self._kind) for path in self.more_files if path != shown.volume.path]
            named = {shown.volume.path, *self.more_files}
            corrected = [each for each in self._corrected_images() if each.volume.path not in named]
            chosen = {
                "job": task.name,
                "model": workspace.settings.model(task),
                "device": workspace.settings.values(ModelOptions)["device"],
                "options": options,
            }
            folder = unused_path(
                directory, f"{datetime.now():%Y-%m-%d %H.%M} {task.name} {safe_name(shown.stack.name)[:80]}"
            )

            def settings(data: Path) -> JobSettings:
                first = shown.source(data)
                others = (*(each.like(first) for each in more), *(each.source(data) for each in corrected))
                return JobSettings.model_validate({"data": (first, *others), **chosen})

            workspace.work.start("Preparing the job…", lambda _: JobFolder.create(folder, settings), then, False)

    def _shown(self) -> Shown:
        workspace = self._workspace
        kind = self._kind
        volume = workspace.image_panel.volume(self._task)
        truth: Any = None
        if kind is Kind.POINTS:
            truth = workspace.annotator.open().table.snapshot()
        elif kind is Kind.TRACING and workspace.trees.editor:
            truth = workspace.trees.editor.tracing
        elif kind in (Kind.MASK, Kind.SCRIBBLES) and self.labels_box.layer:
            truth = labels_on(self.labels_box.layer, volume)
        if truth is None and kind is not Kind.SOIL and volume.path is None:
            raise RootsegError(f"There is no {'tree' if kind is Kind.TRACING else 'layer chosen'} to learn from.")
        return Shown(images.stack_of(workspace.image_panel.layer), volume, kind, truth)

    def _corrected_images(self) -> list[Shown]:
        """All open images whose files have corrections beside them."""
        if self._kind not in (Kind.POINTS, Kind.TRACING):
            return []
        analyses = [each for each in self._workspace.results.analyses if each.task is self._task and each.corrections]
        return [Shown(each.stack, each.result.source, self._kind, None) for each in analyses if each.result.source.path]

    def _lay_out(self) -> None:
        self._form = QFormLayout()
        self._form.addRow("Learn from", self.kind_box)
        self._form.addRow("Layer", row(self.labels_box, self.paint_button, stretching=self.labels_box))
        self._form.addRow("Stacks", self.more_button)
        self._form.addRow("Minutes", row(self.minutes_field, self.start_button))
        is_changed = [remembering(form, f"training {task.name}") for task, form in self.options.items()]
        forms = (form.native for form in self.options.values())
        advanced = folded("Advanced", *forms, self.export_button, is_open=any(is_changed))
        layout = QVBoxLayout(self)
        layout.addLayout(self._form)
        layout.addWidget(self.jobs)
        layout.addWidget(advanced)
        layout.addStretch()

    def _show_kind(self, *_: Any) -> None:
        self._form.setRowVisible(1, self._kind in (Kind.MASK, Kind.SCRIBBLES))
        for task, form in self.options.items():
            form.native.setVisible(task is self._task)

    def _choose_scribbles(self, layer: Labels) -> None:
        self.labels_box.choose(layer)
        self.kind_box.setCurrentIndex(list(KINDS.values()).index(Kind.SCRIBBLES))

    def _ask_for_files(self) -> None:
        self.more_files = list(map(Path, QFileDialog.getOpenFileNames(self, "More stacks", "", FILE_FILTER)[0]))
        self.more_button.setText(f"Those, and {len(self.more_files)} more" if self.more_files else _OPEN_IMAGES)

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Save the job in"):
            self.export(Path(name))
