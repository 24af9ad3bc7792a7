"""What a user can say about a stack: here is a nucleus, this is not one, and here all nuclei are marked."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from napari_rootseg.stacks.volume import Triple, triple

MARK = np.dtype([("place", "f8", 4), ("radius", "f8"), ("score", "f8"), ("detected", "?"), ("artefact", "?")])
"""`place` is t, z, y, x in voxels. `radius` is in the stack's unit. It and `score` are NaN where unknown."""

DECIMALS = 4  # Of a voxel. Places are rounded as they are saved, so that they come back exactly.


def new_marks(
    places: Any = (), radius: Any = np.nan, score: Any = np.nan, detected: Any = False, artefact: Any = False
) -> np.ndarray:
    places = np.reshape(places, (-1, 4))
    marks = np.empty(len(places), MARK)
    for name, values in zip(MARK.names or (), (places, radius, score, detected, artefact), strict=True):
        marks[name] = values
    marks["place"] = marks["place"].round(DECIMALS)
    return marks


def is_outside(places: np.ndarray, shape: Any) -> np.ndarray:
    """Which of the (n, 4) `places` miss a stack of (t, z, y, x) `shape`. Some programs count from a voxel's corner."""
    return ((places < -0.5) | (places >= shape)).any(1)


@dataclass(frozen=True)
class Region:
    """A time point, or the box from `low` to `high` in it, in which every nucleus is marked. In (z, y, x) voxels."""

    t: int
    low: Triple | None = None
    high: Triple | None = None

    def contains(self, places: np.ndarray) -> np.ndarray:
        inside = places[..., 0] == self.t
        if self.low is None or self.high is None:
            return inside
        return inside & ((places[..., 1:] >= self.low) & (places[..., 1:] <= self.high)).all(-1)

    def overlap(self, other: "Region") -> "Region | None":
        """Return the box that two boxes share."""
        corners = np.array([(self.low, self.high), (other.low, other.high)])
        low, high = corners[:, 0].max(0), corners[:, 1].min(0)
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

    def is_complete_at(self, places: np.ndarray) -> np.ndarray:
        complete = np.zeros(places.shape[:-1], bool)
        for region in self.regions:
            complete |= region.contains(places)
        return complete
