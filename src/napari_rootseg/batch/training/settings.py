"""What a training job is to do. This is also its settings file."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from napari_rootseg.batch.jobs import Job
from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.files import write_text
from napari_rootseg.io.reading import read_layout, read_stack
from napari_rootseg.io.stack import Overrides, Stack
from napari_rootseg.io.volume import Triple, Unit
from napari_rootseg.nuclei.tuning.options import NucleiOptions
from napari_rootseg.roots.tuning.options import RootOptions
from napari_rootseg.training.options import Options

FORMAT_VERSION = 1
OPTIONS: dict[Job, type[Options]] = {Job.NUCLEI: NucleiOptions, Job.ROOTS: RootOptions}


class Kind(StrEnum):
    POINTS = "points"
    MASK = "mask"
    SCRIBBLES = "scribbles"
    TRACING = "tracing"
    SOIL = "soil"


class Source(BaseModel, frozen=True, extra="forbid"):
    """An image, what to learn from it, and the user's corrections to it. What is left out is looked for beside it."""

    image: Path
    kind: Kind | None = None
    truth: Path | None = None
    axes: str | None = None
    spacing: Triple | None = None
    unit: Unit | None = None
    channel: int | None = None
    scene: str | None = None
    raw: str | None = None

    def like(self, other: "Source") -> "Source":
        """Take from `other` the channel, and the geometry that this image's file doesn't state."""
        layout = read_layout(self.image, self.scene, self.raw)
        taken = (
            ["axes"] * (not layout.is_complete)
            + ["spacing", "unit"] * (not layout.spacing)
            + ["channel"] * ("C" in layout.axes)
        )
        return self.model_copy(update={name: getattr(other, name) for name in taken})

    def stack(self) -> Stack:
        return read_stack(self.image, self.scene, self.raw).corrected(Overrides(self.axes, self.spacing, self.unit))


class JobSettings(BaseModel, frozen=True, extra="forbid"):
    """`model` is the one to start from, or None for the bundled one. In a file, paths may be relative to it."""

    format_version: int = FORMAT_VERSION
    job: Job
    data: tuple[Source, ...]
    model: Path | None = None
    device: str = "auto"
    options: dict[str, Any] = {}

    def checked_options(self) -> Any:
        return OPTIONS[self.job].checked(**self.options)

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
