"""HDF5, with the attributes that FIJI, PlantSeg and ilastik write. Each dataset is a scene."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import h5py

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.formats.scene import Scene
from napari_rootseg.io.layout import Layout, calibration, unnamed_axes
from napari_rootseg.io.lazy import LazyArray


def scenes(path: Path) -> list[Scene]:
    found = []

    def visit(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and node.ndim >= 2 and node.dtype.kind in "buif":
            found.append(Scene(name, _layout(node), partial(_open, path, name)))

    with h5py.File(path) as file:
        file.visititems(visit)
    if not found:
        raise RootsegError(f"{path}: it holds no image. Choose another file.")
    return found


def _layout(dataset: Any) -> Layout:
    if "axistags" in dataset.attrs:
        names = [axis["key"] for axis in json.loads(dataset.attrs["axistags"])["axes"]]
    else:
        names = [dimension.label for dimension in dataset.dims]
    axes = "".join(name[:1].upper() for name in names) if all(names) else unnamed_axes(dataset.ndim)
    sizes = [0, 0, 0, *map(float, dataset.attrs.get("element_size_um", ()))][-3:]
    return Layout(axes, dataset.shape, dataset.dtype.name, *calibration(sizes, ["um"] * 3))


def _open(path: Path, name: str) -> LazyArray:
    dataset = h5py.File(path)[name]
    return LazyArray(dataset.shape, dataset.dtype.name, dataset.__getitem__)
