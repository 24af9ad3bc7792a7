"""The table of points."""

from collections.abc import Mapping

import numpy as np

from napari_rootseg.files import csv_text
from napari_rootseg.stacks.volume import Volume


def points_csv(points: np.ndarray, stack: Volume, more: Mapping[str, np.ndarray] | None = None) -> str:
    """Return (n, 4) `points` as CSV: t, z, y, x in voxels, then z, y, x in the stack's unit, then `more` columns."""
    physical = points[:, 1:] * stack.spacing + stack.origin
    columns = {
        "t": points[:, 0].astype(int),
        **dict(zip("zyx", points[:, 1:].T, strict=True)),
        **{f"{axis}_{stack.unit}": values for axis, values in zip("zyx", physical.T, strict=True)},
        **(more or {}),
    }
    cells = (
        [float(f"{value:.6g}") for value in values.tolist()] if values.dtype.kind == "f" else values.tolist()
        for values in columns.values()
    )
    return csv_text(list(columns), zip(*cells, strict=True))
