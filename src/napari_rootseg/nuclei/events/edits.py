"""What the user has corrected in the events of a stack. It is kept in `STEM.events.json`."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

from pydantic import BaseModel

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.companions import latest_companion, write_companion
from napari_rootseg.io.files import write_text
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.typed import points_in

FORMAT_VERSION = 2
_SUFFIX = ".events.json"

Point = tuple[float, float, float, float]
"""t, z, y, x in voxels."""


class EventEdits(BaseModel, frozen=True, extra="forbid"):
    """Edits name places, not numbers, so that they still hold after another threshold or another run.

    Attributes
    ----------
    links
        In order. Two places join their events; one place starts a new event there.
    axis
        The tip, then one or more places farther up the root, all at one time point.
    """

    format_version: int = FORMAT_VERSION
    links: tuple[tuple[Point] | tuple[Point, Point], ...] = ()
    axis: tuple[Point, ...] = ()
    quiescent_centre: Point | None = None

    @classmethod
    def load(cls, stack: Stack) -> Self:
        if (path := latest_companion(stack, _SUFFIX)) is None:
            return cls()
        with explained(path, "can't be read", "Restore it, or move it away to start again.", OSError, ValueError):
            edits = cls.model_validate_json(path.read_bytes())
        if edits.format_version > FORMAT_VERSION:
            raise RootsegError(f"{path}: a newer release saved these edits. Update napari-rootseg to use them.")
        return edits

    def with_axis(self, coords: Sequence[Sequence[float]]) -> Self:
        if len(coords) == 1 or any(first == second for first, second in pairwise(map(tuple, coords))):
            raise RootsegError("An axis needs the tip and another place, farther up the root.")
        return self.model_validate(self.model_dump() | {"axis": coords})

    def with_quiescent_centre(self, point: Sequence[float] | None) -> Self:
        return self.model_validate(self.model_dump() | {"quiescent_centre": point})

    def with_typed(self, axis: str | None, quiescent_centre: str | None) -> Self:
        """Take places as they are typed on the command line, at the first time point."""
        edits = self
        if axis:
            with explained(f"--axis {axis}", "is not an axis", "Write it like 10,60,20:10,64,300.", ValueError):
                edits = edits.with_axis([(0, *point) for point in points_in(axis)])
        if quiescent_centre:
            flag = f"--quiescent-centre {quiescent_centre}"
            with explained(flag, "is not a place", "Write it like 10,60,90.", ValueError):
                (point,) = points_in(quiescent_centre)
                edits = edits.with_quiescent_centre((0, *point))
        return edits

    def save(self, stack: Stack) -> None:
        text = self.model_copy(update={"format_version": FORMAT_VERSION}).model_dump_json(indent=1)
        write_companion(stack, _SUFFIX, lambda path: write_text(path, text))
