"""Moving between two grids that span the same box."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from napari_rootseg.stacks.volume import Shape

_SLAB_VOXELS = 1 << 21


def resample(image: np.ndarray, shape: Shape) -> np.ndarray:
    """Return a float32 (z, y, x) `image` in `shape`, interpolated where it grows and averaged where it shrinks."""
    tensor = torch.from_numpy(image)
    depth, height, width = shape
    # z is resized while the slices are at their smallest.
    if height * width < image[0].size:
        return _resize_depth(_resize_planes(tensor, (height, width)), depth).numpy()
    return _resize_planes(_resize_depth(tensor, depth), (height, width)).numpy()


def resampled_slabs(image: np.ndarray, shape: Shape) -> Iterator[tuple[slice, np.ndarray]]:
    """Like `resample`, a few slices at a time, for a result that is too large to hold as float32."""
    depth, height, width = shape
    stack = _resize_depth(torch.from_numpy(image).float(), depth)
    step = max(1, _SLAB_VOXELS // (height * width))
    for start in range(0, depth, step):
        yield slice(start, start + step), _resize_planes(stack[start : start + step], (height, width)).numpy()


def interpolate_at(maps: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the values of float32 (map, z, y, x) `maps` at (n, 3) voxel coordinates, as (n, map)."""
    unit = (2 * points + 1) / np.array(maps.shape[1:], np.float32) - 1
    where = torch.from_numpy(unit[:, ::-1].astype(np.float32)).view(1, 1, 1, -1, 3)
    values = functional.grid_sample(torch.from_numpy(maps)[None], where, padding_mode="border", align_corners=False)
    return values.view(len(maps), -1).T.numpy()


def convert_points(points: np.ndarray, source: Shape, target: Shape) -> np.ndarray:
    """Take (n, 3) floating-point voxel coordinates from a grid of shape `source` to one of shape `target`."""
    return (points + 0.5) * np.divide(target, source, dtype=points.dtype) - 0.5


def _resize_planes(planes: Tensor, size: tuple[int, int]) -> Tensor:
    if planes.shape[1:] == size:
        return planes
    shrinks = size[0] < planes.shape[1] or size[1] < planes.shape[2]
    return functional.interpolate(planes[:, None], size, mode="bilinear", antialias=shrinks)[:, 0]


def _resize_depth(stack: Tensor, depth: int) -> Tensor:
    flat = stack.reshape(1, len(stack), -1)
    return _resize_planes(flat, (depth, flat.shape[2])).reshape(depth, *stack.shape[1:])
