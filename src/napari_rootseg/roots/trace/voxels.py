"""A mask's voxels as a graph. Nothing here takes time or memory for the empty rest of the grid."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree


@dataclass(frozen=True, eq=False)
class Voxels:
    """`edges` holds the distance between each two neighbours once. `depths` are distances from the surface."""

    points: np.ndarray
    spacing: np.ndarray
    edges: sparse.coo_array
    depths: np.ndarray

    @classmethod
    def at(cls, indices: np.ndarray, shape: tuple[int, ...], spacing: np.ndarray) -> "Voxels":
        """`indices` are (n, 3), in the order of the array."""
        padded = np.add(shape, 2)
        strides = np.array([padded[1] * padded[2], padded[2], 1])
        flat = (indices + 1) @ strides
        firsts, seconds, lengths, outside = [], [], [], []
        for step in np.array(list(itertools.product((-1, 0, 1), repeat=3))[14:]):
            at = np.searchsorted(flat, flat + step @ strides).clip(max=len(flat) - 1)
            has_next = flat[at] == flat + step @ strides
            firsts.append(np.flatnonzero(has_next).astype(np.int32))
            seconds.append(at[has_next].astype(np.int32))
            lengths.append(np.full(len(firsts[-1]), np.linalg.norm(step * spacing)))
            if np.abs(step).sum() == 1:
                has_last = np.bincount(seconds[-1], minlength=len(flat)) > 0
                outside += [flat[~has_next] + step @ strides, flat[~has_last] - step @ strides]
        edges = sparse.coo_array(
            (np.concatenate(lengths), (np.concatenate(firsts), np.concatenate(seconds))), (len(flat),) * 2
        )
        # Beyond the border counts as soil too, which keeps a path off the cut face of a root.
        soil = np.column_stack(np.unravel_index(np.unique(np.concatenate(outside)), padded)) - 1
        points = indices * spacing
        depths = KDTree(soil * spacing, 32, balanced_tree=False).query(points, workers=-1)[0]
        return cls(points, spacing, edges, depths)

    @property
    def step(self) -> float:
        """The longest side of a voxel, which sets the scale of all smoothing."""
        return float(self.spacing.max())
