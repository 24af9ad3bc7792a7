"""What a file says about its stack, and what the user may correct."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from napari_rootseg.stacks.volume import Shape, Triple, Unit, triple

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
    def frame_shape(self) -> Shape:
        return self.size("Z"), self.size("Y"), self.size("X")

    @property
    def voxel_count(self) -> int:
        return math.prod(self.shape)


def name_axes(stated: str) -> str:
    """Reduce tifffile's axis letters to ours. A single unnamed axis is z, unless there is one already."""
    axes = "".join(axis if axis in "TZCYX" else UNKNOWN_AXIS for axis in stated.replace("S", "C"))
    return axes.replace(UNKNOWN_AXIS, "Z") if axes.count(UNKNOWN_AXIS) == 1 and "Z" not in axes else axes


def calibration(sizes: Sequence[float], units: Sequence[str]) -> tuple[Triple | None, Unit | None]:
    """Return a stated (z, y, x) voxel size in one of our units, or two Nones if it is not a believable length."""
    # casefold() also turns the micro sign into the Greek letter.
    names = [unit.strip().casefold().removesuffix("s") for unit in units]
    if not all(name in _UNITS for name in names):
        return None, None
    unit = _UNITS[names[-1]][0]
    micrometres = [size * _UNITS[name][1] * _MICROMETRES[_UNITS[name][0]] for size, name in zip(sizes, names, strict=True)]
    if not all(_PLAUSIBLE_MICROMETRES[0] < size < _PLAUSIBLE_MICROMETRES[1] for size in micrometres):
        return None, None
    return triple(float(f"{size / _MICROMETRES[unit]:.9g}") for size in micrometres), unit
