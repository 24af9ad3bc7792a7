"""Choosing the links that make trees, and finding the shoots and the calibration tube among them."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from napari_rootseg.roots.trace.links import Kind, Link, Nodes

_TINY = 1e-3  # The weight along a strand, which no link can undercut.
_TUBE_SIZES = ((0.7, 0.95), (1.2, 0.7))  # Its least radius in mm, if it spans so much of the scan.
_TUBE_SPREAD, _TUBE_MM_PER_BRANCH = 0.25, 25
_SHOOT_ZONE_MM, _NARROWEST_POT_MM = 10, 25


def graph_of(nodes: Nodes, links: Iterable[Link], shoots: Sequence[int] = ()) -> sparse.csr_array:
    """One more node, the last, is joined to all `shoots`, so that no tree holds two."""
    count = len(nodes.points)
    along = np.flatnonzero(np.diff(nodes.strand_of) == 0)
    # Of two links between the same nodes the lighter counts. A sparse array would add them.
    weights = {
        (min(link.first, link.second), max(link.first, link.second)): link.weight
        for link in sorted(links, key=lambda link: -link.weight)
    }
    weights |= {(shoot, count): _TINY / 2 for shoot in shoots}
    firsts, seconds = np.reshape(list(weights), (-1, 2)).astype(int).T
    values = np.r_[np.full(len(along), _TINY), list(weights.values())]
    return sparse.csr_array((values, (np.r_[along, firsts], np.r_[along + 1, seconds])), (count + 1, count + 1))


def groups_of(nodes: Nodes, links: Iterable[Link]) -> np.ndarray:
    """Number the nodes that `links` join alike."""
    return csgraph.connected_components(graph_of(nodes, links), directed=False)[1][:-1]


def chosen_links(nodes: Nodes, links: Sequence[Link], shoots: Sequence[int] = ()) -> list[Link]:
    """Return those of a minimum spanning forest. A loop of touching roots opens at its least likely link."""
    forest = csgraph.minimum_spanning_tree(graph_of(nodes, links, shoots)).tocoo()
    kept = set(map(frozenset, np.column_stack([forest.row, forest.col]).tolist()))
    best = {frozenset((link.first, link.second)): link for link in sorted(links, key=lambda link: -link.weight)}
    return [link for pair, link in best.items() if pair in kept]


def tube_nodes(nodes: Nodes, links: Sequence[Link], extent: np.ndarray) -> np.ndarray:
    """A tube is thick and fairly even, runs through most of the scan, has no laterals, and stands beside the plant."""
    lines = groups_of(nodes, (link for link in links if link.kind is Kind.ONWARD))
    joints = [
        link.second for link in links if link.kind is Kind.BRANCH and nodes.lengths[nodes.strand_of[link.first]] > 3
    ]
    branch_counts = np.bincount(lines[joints], minlength=lines.max() + 1)
    is_tube = np.zeros(len(lines), bool)
    for line in np.flatnonzero(np.bincount(lines) * nodes.step >= extent[0] / 2):
        points, radii = nodes.points[lines == line], nodes.radii[lines == line]
        low, radius, high = np.percentile(radii, [10, 50, 90])
        span, off_centre = np.ptp(points[:, 0]), np.linalg.norm(2 * points[:, 1:].mean(0) / extent[1:] - 1)
        is_tube[lines == line] = (
            any(radius >= least and span >= share * extent[0] for least, share in _TUBE_SIZES)
            and high - low <= 2 * _TUBE_SPREAD * radius
            and branch_counts[line] <= span / _TUBE_MM_PER_BRANCH
            and (
                branch_counts.sum() >= branch_counts[line] + 2
                or (off_centre > 0.5 and extent[1:].min() > _NARROWEST_POT_MM)
            )
        )
    return is_tube


def downward(nodes: Nodes, links: Sequence[Link], tree: np.ndarray) -> int:
    """Return 1 if the shoot of the `tree` is at the first slice, or else -1. Roots thin out and point away from it."""
    heights, radii = nodes.points[tree, 0], nodes.radii[tree]
    first, last = (
        np.percentile(radii[np.abs(heights - end) <= 0.3 * np.ptp(heights)], 95)
        for end in (heights.min(), heights.max())
    )
    bases = [link.first for link in links if link.kind is Kind.BRANCH and tree[link.first]]
    ends = nodes.ends.reshape(-1, 2)[nodes.strand_of[bases]]
    falls = nodes.points[ends.sum(1) - np.array(bases, int), 0] - nodes.points[bases, 0]
    slope = falls.sum() / (nodes.lengths[nodes.strand_of[bases]].sum() + _SHOOT_ZONE_MM)
    return 1 if np.log(first / last) + 0.5 * slope > -0.05 else -1


def find_shoots(nodes: Nodes, trees: np.ndarray, main: int, down: int, free_ends: np.ndarray) -> list[int]:
    """Return the shoot of the `main` tree, then those of other plants. `trees` is -1 for nodes that are no root."""
    depths, sizes = nodes.points[:, 0] * down, np.bincount(trees[trees >= 0])
    first = _shoot(nodes, np.flatnonzero(trees == main), depths)
    shoots, radius = [first], _radius_near(nodes, first)
    others = [
        _shoot(nodes, np.flatnonzero(trees == tree), depths)
        for tree in np.flatnonzero(sizes >= 0.15 * sizes[main])
        if tree != main
    ]
    shoots += [
        node
        for node in others
        if depths[node] < depths[first] + _SHOOT_ZONE_MM and _radius_near(nodes, node) > 0.5 * radius
    ]
    # A plant that touches another still has a thick end of its own that points up.
    for end in free_ends[nodes.directions[free_ends, 0] * down < -0.8].tolist():
        node, strand = int(nodes.ends[end]), end // 2
        if (
            trees[node] in trees[shoots]
            and abs(depths[node] - depths[first]) < _SHOOT_ZONE_MM / 3
            and nodes.end_radii[end] > 0.7 * radius
            and nodes.lengths[strand] > 0.5 * nodes.lengths[nodes.strand_of[first]]
            and strand not in nodes.strand_of[shoots]
        ):
            shoots.append(node)
    return shoots


def _shoot(nodes: Nodes, tree: np.ndarray, depths: np.ndarray) -> int:
    """Return the upper end of the stretch that is thickest near the top of the `tree`."""
    below = (depths[tree] - depths[tree].min()) / max(_SHOOT_ZONE_MM, 0.3 * np.ptp(depths[tree]))
    best = int(tree[(nodes.radii[tree] / nodes.radii[tree].max() - below).argmax()])
    ends = first, last = nodes.ends[2 * nodes.strand_of[best] :][:2].tolist()
    # The strand may run on into a lateral at the top.
    thin = first + np.flatnonzero(nodes.radii[first : last + 1] < 0.8 * nodes.radii[best])
    first, last = thin[thin < best].max(initial=first - 1) + 1, thin[thin > best].min(initial=last + 1) - 1
    top, slack = int(first + depths[first : last + 1].argmin()), 2 * nodes.radii[best] + 2 * nodes.step
    near = [end for end in ends if first - slack / nodes.step <= end <= last + slack / nodes.step]
    near = [end for end in near if depths[end] - depths[top] <= slack]
    return max(near, key=lambda end: nodes.radii[end] - depths[end], default=top)


def _radius_near(nodes: Nodes, node: int) -> float:
    around = slice(max(0, node - 10), node + 10)
    return float(np.median(nodes.radii[around][nodes.strand_of[around] == nodes.strand_of[node]]))
