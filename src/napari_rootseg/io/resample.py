"""Moving between two grids that span the same box: interpolated where the grid gets finer, and else averaged."""

import math
from typing import Any

import numpy as np

from napari_rootseg.io.lazy import Box, LazyArray, box_shape, slabs
from napari_rootseg.io.volume import Shape

_SLAB_VOXELS = 1 << 24
_BAND = 32  # So many new voxels of an axis come from one small matrix product.


def resample(image: Any, shape: Shape) -> np.ndarray:
    """Return a (z, y, x) `image` as float32 in `shape`."""
    return resampled(image, shape)[...]


def resampled(image: Any, shape: Shape) -> LazyArray:
    """Like `resample`, but only the part that is looked at is read and computed."""

    def read(box: Box) -> np.ndarray:
        z, y, x = (_Axis(*each) for each in zip(range(3), image.shape, shape, box, strict=True))
        source = (z.span, y.span, x.span)
        # z is resized while the slices are at their smallest.
        if math.prod(box_shape(box[1:])) >= math.prod(box_shape(source[1:])):
            return y(x(z(np.asarray(image[source], np.float32))))
        return z(np.concatenate([x(y(np.asarray(image[slab], np.float32))) for slab in slabs(source, _SLAB_VOXELS)]))

    return LazyArray(shape, np.float32, read)


def convert_points(points: np.ndarray, source: Shape, target: Shape) -> np.ndarray:
    """Take (n, 3) floating-point voxel coordinates from a grid of shape `source` to one of shape `target`."""
    return (points + 0.5) * np.divide(target, source, dtype=points.dtype) - 0.5


class _Axis:
    """Takes the `span` of an axis of `old` voxels to the `side` of one with `new`, by a triangle filter."""

    def __init__(self, axis: int, old: int, new: int, side: slice) -> None:
        self._axis = axis
        self._old = old
        self._reach = max(1, old / new)
        self._is_same = old == new
        self._centres = (np.arange(side.start, side.stop) + 0.5) * old / new - 0.5
        self.span = side if self._is_same else self._span_of(self._centres)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self._is_same:
            return values
        before = values.shape[: self._axis]
        after = values.shape[self._axis + 1 :]
        rows = values.reshape(math.prod(before), -1, math.prod(after))
        result = np.empty((len(rows), len(self._centres), rows.shape[2]), np.float32)
        for start in range(0, len(self._centres), _BAND):
            span = self._span_of(centres := self._centres[start : start + _BAND])
            weights = np.maximum(0, self._reach - np.abs(centres[:, None] - np.arange(span.start, span.stop)))
            weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
            part = rows[:, span.start - self.span.start : span.stop - self.span.start]
            out = result[:, start:][:, :_BAND]
            if after:
                np.matmul(weights, part, out=out)
            else:
                np.matmul(part[..., 0], weights.T, out=out[..., 0])
        return result.reshape(*before, -1, *after)

    def _span_of(self, centres: np.ndarray) -> slice:
        return slice(
            max(0, math.floor(centres[0] - self._reach) + 1), min(self._old, math.ceil(centres[-1] + self._reach))
        )
