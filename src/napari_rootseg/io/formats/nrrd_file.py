"""NRRD, with its voxels in the same file or beside it."""

from pathlib import Path

import nrrd
import numpy as np

from napari_rootseg.io.formats.metaimage import itk_dtype, itk_header
from napari_rootseg.io.formats.scene import Scene
from napari_rootseg.io.layout import UNKNOWN_AXIS, Layout, calibration

_SPACE = ("domain", "space")
_KINDS = {"time": "T", "vector": "C", "rgb-color": "S", "rgba-color": "S", "3-color": "S"}


def scenes(path: Path) -> list[Scene]:
    """The header lists the fastest axis first."""
    header = nrrd.read_header(str(path))
    count = header["dimension"]
    directions = header.get("space directions")
    if directions is None:
        steps = header.get("spacings", np.zeros(count))
        units = header.get("units", [""] * count)
        kinds = header.get("kinds", _SPACE[:1] * 3 + ("",) * count)[:count]
        spatial = [axis for axis, kind in enumerate(kinds) if kind in _SPACE][:3]
        units = [units[axis] for axis in spatial]
    else:
        steps = np.linalg.norm(directions, axis=1)
        units = header.get("space units", [""] * 3)
        kinds = header.get("kinds", [""] * count)
        spatial = np.flatnonzero(~np.isnan(steps)).tolist()[:3]
    letters = [
        "XYZ"[spatial.index(axis)] if axis in spatial else _KINDS.get(kinds[axis].lower(), UNKNOWN_AXIS)
        for axis in range(count)
    ]
    axes = "".join(letters)[::-1]
    shape = tuple(header["sizes"].tolist()[::-1])
    spacing, unit = calibration(np.abs(steps[spatial][::-1]), units[::-1]) if len(spatial) == 3 else (None, None)
    layout = Layout(axes, shape, itk_dtype(itk_header(path)), spacing, unit, rgb="S" in axes)
    if spacing and directions is not None and "space origin" in header:
        layout = layout.placed(directions[spatial].T, header["space origin"])
    return [Scene("", layout, lambda: nrrd.read(str(path), index_order="C")[0], False)]
