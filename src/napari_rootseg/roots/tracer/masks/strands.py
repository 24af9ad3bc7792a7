"""Cutting the skeleton into strands: lines that run straight through their junctions, as one root would."""

import itertools
from dataclasses import dataclass

import numpy as np

from napari_rootseg.polylines import angle_between, arc_lengths
from napari_rootseg.roots.tracer.masks.skeleton import Skeleton

_ARM_STEPS, _ARM_DEPTHS = 5, 3  # An arm's direction is taken over so many voxel sides, plus radii of the junction.
_THICKNESS_WEIGHT, _SHORTNESS_WEIGHT = 1.5, 0.6  # In radians, for each factor of e.


@dataclass(eq=False)
class Strand:
    """`hosts` holds, for its first and its last end, the strand that it branches from there, if any."""

    points: np.ndarray
    radii: np.ndarray
    piece: int
    hosts: list["Strand | None"]

    @property
    def length(self) -> float:
        return float(arc_lengths(self.points)[-1])


def strands_of(skeleton: Skeleton, step: float) -> list[Strand]:
    neighbours: list[list[int]] = [[] for _ in skeleton.parents]
    for node, parent in enumerate(skeleton.parents.tolist()):
        if parent >= 0:
            neighbours[node].append(parent)
            neighbours[parent].append(node)
    arms = _Arms(skeleton, neighbours, step)
    through = [near if len(near) <= 2 else arms.straightest(node) for node, near in enumerate(neighbours)]
    joined = [[other for other in near if node in through[other]] for node, near in enumerate(through)]
    owners: dict[int, Strand] = {}
    ends = []
    for start in range(len(joined)):
        if len(joined[start]) < 2 and start not in owners:
            nodes = [start, *joined[start]]
            while len(nodes) > 1 and (onward := [other for other in joined[nodes[-1]] if other != nodes[-2]]):
                nodes += onward
            strand = Strand(skeleton.points[nodes], skeleton.depths[nodes], int(skeleton.pieces[start]), [None, None])
            owners.update(dict.fromkeys(nodes, strand))
            ends.append((strand, nodes))
    for strand, nodes in ends:
        first, last = (
            [owners[other] for other in through[end] if other not in joined[end]] for end in (nodes[0], nodes[-1])
        )
        strand.hosts = [*first[:1], None][:1] + [*last[len(nodes) == 1 :], None][:1]
    return [strand for strand, _ in ends]


class _Arms:
    """What leaves a node by each of its neighbours."""

    def __init__(self, skeleton: Skeleton, neighbours: list[list[int]], step: float) -> None:
        self._skeleton = skeleton
        self._neighbours = neighbours
        self._step = step
        self._parents = skeleton.parents.tolist()
        self._depths = skeleton.depths.tolist()
        self._steps = np.linalg.norm(skeleton.points - skeleton.points[skeleton.parents], axis=1).tolist()
        self._heights = [0.0] * len(self._parents)
        self._main_children = [-1] * len(self._parents)
        for node in reversed(range(len(self._parents))):
            parent = self._parents[node]
            height = self._heights[node] + self._steps[node] * self._depths[node]
            if parent >= 0 and height > self._heights[parent]:
                self._heights[parent], self._main_children[parent] = height, node

    def straightest(self, node: int) -> list[int]:
        """Return the two neighbours that most likely lie on one root: in line, thick, and not mere stubs."""
        arms = {neighbour: self._measure(node, neighbour) for neighbour in self._neighbours[node]}

        def cost(pair: tuple[int, int]) -> float:
            (first, *one), (second, *other) = arms[pair[0]], arms[pair[1]]
            thickness, reach = np.log(np.minimum(one, other))
            return float(angle_between(first, -second) - _THICKNESS_WEIGHT * thickness - _SHORTNESS_WEIGHT * reach)

        return list(min(itertools.combinations(arms, 2), key=cost))

    def _measure(self, node: int, neighbour: int) -> tuple[np.ndarray, float, float]:
        """Return the arm's direction, its thickness away from the junction, and how far it goes, up to a limit."""
        wanted = _ARM_STEPS * self._step + _ARM_DEPTHS * self._depths[node]
        path = [node, neighbour]
        lengths = [0.0]
        while True:
            last = path[-1]
            before = path[-2]
            is_upward = self._parents[before] == last
            lengths.append(lengths[-1] + self._steps[before if is_upward else last])
            onward = self._parents[last] if is_upward else self._main_children[last]
            if is_upward and onward < 0:
                others = (other for other in self._neighbours[last] if other != before)
                onward = max(others, key=self._heights.__getitem__, default=-1)
            if onward < 0 or lengths[-1] >= 3 * wanted:
                break
            path.append(onward)
        near = path[: max(2, int(np.searchsorted(lengths, wanted)))]
        points = self._skeleton.points[near]
        half = len(near) // 2
        thickness = float(np.mean([self._depths[each] for each in near[half:]]))
        return points[half:].mean(0) - points[:half].mean(0), thickness, min(lengths[-1], 3 * wanted)
