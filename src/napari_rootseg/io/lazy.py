"""Arrays that are read, or computed, only where they are looked at."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

Box = tuple[slice, ...]
"""A slice for each axis, with a start and a stop inside the array, and no step."""

_BOX_VOXELS = 1 << 25
_LEAST_DEPTH = 32  # Thinner boxes would unpack the chunks of a chunked file many times over.


class LazyArray:
    """Indexing with numbers and slices gives a NumPy array, of which `read` is asked for no more than a box."""

    def __init__(self, shape: Sequence[int], dtype: Any, read: Callable[[Box], Any]) -> None:
        self.shape = tuple(map(int, shape))
        self.dtype = np.dtype(dtype)
        self._read = read
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        keys = list(key) if isinstance(key, tuple) else [key]
        at = next((index for index, each in enumerate(keys) if each is Ellipsis), len(keys))
        keys[at : at + 1] = [slice(None)] * (self.ndim - len(keys) + (at < len(keys)))
        box: list[slice] = []
        picks: list[Any] = []
        for each, size in zip(keys, self.shape, strict=True):
            chosen = range(size)[each]
            ends = (chosen[0], chosen[-1]) if isinstance(chosen, range) and chosen else (chosen or 0,)
            box.append(slice(min(ends), max(ends) + (chosen != range(0))))
            picks.append(slice(None, None, chosen.step) if isinstance(chosen, range) else 0)
        shape = box_shape(tuple(box))
        values = np.asarray(self._read(tuple(box)), self.dtype) if all(shape) else np.empty(shape, self.dtype)
        return values[tuple(picks)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)


def whole_box(shape: Sequence[int]) -> Box:
    return tuple(slice(0, int(size)) for size in shape)


def box_shape(box: Box) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in box)


def box_start(box: Box) -> np.ndarray:
    return np.array([side.start for side in box])


def within(box: Box, outer: Box) -> Box:
    """Return `box` as an index into an array that holds only `outer`."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(box, outer, strict=True))


def holds(box: Box, voxels: np.ndarray) -> np.ndarray:
    """Which of the (n, axis) `voxels` lie in `box`."""
    offsets = voxels - box_start(box)
    return ((offsets >= 0) & (offsets < box_shape(box))).all(1)


def grown(box: Box, margins: Iterable[int], shape: Sequence[int]) -> Box:
    sides = zip(box, margins, shape, strict=True)
    return tuple(slice(max(side.start - margin, 0), min(side.stop + margin, size)) for side, margin, size in sides)


def scaled_box(box: Box, shape: Sequence[int], other: Sequence[int]) -> Box:
    """Take `box` to a grid of the shape `other` with the same extent. Boxes that touch still do."""
    sides = zip(box, shape, other, strict=True)
    return tuple(slice(side.start * new // old, side.stop * new // old) for side, old, new in sides)


def boxes(shape: Sequence[int], multiple: Sequence[int] = (1, 1)) -> Iterator[Box]:
    """Cover a (z, y, x) `shape` with boxes of whole rows that fit in memory, and start on a `multiple` of z and y."""
    depth, height, width = shape
    rows = min(height, max(1, _BOX_VOXELS // (min(depth, _LEAST_DEPTH) * width * multiple[1])) * multiple[1])
    slices = max(1, _BOX_VOXELS // (rows * width * multiple[0])) * multiple[0]
    for z, y in itertools.product(range(0, depth, slices), range(0, height, rows)):
        yield slice(z, min(z + slices, depth)), slice(y, min(y + rows, height)), slice(0, width)


def values_at(data: Any, voxels: np.ndarray) -> np.ndarray:
    """Return the values of a (z, y, x) array at (n, 3) `voxels`. Only boxes that hold any are read."""
    values = np.empty(len(voxels), data.dtype)
    for box in boxes(data.shape):
        if (inside := holds(box, voxels)).any():
            values[inside] = np.asarray(data[box])[*(voxels[inside] - box_start(box)).T]
    return values


def middle_of(data: Any, size: int | Sequence[int]) -> np.ndarray:
    """Read about `size` voxels from the middle of `data`, or as many as it has."""
    margins = np.maximum(np.subtract(data.shape, size) // 2, 0)
    return np.asarray(data[tuple(map(slice, margins, data.shape - margins))])


def slabs(box: Box, voxels: int) -> Iterator[Box]:
    """Cut `box` along z, into parts of about so many `voxels`."""
    step = max(1, voxels // max(1, math.prod(box_shape(box[1:]))))
    for start in range(box[0].start, box[0].stop, step):
        yield slice(start, min(start + step, box[0].stop)), *box[1:]


def rearranged(data: Any, order: Sequence[int], fixed: dict[int, int] | None = None) -> Any:
    """Return the axes `order` of `data`, with each other axis at its index in `fixed`, or at 0. Nothing is read."""
    at = [(fixed or {}).get(axis, 0) for axis in range(len(data.shape))]
    ranks = np.argsort(np.argsort(order)).tolist()

    def read(box: Box) -> np.ndarray:
        sides = dict(zip(order, box, strict=True))
        return np.asarray(data[tuple(sides.get(axis, index) for axis, index in enumerate(at))]).transpose(ranks)

    if list(order) == list(range(len(at))):
        return data
    shape = [data.shape[axis] for axis in order]
    return read(whole_box(shape)) if isinstance(data, np.ndarray) else LazyArray(shape, data.dtype, read)


def flipped(data: Any, axes: Sequence[int]) -> Any:
    """Return `data` mirrored along `axes`. Nothing is read."""
    if isinstance(data, np.ndarray):
        return np.flip(data, tuple(axes))

    def read(box: Box) -> np.ndarray:
        mirrored = list(box)
        for axis in axes:
            mirrored[axis] = slice(data.shape[axis] - box[axis].stop, data.shape[axis] - box[axis].start)
        return np.flip(data[tuple(mirrored)], tuple(axes))

    return LazyArray(data.shape, data.dtype, read)


def first_frame(data: Any) -> Any:
    """Return the last three axes of `data`."""
    return rearranged(data, range(len(data.shape))[-3:])


def mapped(data: Any, change: Callable[[np.ndarray], np.ndarray], dtype: Any = None) -> LazyArray:
    """`change` must treat each value alone."""
    return LazyArray(data.shape, dtype or data.dtype, lambda box: change(np.asarray(data[box])))


def blank(shape: Sequence[int]) -> LazyArray:
    """Return an empty mask that takes no memory, even when it is sent to another process."""
    return LazyArray(shape, bool, _zeros)


def _zeros(box: Box) -> np.ndarray:
    return np.zeros(box_shape(box), bool)


def placed(part: np.ndarray, box: Box, shape: Sequence[int]) -> LazyArray:
    """Return an array of `shape` that can be read only inside `box`, where it is `part`."""
    return LazyArray(shape, part.dtype, lambda inner: part[within(inner, box)])


def from_parts(shape: Sequence[int], dtype: Any, leading: int, part: Callable[[tuple[int, ...]], Any]) -> LazyArray:
    """`part` returns the array at an index of the first `leading` axes, such as a plane of a file."""

    def read(box: Box) -> np.ndarray:
        values = np.empty(box_shape(box), dtype)
        for index in np.ndindex(values.shape[:leading]):
            values[index] = part(tuple((box_start(box[:leading]) + index).tolist()))[box[leading:]]
        return values

    return LazyArray(shape, dtype, read)


def stacked(frames: Sequence[Any]) -> LazyArray:
    dtype = np.result_type(*{frame.dtype for frame in frames})
    return from_parts((len(frames), *frames[0].shape), dtype, 1, lambda index: frames[index[0]])
