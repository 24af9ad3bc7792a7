"""Running a whole folder, with the settings that the dock shows."""

from pathlib import Path
from typing import Any

from magicgui.widgets import ComboBox, Container, FileEdit, LineEdit
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget

from napari_rootseg.errors import RootsegError
from napari_rootseg.experiment.batch import Batch, BatchOutcome
from napari_rootseg.gui import images
from napari_rootseg.gui.remembered import remembering, with_answers
from napari_rootseg.gui.widgets.fields import TextLabel, reporting, row
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.io.stack import Stack
from napari_rootseg.results.layout import SUMMARY_FILE, Format
from napari_rootseg.task import Task

_MOST_ERRORS_SHOWN = 10


class BatchBox(QWidget):
    said = Signal(str)
    failed = Signal(str)

    def __init__(self, workspace: Workspace, tasks: list[Task[Any]]) -> None:
        super().__init__()
        self._workspace = workspace
        self.errors = TextLabel()
        fields = [
            FileEdit(mode="d", name="stacks", nullable=True, tooltip="Every stack in this folder is analysed."),
            FileEdit(mode="d", name="results", nullable=True, tooltip="What is done there already is not done again."),
            FileEdit(
                name="samples", label="sample sheet", nullable=True, tooltip="Optional: a CSV with a column named file."
            ),
            ComboBox(name="format", choices=[each.value for each in Format], tooltip="For masks and labels."),
            LineEdit(name="scheduler", tooltip="Optional: the address of a Dask scheduler."),
        ]
        for field in fields:
            field.label = field.label.capitalize()
        self.form = Container(widgets=fields)
        self.form.margins = 0, 0, 0, 0
        remembering(self.form, "batch")
        tip = "With the settings above, and the channel that is chosen for the open image."
        self.buttons = {task: QPushButton(f"Find all {task.name}", toolTip=tip) for task in tasks}
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.form.native)
        layout.addLayout(row(*self.buttons.values()))
        layout.addWidget(self.errors)
        for task, button in self.buttons.items():
            button.clicked.connect(lambda _=False, task=task: self.run(task))

    def run(self, task: Task[Any]) -> None:
        with reporting(self.failed):
            workspace = self._workspace
            form = self.form.asdict()
            if not (form["stacks"] and form["results"]):
                raise RootsegError("Choose the folder of the stacks, and one for the results.")
            given: dict[str, Any] = {}
            if (image := workspace.image_panel.layer) is not None:
                given |= task.shared_settings(images.stack_of(image))
            if (result := workspace.results.result()) and workspace.task is task:
                given["threshold"] = result.threshold
            settings = workspace.settings.for_task(task, **given)
            channels = workspace.image_panel.channel_box
            read_options = ReadOptions(channel=channels.currentIndex() if channels.count() > 1 else None)
            taken: set[str] = set()

            def complete(stack: Stack) -> Stack:
                stack, names = with_answers(stack)
                taken.update(names)
                return stack

            batch = Batch(
                task,
                settings,
                form["results"],
                read_options,
                Format(form["format"]),
                form["scheduler"].strip() or None,
                form["samples"],
                complete,
            )
            workspace.work.start(
                f"Finding {task.name} in {form['stacks']}…",
                lambda progress: batch.run([form["stacks"]], progress),
                lambda outcome: self._show(outcome, batch.output, sorted(taken)),
                on_image=False,
            )

    def _show(self, outcome: BatchOutcome, output: Path, taken: list[str]) -> None:
        old = sum(not each.is_new for each in outcome.results)
        said = f"{len(outcome.results):,} done{f', {old:,} of them earlier' if old else ''}"
        said += f"; {len(outcome.errors):,} failed" if outcome.errors else ""
        said += f". See {output / SUMMARY_FILE}" if outcome.results else "."
        (self.failed if outcome.errors else self.said).emit(said)
        notes = (
            [f"Files that don't state their {' or '.join(taken)} got what you last entered for their kind."]
            if taken
            else []
        )
        self.errors.setText(
            "\n\n".join([*notes, *outcome.notes, *(each.message for each in outcome.errors[:_MOST_ERRORS_SHOWN])])
        )
