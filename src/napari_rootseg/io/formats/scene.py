"""What every format returns."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.lazy import LazyArray, from_parts

MISSING = "some of its slices are missing. Copy or export the file again."


@dataclass(frozen=True)
class Scene:
    """One image of a file. `open` returns its array, which reads all at once unless it `is_lazy`.

    The layout's axes may be in any library's letters, and may have the size 1.
    """

    name: str
    layout: Layout
    open: Callable[[], Any]
    is_lazy: bool = True


def contiguous(path: Path, offset: int, shape: Sequence[int], dtype: np.dtype, plane_axes: int = 2) -> LazyArray:
    """Return an uncompressed array in a file. Mapping a plane at a time keeps the process small."""
    leading = shape[:-plane_axes]
    plane = tuple(shape[-plane_axes:])
    if offset + math.prod(shape) * dtype.itemsize > path.stat().st_size:
        raise RootsegError(f"{path}: {MISSING}")

    def read(index: tuple[int, ...]) -> np.ndarray:
        before = int(np.ravel_multi_index(index, leading)) if leading else 0
        return np.memmap(path, dtype, "r", offset + before * math.prod(plane) * dtype.itemsize, plane)

    return from_parts(shape, dtype.newbyteorder("="), len(leading), read)
