"""Drawing roots into the voxels of a scan."""

import math
from collections.abc import Iterable

import numpy as np

from napari_rootseg.roots.growth import Root
from napari_rootseg.stacks.volume import Shape, Triple
from napari_rootseg.textures import offsets_near


def draw_roots(roots: Iterable[Root], shape: Shape, spacing: Triple) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the share of each scan voxel that is root, and the true mask and centreline at twice the resolution.

    The mask holds the voxels that are at least half root, plus the centreline, which keeps thin roots connected.
    """
    step = np.array(spacing) / 2
    fill = np.zeros([2 * size for size in shape], np.float32)
    centreline = np.zeros(fill.shape, bool)
    for root in roots:
        points = root.points / step + 0.5
        reach = root.radii[1:, None] / step + 1
        lows, highs = np.minimum(points[:-1], points[1:]) - reach, np.maximum(points[:-1], points[1:]) + reach
        for node in np.flatnonzero(((highs > 0) & (lows < np.array(fill.shape) - 1)).all(1)):
            start, end = points[node : node + 2]
            _draw_capsule(fill, start, end, float(root.radii[node : node + 2].mean()), step)
            voxels = np.linspace(start, end, math.ceil(2 * np.abs(end - start).max()) + 1).round().astype(int)
            centreline[tuple(voxels[((voxels >= 0) & (voxels < fill.shape)).all(1)].T)] = True
    share = fill[::2] + fill[1::2]
    share = share[:, ::2] + share[:, 1::2]
    return (share[..., ::2] + share[..., 1::2]) / 8, (fill >= 0.5) | centreline, centreline


def _draw_capsule(fill: np.ndarray, start: np.ndarray, end: np.ndarray, radius: float, step: np.ndarray) -> None:
    """Raise `fill` to the share of each voxel within `radius` mm of a segment, whose ends are given in voxels."""
    box, offsets = offsets_near((start + end) / 2, np.abs(end - start) / 2 + radius / step + 1, fill.shape)
    step_z, step_y, step_x = step.tolist()
    # A thick slice is sampled at several depths, so that each sample is about a cube.
    samples = math.ceil(step_z / step_x)
    depths = ((np.arange(samples, dtype=np.float32) + 0.5) / samples - 0.5).reshape(-1, 1, 1, 1)
    z, y, x = (offsets[0] + depths) * step_z, offsets[1] * step_y, offsets[2] * step_x
    dz, dy, dx = ((end - start) * step).tolist()
    along = np.clip((z * dz + y * dy + x * dx) / (dz**2 + dy**2 + dx**2 + 1e-9), -0.5, 0.5)
    distance = np.sqrt((z - along * dz) ** 2 + (y - along * dy) ** 2 + (x - along * dx) ** 2)
    np.maximum(fill[box], np.clip(0.5 + (radius - distance) / step_x, 0, 1).mean(0), out=fill[box])
