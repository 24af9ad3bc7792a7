"""What a user has corrected in an image's results. It is kept beside the image, in `STEM.corrections.json`."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.companions import latest_companion, write_companion
from napari_rootseg.io.files import write_text
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.volume import Volume

FORMAT_VERSION = 1
SUFFIX = ".corrections.json"
_DECIMALS = 4


class Correction(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """It names places, never numbers of labels or nodes, so it holds under another threshold or another model.

    `points` are in the image's voxels, and `radius` counts voxels along x, so a corrected voxel size moves nothing.
    Each task knows its own kinds. `name` is that of a class.
    """

    kind: str
    points: tuple[tuple[float, ...], ...]
    radius: float = 0
    name: str = ""

    @classmethod
    def of(cls, kind: str, points: np.ndarray, radius: float = 0, name: str = "") -> "Correction":
        rounded = np.atleast_2d(points).round(_DECIMALS).tolist()
        return cls(kind=kind, points=rounded, radius=round(radius, _DECIMALS), name=name)


class _Entry(BaseModel, frozen=True, extra="forbid"):
    shape: tuple[int, ...]
    corrections: tuple[Correction, ...]


class _File(BaseModel, frozen=True):
    """There is an entry for each task and channel."""

    format_version: int = FORMAT_VERSION
    entries: dict[str, _Entry] = {}


def read_corrections(stack: Stack, volume: Volume, task: str) -> tuple[Correction, ...] | None:
    """Return them in the order in which they were made, or None if this `volume` of `stack` was never corrected."""
    entry = _read(stack).entries.get(_key(volume, task))
    if entry and entry.corrections and entry.shape != volume.data.shape:
        raise RootsegError(
            f"{latest_companion(stack, SUFFIX)}: these corrections are for an image of the shape {entry.shape}, but "
            f"this one has {volume.data.shape}. Correct its axes, or move that file away."
        )
    return entry.corrections if entry else None


def write_corrections(stack: Stack, volume: Volume, task: str, corrections: Sequence[Correction]) -> None:
    """Return once they would survive a power cut."""
    entry = _Entry(shape=volume.data.shape, corrections=tuple(corrections))
    content = _File(entries=_read(stack).entries | {_key(volume, task): entry})
    write_companion(stack, SUFFIX, lambda path: write_text(path, content.model_dump_json() + "\n"))


def _key(volume: Volume, task: str) -> str:
    return f"{task}, channel {volume.channel or 0}"


def _read(stack: Stack) -> _File:
    if (path := latest_companion(stack, SUFFIX)) is None:
        return _File()
    remedy = "Restore it, or update napari-rootseg if a newer release saved it, or move it away to start again."
    with explained(path, "can't be read", remedy, OSError, ValueError):
        content = _File.model_validate_json(path.read_bytes())
    if content.format_version > FORMAT_VERSION:
        raise RootsegError(f"{path}: a newer release saved these corrections. Update napari-rootseg to use them.")
    return content
