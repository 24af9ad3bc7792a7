"""The cheapest paths through the evidence, as a forest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from napari_rootseg.roots.tracer.evidence import Evidence
from napari_rootseg.roots.tracer.links import LOOSE_COST, Links

_FREE = 1e-9  # scipy takes a weight of 0 for no link.


@dataclass(frozen=True, eq=False)
class Forest:
    """Points of evidence in breadth-first order: `nodes` are their indices, and `parents` are places in that order.

    `links` holds the link that leads to each from its parent. At a base, both are -1.
    """

    nodes: np.ndarray
    parents: np.ndarray
    links: np.ndarray

    @cached_property
    def generations(self) -> list[slice]:
        """The bases, then their children, and so on. The children of one parent stand together."""
        stops = [int(np.searchsorted(self.parents, 0))]
        while stops[-1] < len(self.parents):
            stops.append(int(np.searchsorted(self.parents, stops[-1])))
        return list(map(slice, [0, *stops], stops))

    def where(self, kept: np.ndarray) -> "Forest":
        """The parent of a node that is `kept` must be too."""
        coords = np.r_[np.cumsum(kept) - 1, -1]
        return Forest(self.nodes[kept], coords[self.parents[kept]], self.links[kept])


class Paths:
    """Joins each likely point to its neighbours by the cheapest path, and hangs every other point on the nearest.

    Where paths form a loop, as touching roots do, it opens at its dearest path, so both arms stay.
    """

    def __init__(self, evidence: Evidence, links: Links) -> None:
        self._count = len(evidence.points)
        self._links = links
        first = links.first
        second = links.second
        likely = np.flatnonzero(evidence.log_odds > 0)
        graph = sparse.csr_array((links.costs, (first, second)), (self._count,) * 2)
        costs, towards, nearest = csgraph.dijkstra(graph, False, likely, True, min_only=True)
        is_on_path = (towards[first] == second) | (towards[second] == first)
        whole_costs = costs[first] + links.costs + costs[second]
        is_between = (nearest[first] != nearest[second]) & (whole_costs < LOOSE_COST)
        self._usable = np.flatnonzero(is_on_path | is_between)
        # A thick root is not fed through a thin one, so a loop rather opens where it is thin.
        thinnest = evidence.radii[np.maximum(nearest, 0)][[first, second]].min(0)
        self._weights = np.where(is_on_path, 2 * _FREE, whole_costs / thinnest)[self._usable]

    def forest(self, bases: Sequence[int] | np.ndarray, apart: Sequence[int] = ()) -> Forest:
        """Each tree grows from the first of `bases` that it holds. No tree holds two points of `apart`."""
        count = self._count
        links = self._links.where(self._usable)
        # One more point, the last, is joined to all that stay apart.
        first = np.r_[links.first, apart].astype(int)
        second = np.r_[links.second, [count] * len(apart)].astype(int)
        weights = np.r_[self._weights, [_FREE] * len(apart)]
        spanning = csgraph.minimum_spanning_tree(sparse.csr_array((weights, (first, second)), (count + 1,) * 2))
        spanning = spanning[:count, :count].tocoo()
        trees = csgraph.connected_components(spanning, directed=False)[1]
        bases = np.asarray(bases, int)
        bases = bases[np.sort(np.unique(trees[bases], return_index=True)[1])]
        first = np.r_[spanning.row, np.full(len(bases), count)]
        second = np.r_[spanning.col, bases]
        joined = sparse.csr_array((np.ones(len(first)), (first, second)), (count + 1,) * 2)
        order, before = csgraph.breadth_first_order(joined, count, directed=False)
        nodes = order[1:]
        coords = np.full(count + 1, -1)
        coords[nodes] = np.arange(len(nodes))
        leading = np.full(count, -1)
        for child, parent in ((links.first, links.second), (links.second, links.first)):
            is_taken = before[child] == parent
            leading[child[is_taken]] = self._usable[is_taken]
        return Forest(nodes, coords[before[nodes]], leading[nodes])
