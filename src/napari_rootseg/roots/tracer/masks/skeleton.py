"""A tree of voxels through the middle of each piece of the mask."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from napari_rootseg.roots.tracer.masks.voxels import Voxels

_CENTRING = 3  # A step costs its length over its depth to this power.
_CELL_RADII = 2.5


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Nodes come after their parents. `pieces` gives the piece of the mask for each node, and for each voxel."""

    points: np.ndarray
    depths: np.ndarray
    parents: np.ndarray
    pieces: np.ndarray
    voxel_pieces: np.ndarray


def skeletonise(voxels: Voxels, min_branch: float) -> Skeleton:
    """Follow the most central way from each far end back to the piece's thickest voxel, the farthest end first."""
    edges = voxels.edges
    depths = voxels.depths
    points = voxels.points
    graph = edges.tocsr()
    pieces = csgraph.connected_components(graph, directed=False)[1]
    by_depth = np.argsort(-depths, kind="stable")
    sources = by_depth[np.unique(pieces[by_depth], return_index=True)[1]]
    far = csgraph.dijkstra(graph, False, sources, min_only=True)
    tolls = depths**-_CENTRING / voxels.weights
    costs = edges.data * (tolls[edges.row] + tolls[edges.col])
    central = sparse.csr_array((costs, (edges.row, edges.col)), edges.shape)
    towards = csgraph.dijkstra(central, False, sources, return_predecessors=True, min_only=True)[1].tolist()
    is_end = np.ones(len(far), bool)
    is_end[np.where(far[edges.row] < far[edges.col], edges.row, edges.col)] = False
    ends = np.flatnonzero(is_end)

    parents = dict.fromkeys(sources.tolist(), -1)
    child_counts = dict.fromkeys(parents, 0)
    traced = _Traced(points, depths, pieces, depths.max() + min_branch + voxels.step)
    traced.add(sources.tolist())
    for end in itertools.chain(ends[np.argsort(-far[ends], kind="stable")].tolist(), traced.missed(far, min_branch)):
        path = [end]
        while path[-1] not in parents:
            path.append(towards[path[-1]])
        *path, joint = path
        if not path:
            continue
        # The thickest voxel needs two ways out, however short, to reach both ends of its root.
        is_way_out = child_counts.get(joint, 2) < 2 and traced.nearest(end) == joint
        if is_way_out or traced.clearance(end) >= min_branch:
            parents.update(zip(path[::-1], [joint, *path[:0:-1]], strict=True))
            child_counts[joint] = child_counts.get(joint, 2) + 1
            traced.add(path)
    nodes = np.array(list(parents))
    index = np.full(len(far) + 1, -1)
    index[nodes] = np.arange(len(nodes))
    return Skeleton(points[nodes], depths[nodes], index[list(parents.values())], pieces[nodes], pieces)


class _Traced:
    """The skeleton so far, in cells, so that a look around an end costs the same however much there is."""

    def __init__(self, points: np.ndarray, depths: np.ndarray, pieces: np.ndarray, reach: float) -> None:
        self._points = points
        self._depths = depths
        # Each piece has its own cells, or a speck beside a tip would make the whole root count as traced.
        self._keys = np.column_stack([pieces, points // (reach * _CELL_RADII / 2)]).astype(int)
        self._cells: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)

    def add(self, voxels: list[int]) -> None:
        for voxel, cell in zip(voxels, self._keys[voxels].tolist(), strict=True):
            self._cells[tuple(cell)].append(voxel)

    def missed(self, far: np.ndarray, min_branch: float) -> Iterator[int]:
        """Yield the voxels that lie clear of all that is traced by then, the farthest first.

        The second arm of a loop has no end of its own, because it runs into the first.
        """
        traced = list(itertools.chain.from_iterable(self._cells.values()))
        distances, nearest = KDTree(self._points[traced]).query(self._points)
        clear = np.flatnonzero(distances - self._depths[traced][nearest] >= min_branch + self._depths[traced][nearest])
        yield from clear[np.argsort(-far[clear], kind="stable")].tolist()

    def clearance(self, voxel: int) -> float:
        """How far `voxel` lies outside the roots that are traced."""
        near, distances = self._around(voxel)
        return float((distances - self._depths[near]).min(initial=np.inf))

    def nearest(self, voxel: int) -> int | None:
        near, distances = self._around(voxel)
        return near[int(distances.argmin())] if near else None

    def _around(self, voxel: int) -> tuple[list[int], np.ndarray]:
        piece, *cells = self._keys[voxel].tolist()
        sides = ([piece], *(range(cell - 1, cell + 2) for cell in cells))
        near = [other for cell in itertools.product(*sides) for other in self._cells.get(cell, ())]
        return near, np.linalg.norm(self._points[near] - self._points[voxel], axis=1)
