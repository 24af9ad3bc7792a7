"""Writing points: our own table, and files that FIJI opens."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.files import csv_text, write_text
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.marks import DECIMALS
from napari_rootseg.nuclei.points import imagej
from napari_rootseg.scoring import rounded


def points_csv(coords: np.ndarray, stack: Volume | Layout, more: Mapping[str, np.ndarray] | None = None) -> str:
    """Return (n, 4) `coords` as CSV: t, z, y, x in voxels, then z, y, x in the stack's unit, then `more` columns."""
    columns = _voxel_columns(coords)
    measures = dict(more or {})
    if stack.spacing and stack.unit:
        physical = coords[:, 1:] * stack.spacing + stack.origin
        measures = {f"{axis}_{stack.unit}": values for axis, values in zip("zyx", physical.T, strict=True)} | measures
    for name, values in measures.items():
        columns[name] = list(map(rounded, values.tolist()))
    return csv_text(list(columns), zip(*columns.values(), strict=True))


def marks_csv(marks: np.ndarray, stack: Volume | Layout, more: Mapping[str, np.ndarray] | None = None) -> str:
    columns = {
        f"radius_{stack.unit}" if stack.unit else "radius": marks["radius"],
        "score": marks["score"],
        "origin": np.where(marks["detected"], "detected", "clicked"),
    }
    return points_csv(marks["place"], stack, columns | dict(more or {}))


def export_points(path: Path, coords: np.ndarray, layout: Layout) -> None:
    """Write an x,y,z,t table (.csv), one multi-point ROI (.roi) or one ROI for each point (.zip)."""
    suffix = path.suffix.lower()
    if suffix == ".csv":
        columns = _voxel_columns(coords)
        write_text(path, csv_text("xyzt", zip(*(columns[axis] for axis in "xyzt"), strict=True)))
    elif suffix in imagej.ROI_SUFFIXES:
        imagej.write_rois(path, coords, layout)
    else:
        raise RootsegError(
            f"{path}: points can't be exported as this kind of file. End its name in .csv, .roi or .zip."
        )


def _voxel_columns(coords: np.ndarray) -> dict[str, list]:
    t, *voxels = coords.T
    return dict(zip("tzyx", [t.astype(int).tolist(), *np.round(voxels, DECIMALS).tolist()], strict=True))
