"""Opening a stack, whatever its format."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.catalogue import list_scenes, reading, stem
from napari_rootseg.io.files import safe_name
from napari_rootseg.io.formats.scene import Scene
from napari_rootseg.io.layout import Layout, parse_unit
from napari_rootseg.io.lazy import Box, LazyArray, rearranged
from napari_rootseg.io.stack import Overrides, Stack
from napari_rootseg.io.volume import Triple, Unit, Volume
from napari_rootseg.memory import require_memory

KEYWORDS = ("axes", "spacing", "unit", "interval", "channel", "scene", "raw")

_LAZY_ABOVE_BYTES = 1 << 27


@dataclass(frozen=True)
class ReadOptions:
    """All that the user may say about how to read a file. None leaves it to the file."""

    overrides: Overrides = Overrides()  # noqa: RUF009  It is frozen.
    channel: int | None = None
    scene: str | None = None
    raw: str | None = None

    @classmethod
    def of(cls, volume: Volume) -> "ReadOptions":
        """How to read `volume` from its file again."""
        overrides = Overrides(volume.file_axes, volume.spacing, volume.unit, volume.interval)
        return cls(overrides, volume.channel, volume.scene, volume.raw)

    @classmethod
    def from_keywords(cls, given: dict[str, Any]) -> "ReadOptions":
        """Take the keywords of `read_volume` out of `given`."""
        axes, spacing, unit, interval, channel, scene, raw = (given.pop(name, None) for name in KEYWORDS)
        overrides = Overrides(axes, spacing, parse_unit(unit), interval)
        return cls(overrides, channel, None if scene is None else str(scene), raw)

    def layout(self, path: Path) -> Layout:
        layout = self.overrides.apply(read_layout(path, self.scene, self.raw), path)
        layout.check_channel(self.channel or 0, path)
        return layout

    def stack(self, path: Path) -> Stack:
        return read_stack(path, self.scene, self.raw).corrected(self.overrides)

    def volume(self, path: Path) -> Volume:
        return self.stack(path).volume(self.channel)

    def scenes(self, path: Path) -> list["ReadOptions"]:
        """Return the chosen scene, or else each one that is a stack."""
        if self.scene is not None:
            return [self]
        return [replace(self, scene=scene.name or None) for scene in _stacks(list_scenes(path, self.raw))]


def read_layout(path: Path, scene: str | None = None, raw: str | None = None) -> Layout:
    """Read what the file says about its stack, without loading the stack."""
    return _chosen(path, scene, raw)[1]


def read_stack(path: Path, scene: str | None = None, raw: str | None = None) -> Stack:
    """A small stack is loaded. A large one is read as it is used, if its format allows that."""
    found, layout = _chosen(path, scene, raw)
    with reading(path):
        size = math.prod(layout.shape) * np.dtype(layout.dtype).itemsize
        if not found.is_lazy:
            require_memory(2 * size, path, "Save it as TIFF or OME-Zarr, which are read a part at a time.")
        data = rearranged(found.open(), found.layout.kept_axes)

    def read(box: Box) -> Any:
        with reading(path):
            return np.asarray(data[box], layout.dtype)

    lazy = LazyArray(layout.shape, layout.dtype, read)
    name = f"{stem(path)}_{safe_name(found.name)}" if found.name else stem(path)
    return Stack(lazy if found.is_lazy and size > _LAZY_ABOVE_BYTES else np.asarray(lazy), layout, name, path)


def read_volume(
    path: Path | str,
    *,
    axes: str | None = None,
    spacing: Triple | None = None,
    unit: Unit | None = None,
    channel: int | None = None,
    scene: str | int | None = None,
    interval: float | None = None,
    raw: str | None = None,
) -> Volume:
    """Read one channel of a stack, from a file or from a folder of slices.

    Parameters
    ----------
    axes : str, optional
        The file's axes in order, from T, Z, C, Y and X, where it states none or wrong ones.
    spacing : (z, y, x), optional
        The voxel size, in `unit`. It is needed where the file states none.
    unit : "um" or "mm", optional
    channel : int, optional
        Counted from 0. By default the first, or the brightest of red, green and blue.
    scene : name or number from 0, optional
        It is needed where the file holds several stacks.
    interval : float, optional
        The minutes between time points.
    raw : str, optional
        For a file without a header whose name doesn't describe it, like "256x256x131 uint16 big-endian header=512".
    """
    overrides = Overrides(axes, spacing, unit, interval)
    return ReadOptions(overrides, channel, None if scene is None else str(scene), raw).volume(Path(path))


def _chosen(path: Path, wanted: str | None, raw: str | None) -> tuple[Scene, Layout]:
    scenes = list_scenes(path, raw)
    if wanted is None:
        matches = _stacks(scenes)
    else:
        matches = [scene for scene in scenes if scene.name.casefold() == wanted.casefold()]
        matches = matches or [scene for number, scene in enumerate(scenes) if str(number) == wanted]
    if len(matches) != 1:
        problem = f"it holds {len(matches)} separate stacks" if matches else f"it has no scene {wanted!r}"
        listed = ", ".join(f"{number} ({scene.name or 'the only one'})" for number, scene in enumerate(scenes[:20]))
        raise RootsegError(f"{path}: {problem}. Choose one with --scene: {listed}.")
    names = tuple(scene.name for scene in scenes if scene.name)
    return matches[0], replace(matches[0].layout.tidied(), scene=matches[0].name or None, scenes=names)


def _stacks(scenes: list[Scene]) -> list[Scene]:
    """Leave out snapshots and line scans. If there is nothing else, the first stays, to be refused or corrected."""
    layouts = [scene.layout.tidied() for scene in scenes]
    is_stack = [set("YX") <= set(each.axes) and (each.is_complete or each.is_ambiguous) for each in layouts]
    return [scene for scene, keep in zip(scenes, is_stack, strict=True) if keep] or scenes[:1]
