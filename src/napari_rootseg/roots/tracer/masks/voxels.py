"""A mask's voxels as a graph. Nothing here takes time or memory for the empty rest of the grid."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree


@dataclass(frozen=True, eq=False)
class Voxels:
    """`edges` holds the distance between each two neighbours once. `depths` are distances from the surface.

    `weights` says how much of each voxel is root.
    """

    points: np.ndarray
    spacing: np.ndarray
    edges: sparse.coo_array
    depths: np.ndarray
    weights: np.ndarray

    @classmethod
    def at(cls, indices: np.ndarray, shape: tuple[int, ...], spacing: np.ndarray, weights: np.ndarray) -> "Voxels":
        """`indices` are (n, 3), in the order of the array."""
        edges = neighbour_edges(indices, shape, spacing)
        padded = np.add(shape, 2)
        outside = []
        flat = np.ravel_multi_index(tuple(indices.T + 1), padded)
        ways = flat[edges.col] - flat[edges.row]
        for stride in (padded[1] * padded[2], padded[2], 1):
            for nodes, step in ((edges.row, stride), (edges.col, -stride)):
                outside.append(np.delete(flat, nodes[ways == stride]) + step)
        # Beyond the border counts as soil too, which keeps a path off the cut face of a root.
        soil = np.column_stack(np.unravel_index(np.unique(np.concatenate(outside)), padded)) - 1
        points = indices * spacing
        depths = KDTree(soil * spacing, 32, balanced_tree=False).query(points, workers=-1)[0]
        return cls(points, spacing, edges, depths, weights)

    @property
    def step(self) -> float:
        """The longest side of a voxel, which sets the scale of all smoothing."""
        return float(self.spacing.max())


def neighbour_edges(indices: np.ndarray, shape: tuple[int, ...], spacing: np.ndarray) -> sparse.coo_array:
    """Return the distance from each of the sorted (n, 3) `indices` to each later one that touches it."""
    padded = np.add(shape, 2)
    strides = np.array([padded[1] * padded[2], padded[2], 1])
    flat = (indices + 1) @ strides
    firsts = []
    seconds = []
    lengths = []
    for step in np.array(list(itertools.product((-1, 0, 1), repeat=3))[14:]):
        at = np.searchsorted(flat, flat + step @ strides).clip(max=len(flat) - 1)
        has_next = flat[at] == flat + step @ strides
        firsts.append(np.flatnonzero(has_next).astype(np.int32))
        seconds.append(at[has_next].astype(np.int32))
        lengths.append(np.full(len(firsts[-1]), np.linalg.norm(step * spacing)))
    return sparse.coo_array(
        (np.concatenate(lengths), (np.concatenate(firsts), np.concatenate(seconds))), (len(flat),) * 2
    )


def piece_boxes(indices: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the piece of each of the sorted `indices`, and where each piece starts and stops along each axis."""
    count, pieces = csgraph.connected_components(neighbour_edges(indices, shape, np.ones(3)), directed=False)
    starts = np.full((3, count), max(shape))
    stops = np.zeros((3, count), int)
    for axis in range(3):
        np.minimum.at(starts[axis], pieces, indices[:, axis])
        np.maximum.at(stops[axis], pieces, indices[:, axis] + 1)
    return pieces, starts.T, stops.T
