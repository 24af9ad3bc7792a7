"""What a user can say about a stack: here is a nucleus, this is not one, and here all nuclei are marked."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from napari_rootseg.io.volume import Triple, triple

MARK = np.dtype([("place", "f8", 4), ("radius", "f8"), ("score", "f8"), ("detected", "?"), ("artefact", "?")])
"""`place` is t, z, y, x in voxels. `radius` is in the stack's unit. It and `score` are NaN where unknown."""

DECIMALS = 4  # Of a voxel. Places are rounded as they are saved, so that they come back exactly.


def new_marks(
    coords: Any = (), radius: Any = np.nan, score: Any = np.nan, detected: Any = False, artefact: Any = False
) -> np.ndarray:
    coords = np.reshape(coords, (-1, 4))
    marks = np.empty(len(coords), MARK)
    for name, values in zip(MARK.names or (), (coords, radius, score, detected, artefact), strict=True):
        marks[name] = values
    marks["place"] = marks["place"].round(DECIMALS)
    return marks


def is_outside(coords: np.ndarray, shape: Any) -> np.ndarray:
    """Which of the (n, 4) `coords` miss a stack of (t, z, y, x) `shape`. Some programs count from a voxel's corner."""
    return ((coords < -0.5) | (coords >= shape)).any(1)


@dataclass(frozen=True)
class Region:
    """A time point, or the box from `low` to `high` in it, in which every nucleus is marked. In (z, y, x) voxels."""

    t: int
    low: Triple | None = None
    high: Triple | None = None

    def contains(self, coords: np.ndarray) -> np.ndarray:
        inside = coords[..., 0] == self.t
        if self.low is None or self.high is None:
            return inside
        return inside & ((coords[..., 1:] >= self.low) & (coords[..., 1:] <= self.high)).all(-1)

    def overlap(self, other: "Region") -> "Region | None":
        """Return the box that two boxes share."""
        corners = np.array([(self.low, self.high), (other.low, other.high)])
        low = corners[:, 0].max(0)
        high = corners[:, 1].min(0)
        return Region(self.t, triple(low), triple(high)) if (low < high).all() else None


@dataclass(frozen=True, eq=False)
class Annotations:
    marks: np.ndarray = field(default_factory=new_marks)
    regions: tuple[Region, ...] = ()

    @property
    def nuclei(self) -> np.ndarray:
        return self.marks[~self.marks["artefact"]]

    @property
    def artefacts(self) -> np.ndarray:
        return self.marks[self.marks["artefact"]]

    def is_complete_at(self, coords: np.ndarray) -> np.ndarray:
        complete = np.zeros(coords.shape[:-1], bool)
        for region in self.regions:
            complete |= region.contains(coords)
        return complete
