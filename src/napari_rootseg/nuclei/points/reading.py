"""Opening a point file, whatever its format, and placing its points on a stack."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.volume import MILLIMETRES
from napari_rootseg.nuclei.marks import is_outside, new_marks
from napari_rootseg.nuclei.points import imagej
from napari_rootseg.nuclei.points.raw import Coordinates, FirstIndex, RawPoints
from napari_rootseg.nuclei.points.table import read_table

_LARGEST_NUMBER = 1e12
_LARGEST_BYTES = 500_000_000
_LINES_NAMED = 8


@dataclass(frozen=True)
class Convention:
    """What the user says about a point file. None keeps what the file says, or what its format implies."""

    columns: str | None = None
    coordinates: Coordinates | None = None
    first_index: FirstIndex | None = None
    time: int | None = None


@dataclass(frozen=True, eq=False)
class PointFile:
    """All points of a file as marks, and which of them lie `outside` the stack."""

    raw: RawPoints
    marks: np.ndarray
    outside: np.ndarray

    @property
    def outside_notice(self) -> str:
        lines = self.raw.lines[self.outside]
        if not len(lines):
            return ""
        named = ", ".join(map(str, lines[:_LINES_NAMED])) + (", …" if len(lines) > _LINES_NAMED else "")
        return (
            f"{len(lines):,} of {len(self.marks):,} points {'lies' if len(lines) == 1 else 'lie'} outside the image "
            f"({self.raw.line_word}{'s' if len(lines) > 1 else ''} {named}). "
            "Check the unit, the first index and the columns."
        )


def read_points(path: Path, layout: Layout, convention: Convention | None = None) -> PointFile:
    convention = convention or Convention()
    # A damaged file can fail anywhere in a decoder, with any type of exception.
    with explained(path, "can't be read as points", "Check the name, or export the points again.", Exception):
        raw = _read_raw(path, layout, convention)
    columns = dict(raw.columns)
    if "z" not in columns:
        raise RootsegError(f"{path}: it has no column for z, so its points have no depth. Add one named z.")
    for name, values in columns.items():
        if (is_huge := np.abs(values, dtype=float) > _LARGEST_NUMBER).any():
            raise RootsegError(
                f"{path}, {raw.line_word} {raw.lines[is_huge][0]}: its {name} is far too large. Correct it."
            )
    first = dict(zip("tzyx", (convention.first_index or raw.first_index).values, strict=True))
    if "t" not in columns and convention.time is None and layout.size("T") > 1 and len(raw.lines):
        raise RootsegError(
            f"{path}: it has no column for t, but the image has {layout.size('T')} time points. "
            "Add one, or say which time point it belongs to (--time)."
        )
    coords = [columns["t"] - first["t"] if "t" in columns else np.full(len(raw.lines), convention.time or 0)]
    for index, axis in enumerate("zyx"):
        unit = (convention.coordinates or raw.units[axis]) if axis in raw.units else Coordinates.VOXELS
        if unit is Coordinates.VOXELS or (unit is Coordinates.CALIBRATED and layout.spacing is None):
            coords.append(columns[axis] - first[axis])
        elif layout.spacing is None:
            raise RootsegError(f"{path}: its points are in {unit}, but the image's voxel size is unknown. Enter it.")
        else:
            coords.append((columns[axis] * _unit_length(unit, layout) - layout.origin[index]) / layout.spacing[index])
    radius = columns["radius"] * _unit_length(raw.units["radius"], layout) if "radius" in columns else np.nan
    marks = new_marks(
        np.column_stack(coords),
        np.where(radius > 0, radius, np.nan),
        columns.get("score", np.nan),
        columns.get("detected", False),
    )
    return PointFile(raw, marks, is_outside(marks["place"], layout.tzyx))


def _read_raw(path: Path, layout: Layout, convention: Convention) -> RawPoints:
    suffix = path.suffix.lower()
    if path.stat().st_size > _LARGEST_BYTES:
        raise RootsegError(f"{path}: a point file may hold up to {_LARGEST_BYTES / 1e6:.0f} MB. Split it.")
    if suffix in (".xlsx", ".ods"):
        raise RootsegError(f"{path}: workbooks can't be read. Save the sheet as CSV.")
    if suffix in imagej.ROI_SUFFIXES:
        return imagej.read_rois(path, layout)
    return imagej.read_cell_counter(path, layout) if suffix == ".xml" else read_table(path, convention.columns)


def _unit_length(unit: Coordinates, layout: Layout) -> float:
    """The length of one `unit` in the stack's own."""
    if unit is Coordinates.VOXELS:
        return layout.spacing[2] if layout.spacing else np.nan
    if unit is Coordinates.CALIBRATED or layout.unit is None:
        return 1
    return MILLIMETRES["um" if unit is Coordinates.UM else "mm"] / MILLIMETRES[layout.unit]
