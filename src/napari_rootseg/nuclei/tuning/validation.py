"""Scoring a model on held-out points. A detection counts as false only where the annotations say so."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.model import THRESHOLDS
from napari_rootseg.nuclei.detect.network import candidates_on_grid
from napari_rootseg.nuclei.grid import VOXEL_SIZE
from napari_rootseg.nuclei.scores import match_points
from napari_rootseg.nuclei.tuning.volumes import TrainingVolume
from napari_rootseg.scoring import f1_of_counts
from napari_rootseg.training.plan import Validator

ENOUGH_MARKS = 10
_TOLERANCE = 0.5  # Diameters.


@dataclass(frozen=True)
class HeldOut:
    """All of `volume` from `start` on its `axis`."""

    volume: TrainingVolume
    axis: int = 0
    start: float = -np.inf

    def count(self, coords: np.ndarray) -> int:
        return int((coords[:, self.axis] >= self.start).sum())

    def tally(self, found: np.ndarray) -> tuple[int, int]:
        """Return the numbers of nuclei found and of errors."""
        volume = self.volume
        matching = match_points(found * VOXEL_SIZE, volume.nuclei * VOXEL_SIZE, _TOLERANCE)
        spare = found[matching.false_positives]
        is_false = volume.complete[*spare.round().astype(int).T]
        is_false |= KDTree(volume.marks * VOXEL_SIZE).query(spare * VOXEL_SIZE)[0] < _TOLERANCE
        missed = volume.nuclei[matching.false_negatives]
        return self.count(volume.nuclei[matching.pairs[:, 1]]), self.count(spare[is_false]) + self.count(missed)


def validator(held_out: Sequence[HeldOut], where: str) -> Validator:
    def score(engine: Engine) -> np.ndarray:
        tallies = np.zeros((len(THRESHOLDS), 2))
        for part in held_out:
            found = candidates_on_grid(part.volume.image.copy(), engine)
            tallies += [part.tally(found.centres(threshold)) for threshold in THRESHOLDS]
        right, errors = tallies.T
        return f1_of_counts(right, errors)

    nuclei = sum(part.count(part.volume.nuclei) for part in held_out)
    marks = sum(part.count(part.volume.marks) for part in held_out)
    sees_false = marks > nuclei or any(part.volume.complete.any() for part in held_out)
    # One error lowers the F1 by about half a nucleus's share.
    return Validator(score, f"{marks:,} marks in {where}", 0.75 / max(nuclei, 1), marks >= ENOUGH_MARKS, sees_false)
