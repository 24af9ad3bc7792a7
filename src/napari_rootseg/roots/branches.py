"""The roots of a traced candidate tree as things to be judged, each by what the network sees along it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import expit, logit

from napari_rootseg.engine.model import HIGHEST_THRESHOLD
from napari_rootseg.roots.tree.tracing import Tracing

_EMPHASIS = 8  # The length counts as so many of the network's hundreds of features.


@dataclass(frozen=True, eq=False)
class Branches:
    """A branch is the surer half of a root of `tracing`, or more. At the lowest threshold its tip runs on into soil."""

    tracing: Tracing

    @cached_property
    def scores(self) -> np.ndarray:
        return np.array([np.median(self.tracing.confidence[nodes]) for nodes in self.tracing.root_nodes])

    @cached_property
    def is_body(self) -> np.ndarray:
        return self.tracing.confidence >= self.scores[self.tracing.root_of] - 1e-6

    @cached_property
    def is_lateral(self) -> np.ndarray:
        """Only these are judged, as all else hangs on a root that comes from the shoot."""
        return (self.tracing.orders > 0) & (self.tracing.plants[self.tracing.first_nodes] >= 0)

    def path(self, root: int) -> np.ndarray:
        """From its parent to its tip, in mm."""
        nodes = self.tracing.root_nodes[root]
        return np.vstack([self.tracing.starts[nodes[0]], self.tracing.points[nodes[self.is_body[nodes]]]])

    def features(self, seen: np.ndarray) -> np.ndarray:
        """Average what was `seen` at each node, and add each branch's length."""
        roots = self.tracing.root_of[self.is_body]
        numbers = np.arange(len(self.scores))
        means = np.column_stack([ndimage.mean(column, roots, numbers) for column in seen[self.is_body].T])
        lengths = np.bincount(roots, self.tracing.lengths[self.is_body], len(numbers))
        return np.hstack([means, np.repeat(np.log1p(lengths)[:, None], _EMPHASIS, 1)], dtype=np.float32)

    def lesson(self, shifts: np.ndarray) -> "Lesson":
        """`shifts` are for each root's log-odds."""
        own = (shifts * self.is_lateral)[self.tracing.root_of]
        return Lesson(self.tracing.points, np.where(self.is_body, own, np.minimum(own, 0)))


@dataclass(frozen=True, eq=False)
class Lesson:
    """What to add to the log-odds at some places. It so holds for a tree that is traced with other settings too."""

    points: np.ndarray
    shifts: np.ndarray

    def applied(self, tracing: Tracing) -> Tracing:
        if not len(self.points):
            return tracing
        shifts = self.shifts[KDTree(self.points).query(tracing.points)[1]]
        confidence = expit(logit(tracing.confidence) + shifts).round(2).clip(0, HIGHEST_THRESHOLD)
        # No node is surer than one on its way to the shoot.
        above = np.where(tracing.parents < 0, np.arange(len(shifts)), tracing.parents)
        for _ in range(len(shifts).bit_length()):
            confidence = np.minimum(confidence, confidence[above])
            above = above[above]
        return replace(tracing, confidence=confidence)
