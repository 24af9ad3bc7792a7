"""The ways in which strands might join, each with a weight that grows as it gets less likely."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.polylines import angle_between, unit
from napari_rootseg.roots.trace.strands import Strand

Support = Callable[[np.ndarray, np.ndarray], float]
"""How much the probability map speaks for root between two points, from 0 to 1."""

_END_STEPS = 4  # An end's direction is taken over so many nodes, plus two radii.
_MOST_COST = 2.0
_MUCH_THICKER = 1.6
_THICKNESS_WEIGHT = 3


class Kind(Enum):
    """Each has the least weight of its kind."""

    ONWARD = 0.0  # Two ends that face each other.
    BRANCH = 3.0  # An end on the side of its host.
    REACH = 4.0  # A free end across a gap to the side of another strand.
    NEAR = 5.5  # Two strands in line across a gap, where each runs on into a lateral and so has no end.


@dataclass(frozen=True)
class Link:
    """`radius` is that of its thinner side, and `gap` the length that it bridges."""

    kind: Kind
    first: int
    second: int
    cost: float
    radius: float
    gap: float = 0

    @property
    def weight(self) -> float:
        """A thick root is not fed through a thin one, so a loop rather opens where it is thin. It is above 0."""
        base = max(self.kind.value, Kind.BRANCH.value * bool(self.gap))
        return 100 + base + self.cost - _THICKNESS_WEIGHT * math.log(self.radius)


class Nodes:
    """The nodes of all strands in one list. Ends are numbered 2 * strand, and one more for the last."""

    def __init__(self, strands: list[Strand], step: float) -> None:
        self.strands, self.step = strands, step
        self.points, self.radii = (
            np.vstack([each.points for each in strands]),
            np.concatenate([each.radii for each in strands]),
        )
        counts = np.array([len(each.points) for each in strands])
        self.strand_of, self.firsts = np.repeat(np.arange(len(strands)), counts), counts.cumsum() - counts
        self.lengths = np.array([each.length for each in strands])
        pieces = np.unique([each.piece for each in strands], return_inverse=True)[1]
        self.piece_lengths = np.bincount(pieces, self.lengths)[pieces]
        self.pieces = pieces
        self.ends = np.column_stack([self.firsts, self.firsts + counts - 1]).ravel()
        reach = np.minimum(_END_STEPS + (2 * self.radii[self.ends] / step).astype(int), np.repeat(counts, 2) - 1)
        inner = self.ends + reach * np.tile([1, -1], len(strands))
        self.directions, self.end_radii = unit(self.points[self.ends] - self.points[inner]), self.radii[inner]


def branch_links(nodes: Nodes) -> dict[int, Link]:
    """Return the link of each end that has a host. A root more likely comes from a thicker one."""
    indices, links, trees = {strand: index for index, strand in enumerate(nodes.strands)}, {}, {}
    for end, host in enumerate(host for strand in nodes.strands for host in strand.hosts):
        if host is None or host not in indices:
            continue
        if host not in trees:
            trees[host] = KDTree(host.points)
        start = nodes.points[nodes.ends[end]]
        # The joint is where the lateral points to, not merely the nearest node.
        aim = start + nodes.directions[end] * trees[host].query(start)[0]
        joint = int(nodes.firsts[indices[host]] + trees[host].query(aim)[1])
        is_rung = all(nodes.strands[end // 2].hosts) and nodes.lengths[end // 2] < 4 * (
            nodes.end_radii[end] + nodes.step
        )
        cost = (
            min(nodes.end_radii[end] / nodes.radii[joint], 3)
            + 0.3 * np.exp(-nodes.lengths[indices[host]] / 20)
            + 3 * is_rung
        )
        links[end] = Link(Kind.BRANCH, int(nodes.ends[end]), joint, cost, min(nodes.end_radii[end], nodes.radii[joint]))
    return links


def onward_links(
    nodes: Nodes, branches: dict[int, Link], max_gap: float, support: Support
) -> dict[tuple[int, int], Link]:
    """Pair ends that face each other, the best first. An end on a host may pair across it, as roots that cross do."""
    places, radii = nodes.points[nodes.ends], nodes.end_radii
    slack = 2 * nodes.step
    first, second = KDTree(places).query_pairs(max_gap + 2 * slack, output_type="ndarray").T
    ways = places[second] - places[first]
    distances = np.linalg.norm(ways, axis=1)
    width = radii[first] + radii[second] + nodes.step
    # Over a short way, a sidestep of a root's width means nothing.
    bends = (angle_between(nodes.directions[first], ways) + angle_between(nodes.directions[second], -ways)) / 2
    turn = angle_between(nodes.directions[first], -nodes.directions[second])
    costs = (
        bends * distances / (distances + width) * 2 + turn * 0.7 + 0.5 * np.abs(np.log(radii[first] / radii[second]))
    )
    costs += 0.5 * distances / max(max_gap, slack)
    is_hosted = np.zeros(len(places), bool)
    is_thinner = is_hosted.copy()
    for end, link in branches.items():
        is_hosted[end], is_thinner[end] = True, nodes.radii[link.second] > _MUCH_THICKER * radii[end]
    is_same_piece = nodes.pieces[first // 2] == nodes.pieces[second // 2]
    shortest = np.minimum(nodes.piece_lengths[first // 2], nodes.piece_lengths[second // 2])
    possible = (first // 2 != second // 2) & ~(is_thinner[first] & is_thinner[second]) & (distances <= 2 * shortest)
    possible &= distances <= np.where(
        is_same_piece, np.maximum(max_gap, 2 * width), max_gap + nodes.step * (max_gap > 0)
    )
    costs += 0.5 * (is_hosted[first] != is_hosted[second])
    candidates = np.flatnonzero(possible & (costs < _MOST_COST + 1))
    costs[candidates] -= [support(places[first[each]], places[second[each]]) for each in candidates]
    links = {}
    taken: set[int] = set()
    for each in candidates[np.argsort(costs[candidates], kind="stable")].tolist():
        pair = int(first[each]), int(second[each])
        if costs[each] < _MOST_COST and taken.isdisjoint(pair):
            taken.update(pair)
            gap = distances[each] * (not is_same_piece[each] or distances[each] > 2 * width[each])
            one, other = nodes.ends[list(pair)].tolist()
            links[pair] = Link(Kind.ONWARD, one, other, costs[each], radii[list(pair)].min(), gap)
    return links


def reach_links(nodes: Nodes, free_ends: list[int], max_gap: float, support: Support) -> list[Link]:
    """Link each free end to the best node ahead of it in another piece, as a lateral whose base is too faint."""
    tree, links = KDTree(nodes.points), []
    for end in free_ends if max_gap else ():
        start = nodes.points[nodes.ends[end]]
        near = np.array(tree.query_ball_point(start, max_gap + nodes.radii.max()), int)
        near = near[nodes.pieces[nodes.strand_of[near]] != nodes.pieces[end // 2]]
        ways = nodes.points[near] - start
        gaps = np.maximum(np.linalg.norm(ways, axis=1) - nodes.radii[near] * ~np.isin(near, nodes.ends), 0)
        costs = 2 * angle_between(nodes.directions[end], ways) * gaps / (gaps + nodes.step) + gaps / max_gap
        costs += 0.5 * np.maximum(np.log(nodes.end_radii[end] / nodes.radii[near]), -1) + 0.5
        costs[gaps > min(max_gap, nodes.piece_lengths[end // 2])] = np.inf
        if len(near) and costs[best := costs.argmin()] < _MOST_COST + 1:
            cost = costs[best] - support(start, nodes.points[near[best]])
            radius = min(nodes.end_radii[end], nodes.radii[near[best]])
            # The longer a piece, the surer that it hangs on to the plant somewhere.
            if cost < _MOST_COST + min(1, (nodes.piece_lengths[end // 2] - gaps[best]) / (2 * max_gap)):
                links.append(Link(Kind.REACH, int(nodes.ends[end]), int(near[best]), cost, radius, gaps[best]))
    return links


def near_links(nodes: Nodes, max_gap: float) -> list[Link]:
    """Link each two long pieces at the best pair of nodes whose strands point at each other."""
    pieces, lengths = nodes.pieces[nodes.strand_of], nodes.piece_lengths[nodes.strand_of]
    long = np.flatnonzero(lengths > 2 * max_gap)
    asking = long[lengths[long] < lengths.max()]
    near = KDTree(nodes.points[asking]).sparse_distance_matrix(
        KDTree(nodes.points[long]), max_gap, output_type="ndarray"
    )
    near = near[pieces[asking[near["i"]]] != pieces[long[near["j"]]]]
    first, second, gaps = asking[near["i"]], long[near["j"]], near["v"]
    tangents, ways = (
        np.vstack([np.gradient(each.points, axis=0) for each in nodes.strands]),
        nodes.points[second] - nodes.points[first],
    )
    bends = [np.pi / 2 - np.abs(np.pi / 2 - angle_between(tangents[each], ways)) for each in (first, second)]
    costs, radii = (
        np.minimum(*bends) + np.add(*bends) / 2 + gaps / max(max_gap, 1e-9),
        np.minimum(nodes.radii[first], nodes.radii[second]),
    )
    order = np.argsort(costs - _THICKNESS_WEIGHT * np.log(radii))
    order = order[costs[order] < _MOST_COST]
    best = order[
        np.unique(np.sort([pieces[first[order]], pieces[second[order]]], axis=0), return_index=True, axis=1)[1]
    ]
    return [Link(Kind.NEAR, int(first[each]), int(second[each]), costs[each], radii[each], gaps[each]) for each in best]
