"""A map that is 0 nearly everywhere, kept as the few voxels that are not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from napari_rootseg.io.lazy import Box, LazyArray, box_shape, box_start, holds, slabs, whole_box
from napari_rootseg.io.volume import Shape

_SLAB_VOXELS = 1 << 24


@dataclass(frozen=True, eq=False)
class SparseMap:
    """`flat` holds the rising flat indices of the `values`."""

    shape: Shape
    flat: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, dense: np.ndarray, lowest: float = 1) -> Self:
        """Keep the values from `lowest` on."""
        flat = np.flatnonzero(dense >= lowest)
        z, y, x = dense.shape
        return cls((z, y, x), flat, dense.ravel()[flat])

    @classmethod
    def of_voxels(cls, shape: Shape, voxels: np.ndarray, values: np.ndarray) -> Self:
        """Take (n, 3) `voxels` in any order. Of one that is given twice, the highest value is kept."""
        return cls.joined(shape, [cls(shape, np.ravel_multi_index(tuple(voxels.T), shape), values)])

    @classmethod
    def nonzero(cls, mask: Any, check: Callable[[int], None] = lambda _: None) -> Self:
        """Keep a 1 for each voxel above 0, reading a part at a time. `check` hears how many there are so far."""
        parts = []
        count = 0
        for slab in slabs(whole_box(mask.shape), _SLAB_VOXELS):
            values = np.asarray(mask[slab])
            parts.append(
                np.flatnonzero(values if values.dtype == bool else values > 0) + slab[0].start * values[0].size
            )
            check(count := count + len(parts[-1]))
        return cls(mask.shape, np.concatenate(parts), np.ones(count, np.uint8))

    @classmethod
    def joined(cls, shape: Shape, parts: Sequence[Self]) -> Self:
        """Where parts overlap, the highest value is kept."""
        flat = np.concatenate([np.empty(0, int), *(part.flat for part in parts)])
        values = np.concatenate([np.empty(0, np.uint8), *(part.values for part in parts)])
        order = np.argsort(flat, kind="stable")
        firsts = np.flatnonzero(np.diff(flat[order], prepend=-1))
        return cls(shape, flat[order[firsts]], np.maximum.reduceat(values[order], firsts))

    @property
    def voxels(self) -> np.ndarray:
        return np.column_stack(np.unravel_index(self.flat, self.shape))

    def where(self, kept: np.ndarray) -> Self:
        return type(self)(self.shape, self.flat[kept], self.values[kept])

    def at(self, voxels: np.ndarray) -> np.ndarray:
        """Return the values at (..., 3) `voxels`, or at the nearest ones inside."""
        flat = np.ravel_multi_index(tuple(np.moveaxis(voxels, -1, 0)), self.shape, "clip")
        if not len(self.flat):
            return np.zeros(np.shape(flat), self.values.dtype)
        index = np.searchsorted(self.flat, flat).clip(max=len(self.flat) - 1)
        return self.values[index] * (self.flat[index] == flat)

    def lazy(self, lowest: float | None = None) -> LazyArray:
        """Return the whole array, or else the mask of where it reaches `lowest`."""
        plane = self.shape[1] * self.shape[2]
        dtype = self.values.dtype if lowest is None else bool

        def read(box: Box) -> np.ndarray:
            own = slice(*np.searchsorted(self.flat, [box[0].start * plane, box[0].stop * plane]))
            flat = self.flat[own]
            values = self.values[own] if lowest is None else self.values[own] >= lowest
            dense = np.zeros(box_shape(box), dtype)
            if dense.shape[1:] == self.shape[1:]:
                dense.ravel()[flat - box[0].start * plane] = values
            else:
                inside = holds(box, voxels := np.column_stack(np.unravel_index(flat, self.shape)))
                dense[*(voxels[inside] - box_start(box)).T] = values[inside]
            return dense

        return LazyArray(self.shape, dtype, read)
