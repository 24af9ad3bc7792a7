"""Drawing roots into the voxels of a scan."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from napari_rootseg.io.volume import Shape, Triple
from napari_rootseg.polylines import Root
from napari_rootseg.random_fields import offsets_near


class Drawing(NamedTuple):
    """`fraction` and `sampled` have the scan's resolution, `mask` and `centreline` twice that.

    Attributes
    ----------
    share
        How much of each voxel is root.
    sampled
        The same, in a thin sheet through the middle of each slice. A root between two sheets is lost.
    mask
        The voxels that are at least half root, plus the centreline, which keeps thin roots connected.
    """

    fraction: np.ndarray
    sampled: np.ndarray
    mask: np.ndarray
    centreline: np.ndarray

    def seen(self, aliasing: float) -> np.ndarray:
        """What a scanner sees whose slices touch (0) or are thin sheets with gaps between them (1)."""
        return self.fraction + np.float32(aliasing) * (self.sampled - self.fraction)


def draw_roots(roots: Iterable[Root], shape: Shape, spacing: Triple) -> Drawing:
    step = np.array(spacing) / 2
    fill = np.zeros([2 * size for size in shape], np.float32)
    sheets = np.zeros_like(fill)
    centreline = np.zeros(fill.shape, bool)
    for root in roots:
        points = root.points / step + 0.5
        reach = root.radii[1:, None] / step + 1
        lows = np.minimum(points[:-1], points[1:]) - reach
        highs = np.maximum(points[:-1], points[1:]) + reach
        for node in np.flatnonzero(((highs > 0) & (lows < np.array(fill.shape) - 1)).all(1)):
            start, end = points[node : node + 2]
            _draw_capsule(fill, sheets, start, end, float(root.radii[node : node + 2].mean()), step)
            voxels = np.linspace(start, end, math.ceil(2 * np.abs(end - start).max()) + 1).round().astype(int)
            centreline[tuple(voxels[((voxels >= 0) & (voxels < fill.shape)).all(1)].T)] = True
    return Drawing(_coarse(fill[::2] + fill[1::2]) / 2, _coarse(sheets[1::2]), (fill >= 0.5) | centreline, centreline)


def _coarse(planes: np.ndarray) -> np.ndarray:
    planes = planes[:, ::2] + planes[:, 1::2]
    return (planes[..., ::2] + planes[..., 1::2]) / 4


def _draw_capsule(
    fill: np.ndarray, sheets: np.ndarray, start: np.ndarray, end: np.ndarray, radius: float, step: np.ndarray
) -> None:
    """Raise `fill` to the share of each voxel within `radius` mm of a segment, whose ends are given in voxels.

    `sheets` is raised likewise for the first sample of each voxel alone.
    """
    box, offsets = offsets_near((start + end) / 2, np.abs(end - start) / 2 + radius / step + 1, fill.shape)
    step_z, step_y, step_x = step.tolist()
    # A thick slice is sampled at several depths, so that each sample is about a cube.
    samples = math.ceil(step_z / step_x)
    depths = ((np.arange(samples, dtype=np.float32) + 0.5) / samples - 0.5).reshape(-1, 1, 1, 1)
    z = (offsets[0] + depths) * step_z
    y = offsets[1] * step_y
    x = offsets[2] * step_x
    dz, dy, dx = ((end - start) * step).tolist()
    along = np.clip((z * dz + y * dy + x * dx) / (dz**2 + dy**2 + dx**2 + 1e-9), -0.5, 0.5)
    distance = np.sqrt((z - along * dz) ** 2 + (y - along * dy) ** 2 + (x - along * dx) ** 2)
    inside = np.clip(0.5 + (radius - distance) / step_x, 0, 1)
    np.maximum(fill[box], inside.mean(0), out=fill[box])
    np.maximum(sheets[box], inside[0], out=sheets[box])
