"""What a file says about its stack, and what the user may correct."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from napari_rootseg.errors import RootsegError
from napari_rootseg.stacks.volume import Triple, Unit, triple

UNKNOWN_AXIS = "?"

_UNITS: dict[str, tuple[Unit, float]] = {
    **dict.fromkeys(("nm", "nanometer", "nanometre"), ("um", 1e-3)),
    **dict.fromkeys(("um", "μm", "\\u00b5m", "micron", "micrometer", "micrometre"), ("um", 1)),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), ("mm", 1)),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), ("mm", 10)),
}
_MICROMETRES: dict[Unit, float] = {"um": 1, "mm": 1000}
_PLAUSIBLE_MICROMETRES = (1e-4, 1e6)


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
    """

    axes: str
    shape: tuple[int, ...]
    dtype: str
    spacing: Triple | None = None
    unit: Unit | None = None
    offset: Triple = (0.0, 0.0, 0.0)
    rgb: bool = False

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
        return "Z" in self.axes and not self.is_ambiguous

    def with_unit(self, usual: Unit) -> "Layout":
        """A voxel size that was given without a unit is in the `usual` one."""
        return replace(self, unit=self.unit or usual) if self.spacing else self

    def check_complete(self, source: object) -> None:
        if self.is_ambiguous:
            raise RootsegError(
                f"{source}: it doesn't say what each axis of its shape {self.shape} is. "
                "Enter its axes in the dock or with --axes, in order: T for time, Z for depth, C for channels, Y and X."
            )
        if "Z" not in self.axes:
            raise RootsegError(
                f"{source}: its axes are {self.axes} with shape {self.shape}, so it has no depth. "
                "Open a z stack, or correct the axes if one of them is Z."
            )

    def check_channel(self, channel: int, source: object) -> None:
        if not 0 <= channel < (count := self.size("C")):
            remedy = f"Choose one from 0 to {count - 1}." if count > 1 else "It has only channel 0."
            raise RootsegError(f"{source}: it has no channel {channel}. {remedy}")

    @property
    def voxel_count(self) -> int:
        return math.prod(self.shape)


def name_axes(stated: str) -> str:
    """Reduce tifffile's axis letters to ours. A single unnamed axis is z, unless there is one already."""
    axes = "".join(axis if axis in "TZCYX" else UNKNOWN_AXIS for axis in stated.replace("S", "C"))
    return axes.replace(UNKNOWN_AXIS, "Z") if axes.count(UNKNOWN_AXIS) == 1 and "Z" not in axes else axes


def calibration(sizes: Sequence[float], units: Sequence[str]) -> tuple[Triple | None, Unit | None]:
    """Return a stated (z, y, x) voxel size in one of our units, or two Nones if it is not a believable length."""
    names = [_spelling(unit) for unit in units]
    if not all(name in _UNITS for name in names):
        return None, None
    unit = _UNITS[names[-1]][0]
    micrometres = [
        size * _UNITS[name][1] * _MICROMETRES[_UNITS[name][0]] for size, name in zip(sizes, names, strict=True)
    ]
    if not all(_PLAUSIBLE_MICROMETRES[0] < size < _PLAUSIBLE_MICROMETRES[1] for size in micrometres):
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
