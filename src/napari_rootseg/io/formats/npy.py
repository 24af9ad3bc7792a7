"""NumPy's own files. Nothing in them is unpickled."""

from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from napari_rootseg.io.formats.scene import Scene
from napari_rootseg.io.layout import Layout, unnamed_axes


def scenes(path: Path) -> list[Scene]:
    if path.suffix.lower() == ".npy":
        data = np.load(path, "r")
        return [Scene("", Layout(unnamed_axes(data.ndim), data.shape, data.dtype.name), lambda: data)]
    with np.load(path) as archive:
        layouts = {name: _layout(archive.zip.open(f"{name}.npy")) for name in archive.files}
    return [Scene(name, layout, partial(_load, path, name), False) for name, layout in layouts.items()]


def _layout(file: IO[bytes]) -> Layout:
    is_first = npy_format.read_magic(file) == (1, 0)
    shape, _, dtype = (npy_format.read_array_header_1_0 if is_first else npy_format.read_array_header_2_0)(file)
    return Layout(unnamed_axes(len(shape)), shape, dtype.name)


def _load(path: Path, name: str) -> np.ndarray:
    with np.load(path) as archive:
        return archive[name]
