"""What a file says about its stack, and what the user may correct."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.volume import Triple, Unit, triple

UNKNOWN_AXIS = "?"

_UNITS: dict[str, tuple[Unit, float]] = {
    **dict.fromkeys(("nm", "nanometer", "nanometre"), ("um", 1e-3)),
    **dict.fromkeys(("um", "μm", "\\u00b5m", "micron", "micrometer", "micrometre"), ("um", 1)),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), ("mm", 1)),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), ("mm", 10)),
    **dict.fromkeys(("m", "meter", "metre"), ("mm", 1000)),
}
_MINUTES = {
    **dict.fromkeys(("ms", "msec", "millisecond"), 1 / 60_000),
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1 / 60),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 1),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 60),
    **dict.fromkeys(("d", "day", "days"), 1440),
}
_EVEN_STEPS = 0.01
_MICROMETRES: dict[Unit, float] = {"um": 1, "mm": 1000}
_PLAUSIBLE_MICROMETRES = (1e-4, 1e5)
_SCREEN_PIXEL_MICROMETRES = 25400 / 72  # What programs write that know of no size.


@dataclass(frozen=True)
class Layout:
    """The axes and calibration of a stack.

    Parameters
    ----------
    axes
        One of T, Z, C, Y, X for each axis, or "?" where the file doesn't say.
    spacing, unit
        The voxel size as (z, y, x), or None where it is unknown.
    offset
        Where the first voxel lies, in voxels, so that it follows a corrected voxel size.
    rgb
        Whether the channels are red, green and blue.
    interval
        The minutes between time points.
    scene, scenes
        The names of this image and of all, where the file holds several.
    raw
        How the user described a file that has no header.
    time_stamps
        The minutes of each time point since the first, if they are uneven.
    """

    axes: str
    shape: tuple[int, ...]
    dtype: str
    spacing: Triple | None = None
    unit: Unit | None = None
    offset: Triple = (0.0, 0.0, 0.0)
    rgb: bool = False
    interval: float | None = None
    channel_names: tuple[str, ...] = ()
    scene: str | None = None
    scenes: tuple[str, ...] = ()
    raw: str | None = None
    time_stamps: tuple[float, ...] = ()

    @property
    def kept_axes(self) -> list[int]:
        """Those that `tidied` keeps."""
        return [index for index, axis in enumerate(self.axes) if self.shape[index] != 1 or axis in "YX"]

    def tidied(self) -> "Layout":
        """Drop the axes of size 1, and put a library's letters into ours."""
        axes = "".join(self.axes[at] for at in self.kept_axes)
        shape = tuple(int(self.shape[at]) for at in self.kept_axes)
        tidy = replace(self, axes=name_axes(axes), shape=shape)
        is_named = len(self.channel_names) == tidy.size("C") and any(self.channel_names)
        return replace(
            tidy, channel_names=self.channel_names * is_named, interval=self.interval if "T" in axes else None
        )

    def placed(self, steps: np.ndarray, origin: Sequence[float]) -> "Layout":
        """Take the `origin` (x, y, z) of a scanner, unless the columns of `steps` turn or mirror its axes."""
        sizes = np.diag(steps)
        is_aligned = self.spacing and (sizes > 0).all() and np.allclose(steps, np.diag(sizes))
        return replace(self, offset=triple((origin / sizes)[::-1])) if is_aligned else self

    def stamped(self, stamps: Sequence[float]) -> "Layout":
        """Take the minutes at which the time points began. They overrule a time step that was only planned."""
        steps = np.diff(stamps)
        if len(stamps) != self.size("T") or len(stamps) < 2 or not ((steps > 0) & np.isfinite(steps)).all():
            return self
        if np.abs(steps / (self.interval or steps.mean()) - 1).max() < _EVEN_STEPS:
            return replace(self, interval=self.interval or minutes(steps.mean(), "min"))
        since_first = tuple(float(f"{stamp - stamps[0]:.9g}") for stamp in stamps)
        return replace(self, interval=minutes(steps.mean(), "min"), time_stamps=since_first)

    def size(self, axis: str) -> int:
        return self.shape[self.axes.index(axis)] if axis in self.axes else 1

    @property
    def tzyx(self) -> tuple[int, int, int, int]:
        return self.size("T"), self.size("Z"), self.size("Y"), self.size("X")

    @property
    def origin(self) -> Triple:
        """Where the first voxel lies, in `unit`."""
        return triple(voxels * step for voxels, step in zip(self.offset, self.spacing or (1, 1, 1), strict=True))

    @property
    def is_ambiguous(self) -> bool:
        return UNKNOWN_AXIS in self.axes or len(set(self.axes)) != len(self.axes)

    @property
    def is_complete(self) -> bool:
        """Whether the axes describe a z stack."""
        return set("ZYX") <= set(self.axes) and not self.is_ambiguous

    def with_unit(self, usual: Unit) -> "Layout":
        """A voxel size that was given without a unit is in the `usual` one."""
        return replace(self, unit=self.unit or usual) if self.spacing else self

    def check_complete(self, source: object) -> None:
        if self.is_ambiguous:
            raise RootsegError(
                f"{source}: it doesn't say what each axis of its shape {self.shape} is. "
                "Enter its axes in the dock or with --axes, in order: T for time, Z for depth, C for channels, Y and X."
            )
        if not self.is_complete:
            raise RootsegError(
                f"{source}: its axes are {self.axes} with shape {self.shape}, so it is a 2D image and has no depth. "
                "Open a z stack or the folder of its slices, or correct the axes if one of them is Z."
            )

    def check_channel(self, channel: int, source: object) -> None:
        if not 0 <= channel < (count := self.size("C")):
            remedy = f"Choose one from 0 to {count - 1}." if count > 1 else "It has only channel 0."
            raise RootsegError(f"{source}: it has no channel {channel}. {remedy}")


def name_axes(stated: str) -> str:
    """Reduce a library's axis letters to ours. A single unnamed axis is z, unless there is one already."""
    axes = "".join(axis if axis in "TZCYX" else UNKNOWN_AXIS for axis in stated.replace("S", "C"))
    return axes.replace(UNKNOWN_AXIS, "Z") if axes.count(UNKNOWN_AXIS) == 1 and "Z" not in axes else axes


def unnamed_axes(count: int) -> str:
    return (UNKNOWN_AXIS * count + "YX")[-count:] if count else ""


def minutes(time: float | str | None, unit: str) -> float | None:
    """Return a stated time in minutes, or None if it is not a believable one."""
    value = float(time or 0) * _MINUTES.get(unit.strip().casefold(), 0)
    return float(f"{value:.9g}") if 1e-9 < value < math.inf else None


def calibration(sizes: Sequence[float] | np.ndarray, units: Sequence[str]) -> tuple[Triple | None, Unit | None]:
    """Return a stated (z, y, x) voxel size in one of our units, or two Nones if it is not a believable length.

    A size with no unit at all is kept as it is, unless it is the 1 that stands for nothing.
    """
    names = [_spelling(unit) for unit in units]
    if not any(names):
        is_stated = all(1e-9 < size < math.inf for size in sizes) and any(size != 1 for size in sizes)
        return triple(float(f"{size:.7g}") for size in sizes) if is_stated else None, None
    if not all(name in _UNITS for name in names):
        return None, None
    unit = _UNITS[names[-1]][0]
    micrometres = [
        size * _UNITS[name][1] * _MICROMETRES[_UNITS[name][0]] for size, name in zip(sizes, names, strict=True)
    ]
    if not all(_PLAUSIBLE_MICROMETRES[0] < size < _PLAUSIBLE_MICROMETRES[1] for size in micrometres):
        return None, None
    if math.isclose(micrometres[-1], _SCREEN_PIXEL_MICROMETRES, rel_tol=1e-4):
        return None, None
    return triple(float(f"{size / _MICROMETRES[unit]:.9g}") for size in micrometres), unit


def parse_unit(text: str | None) -> Unit | None:
    """Read a unit as a user types it."""
    if text is None:
        return None
    unit, factor = _UNITS.get(_spelling(text), (None, 0))
    if factor != 1:
        raise RootsegError(f"The unit {text!r} is not one that a voxel size can be given in. Use mm or um.")
    return unit


def _spelling(unit: str) -> str:
    # casefold() also turns the micro sign into the Greek letter.
    return unit.strip().casefold().removesuffix("s")
