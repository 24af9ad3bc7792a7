"""Cells that are packed at random, as in a callus or an embryo."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial import KDTree

from napari_rootseg.io.volume import Shape
from napari_rootseg.nuclei.simulation.tissue import Tissue

Coords = list[np.ndarray]
"""The z, y and x of some points, which broadcast against each other."""


class Section(NamedTuple):
    """For each voxel: the number of its cell, or -1 outside the tissue, and how much wall it holds."""

    owners: np.ndarray
    walls: np.ndarray


class PackedCells:
    """They fill a box of the size `extent`, a ball in it, or one layer."""

    def __init__(self, rng: Generator, tissue: Tissue, extent: np.ndarray) -> None:
        self._middle = extent / 2
        self._reach = extent / 2 * (rng.uniform(0.5, 1.1, 3) if tissue.outline == "cluster" else np.inf)
        self._flat_walls = rng.uniform(0.1, 0.7)  # Those that face the objective are dimmer.
        arrange = lattice if tissue.in_rows else scatter
        if tissue.outline == "sheet":
            self._reach[0] = 0.6 + tissue.z_stretch / 2
            centres = arrange(rng, extent * (0, 1, 1), tissue.gap / np.cbrt(tissue.z_stretch))
            centres[:, 0] = self._middle[0] + centres[:, 0] * rng.random() * tissue.z_stretch
        else:
            centres = arrange(rng, extent, tissue.gap, tissue.z_stretch)
        self.centres = centres[self.holds(list(centres.T), -0.5 * bool(tissue.walls))]

    def holds(self, coords: Coords, margin: float = 0) -> np.ndarray:
        axes = zip(coords, self._middle, self._reach + margin, strict=True)
        return np.asarray(sum(((coord - middle) / reach) ** 2 for coord, middle, reach in axes)) < 1

    def section(self, rng: Generator, shape: Shape, voxel: np.ndarray, shift: np.ndarray) -> Section:
        """Walls lie halfway between cells."""
        seeds = np.full(shape, -1)
        walls = np.zeros(shape, np.float32)
        nearest = np.clip(((self.centres + shift) / voxel).round(), 0, np.subtract(shape, 1)).astype(int)
        seeds[*nearest.T] = np.arange(len(nearest))
        if not len(nearest):
            return Section(seeds, walls)
        owners = seeds[*ndimage.distance_transform_edt(seeds < 0, voxel, return_distances=False, return_indices=True)]
        owners[~self.holds(voxel_coords(shape, voxel, shift))] = -1
        for axis, strength in enumerate((self._flat_walls, 1, 1)):
            changes = np.diff(owners, axis=axis, append=owners.take([-1], axis)) != 0
            if axis:
                changes |= np.diff(owners, axis=axis, prepend=owners.take([0], axis)) != 0
            np.maximum(walls, np.float32(strength) * changes, out=walls)
        return Section(owners, walls)


def voxel_coords(shape: Shape, voxel: np.ndarray, shift: np.ndarray) -> Coords:
    """Return where in a specimen that has drifted by `shift` each voxel lies."""
    axes = zip(np.ogrid[tuple(map(slice, shape))], voxel, shift, strict=True)
    return [(index * step - moved).astype(np.float32) for index, step, moved in axes]


def lattice(rng: Generator, extent: np.ndarray, gap: float, z_stretch: float = 1) -> np.ndarray:
    """Like `scatter`, for points in rows, each a little out of its place."""
    steps = 1.08 * gap * np.array([z_stretch, 1, 1]) / np.cbrt(z_stretch)
    indices = np.indices(np.where(extent > 0, extent / steps + 2, 1).astype(int)).reshape(3, -1).T
    staggered = indices + rng.choice([0, 0.5]) * (np.roll(indices, 1, axis=1) % 2) * (0, 1, 1)
    return (staggered - rng.random(3) * (extent > 0) + rng.normal(0, rng.uniform(0.02, 0.13), indices.shape)) * steps


def scatter(rng: Generator, extent: np.ndarray, gap: float, z_stretch: float = 1) -> np.ndarray:
    """Scatter points at least `gap` apart through a box, and a little beyond it."""
    stretch = np.array([z_stretch, 1, 1]) / np.cbrt(z_stretch)
    high = extent / stretch + 0.3
    points = rng.uniform(-0.3, high, (int(8 * np.prod(high + 0.3) / gap**3) + 1, 3))
    tree = KDTree(points)
    free = np.ones(len(points), bool)
    kept = []
    for index, point in enumerate(points):
        if free[index]:
            kept.append(point)
            free[tree.query_ball_point(point, gap)] = False
    return np.array(kept) * stretch
