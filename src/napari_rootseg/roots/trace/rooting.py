"""From strands and their chosen links to a tracing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csgraph

from napari_rootseg.polylines import angle_between
from napari_rootseg.roots.trace.links import Kind, Link, Nodes
from napari_rootseg.roots.trace.plants import graph_of, groups_of
from napari_rootseg.roots.tracings.tree import LEFT_OUT, TUBE, Tracing, last_reached

_ARM_NODES = 7


def rooted(nodes: Nodes, links: Sequence[Link], shoots: Sequence[int], is_tube: np.ndarray, down: int) -> Tracing:
    """Trees without a shoot are left out, and start from their highest end."""
    count, trees = len(nodes.points), groups_of(nodes, links)
    ends = nodes.ends[np.argsort(nodes.points[nodes.ends, 0] * down, kind="stable")]
    ends = np.setdiff1d(
        ends[np.unique(trees[ends], return_index=True)[1]], np.flatnonzero(np.isin(trees, trees[list(shoots)]))
    )
    order, parents = csgraph.breadth_first_order(graph_of(nodes, links, [*shoots, *ends]), count, directed=False)
    parents = np.where(parents == count, -1, parents)[:-1]
    plants = np.where(is_tube, TUBE, LEFT_OUT)
    plants[list(shoots)] = np.arange(len(shoots))
    continues, bridged = (parents >= 0) & (nodes.strand_of == nodes.strand_of[parents]), np.zeros(count, bool)
    for link in links:
        child = link.first if parents[link.first] == link.second else link.second
        continues[child], bridged[child] = link.kind is Kind.ONWARD, link.gap > 0
    tracing = Tracing(nodes.points, nodes.radii, parents, continues, bridged, plants[last_reached(parents)])
    return _with_one_way_on(tracing.taken(order[1:]), nodes.step)


def without_spurs(tracing: Tracing, min_branch: float) -> Tracing:
    """Remove laterals without laterals that hardly leave their parent, such as the rung between two that touch."""
    joints = tracing.parents[tracing.first_nodes]
    free = np.bincount(tracing.root_of, tracing.lengths * ~tracing.bridged, len(joints)) - tracing.radii[joints]
    is_spur = (joints >= 0) & (free < min_branch / 2) & ~np.isin(np.arange(len(joints)), tracing.parent_roots)
    return tracing.taken(np.flatnonzero(~is_spur[tracing.root_of]))


def _with_one_way_on(tracing: Tracing, step: float) -> Tracing:
    """Let each root go on into exactly one child: the one that is in line, thick and long, and on the same strand.

    Strands alone can't tell, because a gap just below a lateral makes that look like the root's own way on.
    """
    parents, weights = tracing.parents.tolist(), (tracing.lengths * tracing.radii).tolist()
    heights, main_children = [0.0] * len(parents), np.arange(len(parents))
    for node in reversed(range(len(parents))):
        heights[node] += weights[node]
        if parents[node] >= 0 and heights[node] > heights[parents[node]]:
            heights[parents[node]], main_children[parents[node]] = heights[node], node
    above = np.where(tracing.parents < 0, np.arange(len(parents)), tracing.parents)
    ahead, behind = np.arange(len(parents)), above
    for _ in range(_ARM_NODES):
        ahead, behind = main_children[ahead], above[behind]
    turns = angle_between(tracing.starts - tracing.points[behind], tracing.points[ahead] - tracing.starts)
    merits = (
        1.5 * np.log(tracing.radii[ahead]) + 0.5 * np.log(np.add(heights, step**2)) - turns + 0.5 * tracing.continues
    )
    best_first, continues = np.argsort(-merits), np.zeros(len(parents), bool)
    continues[best_first[np.unique(tracing.parents[best_first], return_index=True)[1]]] = True
    return replace(tracing, continues=continues & (tracing.parents >= 0))
