"""Scoring a model on held-out points. A detection counts as false only where the annotations say so."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.model import THRESHOLDS
from napari_rootseg.nuclei.grid import VOXEL_SIZE
from napari_rootseg.nuclei.scores import match_points
from napari_rootseg.nuclei.tuning.volumes import SAME_NUCLEUS, TrainingVolume, is_near
from napari_rootseg.scoring import f1_of_counts
from napari_rootseg.training.plan import Scores, Validator

ENOUGH_MARKS = 10
_ENOUGH_NUCLEI = 5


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
        matching = match_points(found * VOXEL_SIZE, volume.nuclei * VOXEL_SIZE, SAME_NUCLEUS)
        spare = found[matching.false_positives]
        is_false = volume.complete[*spare.round().astype(int).T]
        is_false |= is_near(spare, volume.marks)
        missed = volume.nuclei[matching.false_negatives]
        return self.count(volume.nuclei[matching.pairs[:, 1]]), self.count(spare[is_false]) + self.count(missed)

    def trusting(self) -> "HeldOut":
        """Take the starting model's word wherever the user has said nothing."""
        volume = self.volume
        is_told = is_near(volume.found, volume.marks) | volume.complete[*volume.found.round().astype(int).T]
        nuclei = np.vstack([volume.nuclei, volume.found[~is_told]])
        return replace(
            self, volume=replace(volume, nuclei=nuclei, complete=np.broadcast_to(True, volume.complete.shape))
        )


def validator(held_out: Sequence[HeldOut], where: str) -> Validator:
    marks = sum(part.count(part.volume.marks) for part in held_out)
    wholes = [replace(part.trusting(), start=-np.inf) for part in held_out]
    if sum(part.count(part.volume.nuclei) for part in held_out) < min(_ENOUGH_NUCLEI, marks):
        # By false finds alone, the best model would be one that finds nothing.
        held_out = [part.trusting() for part in held_out]

    def score(engine: Engine) -> Scores:
        tallies = np.zeros((len(THRESHOLDS), 2, 2))
        for part, whole in zip(held_out, wholes, strict=True):
            found = part.volume.searched(engine)
            tallies += [(part.tally(kept), whole.tally(kept)) for kept in map(found.centres, THRESHOLDS)]
        return Scores(*f1_of_counts(*tallies.T))

    nuclei = sum(part.count(part.volume.nuclei) for part in held_out)
    sees_false = marks > nuclei or any(part.volume.complete.any() for part in held_out)
    # One error lowers the F1 by about half a nucleus's share.
    return Validator(score, f"{marks:,} marks in {where}", 0.75 / max(nuclei, 1), marks >= ENOUGH_MARKS, sees_false)
