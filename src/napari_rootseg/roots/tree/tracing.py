"""A root system as a forest of nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from napari_rootseg.polylines import Root

LEFT_OUT, TUBE = -1, -2
"""The `plants` of nodes that belong to none, and count in no trait. All that lies outside the pot is `TUBE`."""

SURE = 0.75
"""The confidence from which a root is not doubtful."""

_NODE_FIELDS = ("points", "radii", "parents", "continues", "bridged", "plants", "confidence")


@dataclass(frozen=True)
class Frame:
    """How the pot lies in its scan: along `axis`, with the scan's end at the shoot at the coordinate `top`.

    `down` is 1 if that coordinate grows from there, or else -1.
    """

    top: float = 0.0
    down: int = 1
    axis: int = 0

    @property
    def order(self) -> list[int]:
        """The scan's axes with the pot's first. Applied twice, it changes nothing."""
        order = [0, 1, 2]
        order[0], order[self.axis] = self.axis, 0
        return order


@dataclass(frozen=True, eq=False)
class Tracing:
    """Each node comes after its parent, and stands for the segment that leads to it from there.

    Attributes
    ----------
    points : (n, 3) array
        z, y, x in `unit`. With a `frame` they are the scan's own coordinates.
    radii : (n,) array
        NaN where unknown.
    parents : (n,) array
        The index of the node before, or -1 at a base.
    continues : (n,) array
        Whether the node lies on the same root as its parent. If not, a root starts with it.
    bridged : (n,) array
        Whether the segment crosses a gap, in which no root was seen.
    plants : (n,) array
        Counted from 0, or `LEFT_OUT` or `TUBE`.
    frame : Frame or None
        None for another program's tracing that has not been placed on a scan.
    confidence : (n,) array
        The highest threshold at which the node stays in the tree. NaN where the tracer did not make it.
    """

    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    radii: np.ndarray = field(default_factory=lambda: np.empty(0))
    parents: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    continues: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    bridged: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    plants: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    frame: Frame | None = Frame()
    unit: Literal["mm", "px"] = "mm"
    confidence: np.ndarray = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        if not len(self.confidence):
            object.__setattr__(self, "confidence", np.full(len(self.parents), np.nan))

    @classmethod
    def of_polylines(cls, roots: Sequence[Root]) -> Self:
        """Make one plant. A lateral's first point is its parent's, so it gets no node."""
        starts = np.cumsum([0, *(len(root.points) - (root.parent >= 0) for root in roots)])
        parents = np.arange(starts[-1]) - 1
        continues = np.ones(starts[-1], bool)
        continues[starts[:-1]] = False
        for start, root in zip(starts, roots, strict=False):
            is_first = root.parent < 0
            joint = -1 if is_first else root.parent_node - (roots[root.parent].parent >= 0)
            parents[start] = -1 if is_first else starts[root.parent] + max(joint, 0)
        points, radii = (
            np.concatenate([getattr(root, name)[root.parent >= 0 :] for root in roots]) for name in ("points", "radii")
        )
        return cls(points, radii, parents, continues, np.zeros(len(parents), bool), np.zeros(len(parents), int))

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each segment starts. That of a base has no length."""
        return self.points[np.where(self.parents < 0, np.arange(len(self.parents)), self.parents)]

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.linalg.norm(self.points - self.starts, axis=1)

    @cached_property
    def child_counts(self) -> np.ndarray:
        return np.bincount(self.parents[self.parents >= 0], minlength=len(self.parents))

    @cached_property
    def is_end(self) -> np.ndarray:
        """Which nodes have one neighbour: the tips, and each base that is not also a fork."""
        return self.child_counts + (self.parents >= 0) == 1

    @cached_property
    def first_nodes(self) -> np.ndarray:
        """The first node of each root. Parents come before their laterals."""
        return np.flatnonzero(~self.continues)

    @cached_property
    def root_of(self) -> np.ndarray:
        """The index of each node's root."""
        return np.searchsorted(self.first_nodes, last_reached(np.where(self.continues, self.parents, -1)))

    @cached_property
    def parent_roots(self) -> np.ndarray:
        joints = self.parents[self.first_nodes]
        return np.where(joints < 0, -1, self.root_of[joints])

    @cached_property
    def orders(self) -> np.ndarray:
        """For each root: 0 at the shoot, and one more than its parent's for a lateral."""
        orders = [0] * len(self.first_nodes)
        for root, parent in enumerate(self.parent_roots.tolist()):
            orders[root] = 0 if parent < 0 else orders[parent] + 1
        return np.array(orders, int)

    @cached_property
    def root_nodes(self) -> list[np.ndarray]:
        """The nodes of each root, from its base to its tip."""
        ends = np.cumsum(np.bincount(self.root_of, minlength=len(self.first_nodes)))
        return np.split(np.argsort(self.root_of, kind="stable"), ends)[:-1]

    @property
    def is_flat(self) -> bool:
        """Whether it was traced in a photograph, in which y points down."""
        return self.frame is None and not self.points[:, 0].any()

    @property
    def depths(self) -> np.ndarray:
        """Below the scan's end at the shoot."""
        frame = self.frame or Frame()
        return self.points[:, 1] if self.is_flat else (self.points[:, frame.axis] - frame.top) * frame.down

    @property
    def is_doubtful(self) -> np.ndarray:
        """Which segments cross a gap, or would go at a somewhat higher threshold. What a user added is neither."""
        return (self.confidence < SURE) | (self.bridged & (self.confidence < 1))

    def polylines(self) -> list[Root]:
        """Return the plants' roots, each lateral starting on its parent. An unknown radius is the usual one."""
        plant = self.attached()
        radii = np.where(np.isnan(plant.radii), np.nanmedian(plant.radii), plant.radii)
        roots = []
        for nodes, order in zip(plant.root_nodes, plant.orders.tolist(), strict=True):
            roots.append(
                Root(np.vstack([plant.starts[nodes[0]], plant.points[nodes]]), radii[[nodes[0], *nodes]], order)
            )
        return roots

    def below(self, node: int) -> np.ndarray:
        """Which nodes are `node` or descend from it."""
        parents = self.parents.copy()
        parents[node] = -1
        return last_reached(parents) == node

    def attached(self) -> Self:
        return self if (self.plants >= 0).all() else self.taken(np.flatnonzero(self.plants >= 0))

    def taken(self, nodes: np.ndarray) -> Self:
        """Return only `nodes`, in that order. One whose parent is not among them becomes a base."""
        new_index = np.full(len(self.parents) + 1, -1)
        new_index[nodes] = np.arange(len(nodes))
        fields = {name: getattr(self, name)[nodes] for name in _NODE_FIELDS}
        fields["parents"] = new_index[fields["parents"]]
        for name in ("continues", "bridged"):
            fields[name] = fields[name] & (fields["parents"] >= 0)
        return replace(self, **fields)

    def plus(self, other: "Tracing") -> Self:
        shifted = replace(other, parents=np.where(other.parents < 0, -1, other.parents + len(self.parents)))
        both: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(shifted, name)]) for name in _NODE_FIELDS
        }
        return replace(self, **both)

    def moved(self, shift: np.ndarray) -> Self:
        return replace(self, points=self.points + shift)


def last_reached(parents: np.ndarray) -> np.ndarray:
    """Return the node at which following `parents` ends, by doubling the stride."""
    reached = np.where(parents < 0, np.arange(len(parents)), parents)
    while not np.array_equal(further := reached[reached], reached):
        reached = further
    return reached
