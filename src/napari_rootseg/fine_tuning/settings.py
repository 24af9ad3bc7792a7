"""What a training job is to do. This is also its settings file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.files import write_text
from napari_rootseg.task import FineTuning
from napari_rootseg.tasks import task_named
from napari_rootseg.training.sources import Source

FORMAT_VERSION = 1


class JobSettings(BaseModel, frozen=True, extra="forbid"):
    """`model` is the one to start from, or None for the bundled one. In a file, paths may be relative to it."""

    format_version: int = FORMAT_VERSION
    job: str
    data: tuple[Source, ...]
    model: Path | None = None
    device: str = "auto"
    options: dict[str, Any] = {}

    @property
    def fine_tuning(self) -> FineTuning:
        if (fine_tuning := task_named(self.job).fine_tuning) is None:
            raise RootsegError(f"The task {self.job} has no model to train.")
        return fine_tuning

    def checked_options(self) -> Any:
        return self.fine_tuning.options.checked(**self.options)

    @classmethod
    def read(cls, path: Path) -> Self:
        with explained(path, "is not a readable training job", "Correct it, or save it again.", OSError, ValueError):
            settings = cls.model_validate_json(path.read_text("utf-8-sig"))
        if settings.format_version > FORMAT_VERSION:
            raise RootsegError(f"{path}: a newer release saved this job. Update napari-rootseg to run it.")
        return settings._with_paths(lambda each: path.parent / each)

    def write(self, path: Path) -> None:
        """Files below its folder are named relative to it, so that the folder can be moved."""
        folder = path.parent.absolute()

        def portable(each: Path) -> Path:
            return each.absolute().relative_to(folder) if each.absolute().is_relative_to(folder) else each.absolute()

        complete = self.model_copy(update={"options": self.checked_options().model_dump(mode="json")})
        write_text(path, complete._with_paths(portable).model_dump_json(indent=2) + "\n")

    def _with_paths(self, change: Callable[[Path], Path]) -> Self:
        data = tuple(
            each.model_copy(update={"image": change(each.image), "truth": each.truth and change(each.truth)})
            for each in self.data
        )
        return self.model_copy(update={"data": data, "model": self.model and change(self.model)})
