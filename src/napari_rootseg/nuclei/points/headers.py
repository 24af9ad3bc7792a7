"""What the columns of a table of points mean, as told by their names."""

import re
from dataclasses import dataclass

from napari_rootseg.nuclei.points.raw import Coordinates, FirstIndex

_UNITS = {
    **dict.fromkeys(("px", "pixel", "pixels", "vox", "voxel", "voxels", "index", "frame", "slice"), Coordinates.VOXELS),
    **dict.fromkeys(("um", "μm", "micron", "microns", "micrometer", "micrometers", "micrometre"), Coordinates.UM),
    "mm": Coordinates.MM,
}
_SYNONYMS = {
    "t": ("t", "frame", "time", "timepoint", "time point", "time index"),
    **{axis: (axis, f"position {axis}", f"{axis} position", f"pos {axis}", f"centroid {axis}") for axis in "zyx"},
    "radius": ("radius",),
    "score": ("score",),
    "origin": ("origin",),
}


@dataclass(frozen=True)
class Header:
    """`indices` gives the column of each of t, z, y, x, radius, score and origin that the table has."""

    kind: str
    indices: dict[str, int]
    units: dict[str, Coordinates]
    first_index: FirstIndex = FirstIndex.ZERO
    repeated: str | None = None


def unit_in(cell: str) -> Coordinates | None:
    return _UNITS.get(" ".join(_words(cell)))


def parse_header(cells: list[str]) -> Header | None:
    """Return what `cells` say, or None if they are not the header of a table of points."""
    named = [_name_and_unit(cell) for cell in cells]
    names = [name for name, _ in named]
    if len(axes := sorted(name for name in names if re.fullmatch(r"axis \d", name))) in (2, 3, 4):
        indices = {axis: names.index(name) for axis, name in zip("xyzt", reversed(axes), strict=False)}
        return Header("napari", indices, dict.fromkeys("zyx", Coordinates.VOXELS))
    indices = {}
    units = {}
    repeated = None
    for meaning, synonyms in _SYNONYMS.items():
        # Our own table has each axis twice, and the one in voxels is the one that counts.
        choices = sorted(
            (synonyms.index(name), unit not in (None, Coordinates.VOXELS), index)
            for index, (name, unit) in enumerate(named)
            if name in synonyms
        )
        if choices:
            index = indices[meaning] = choices[0][2]
            repeated = cells[index] if len(choices) > 1 and choices[0][:2] == choices[1][:2] else repeated
            if unit := named[index][1]:
                units[meaning] = unit
    if not {"x", "y"} <= indices.keys():
        return None
    kind = "x, y, z table"
    usual = dict.fromkeys("zyx", Coordinates.VOXELS)
    first_index = FirstIndex.ZERO
    if names[indices["x"]] == "position x" and "frame" in names:
        kind = "TrackMate"
        usual = dict.fromkeys("zyx", Coordinates.CALIBRATED)
    elif names[indices["x"]] == "position x":
        kind = "Imaris"
        usual = dict.fromkeys("zyx", Coordinates.UM)
        first_index = FirstIndex.FIJI
    elif "z" not in indices and "slice" in names:
        kind = "ImageJ Results"
        usual = dict.fromkeys("yx", Coordinates.CALIBRATED)
        first_index = FirstIndex.FIJI
        indices["z"] = names.index("slice")
    units.pop("t", None)
    return Header(kind, indices, usual | units, first_index, repeated)


def _name_and_unit(cell: str) -> tuple[str, Coordinates | None]:
    words = _words(cell)
    if len(words) > 1 and words[-1] in _UNITS:
        return " ".join(words[:-1]), _UNITS[words[-1]]
    return " ".join(words), None


def _words(cell: str) -> list[str]:
    return re.findall(r"[^\W_]+", cell.casefold())
