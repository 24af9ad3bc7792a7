"""What speaks for roots in a scan or a mask."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from napari_rootseg.io.sparse import SparseMap
from napari_rootseg.roots.tracer.balls import held_by_balls

_POINT_FIELDS = ("points", "directions", "radii", "log_odds")
_BURIED = 0.6


@dataclass(frozen=True, eq=False)
class Field:
    """The log-odds of root everywhere: each code of a sparse map stands for its entry in `table`.

    The map's voxel `v` lies at `origin + v @ steps`.
    """

    codes: SparseMap
    table: np.ndarray
    origin: np.ndarray
    steps: np.ndarray

    def at(self, points: np.ndarray) -> np.ndarray:
        voxels = np.rint((points - self.origin) @ np.linalg.inv(self.steps)).astype(int)
        return self.table[self.codes.at(voxels)]


@dataclass(frozen=True, eq=False)
class Evidence:
    """Points that may lie on the axis of a root, about a `cell` apart, and the `field` between them.

    Attributes
    ----------
    points, directions : (n, 3) arrays
        A direction is a unit vector, whose sign means nothing.
    radii, log_odds : (n,) arrays
    cell : (3,) array
        The finest detail that can be told apart along each axis.
    """

    points: np.ndarray
    directions: np.ndarray
    radii: np.ndarray
    log_odds: np.ndarray
    cell: np.ndarray
    field: Field

    def where(self, kept: np.ndarray) -> Self:
        return replace(self, **{name: getattr(self, name)[kept] for name in _POINT_FIELDS})

    def plus(self, other: "Evidence") -> Self:
        """Add the points of `other`."""
        both: dict[str, Any] = {name: np.r_[getattr(self, name), getattr(other, name)] for name in _POINT_FIELDS}
        return replace(self, **both)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Which of the (n, 3) `points` lie inside the root at any of these, or on its surface."""
        return np.isin(np.arange(len(points)), held_by_balls(points, self.points, self.radii + self.cell.min())[1])

    def without_buried(self) -> Self:
        """A point that lies inside a much thicker root says nothing of its own."""
        hosts = self.where((self.radii > self.cell.min()) & (self.log_odds > 0))
        balls, inside = held_by_balls(self.points, hosts.points, hosts.radii)
        return self.where(
            np.setdiff1d(np.arange(len(self.points)), inside[self.radii[inside] < _BURIED * hosts.radii[balls]])
        )
