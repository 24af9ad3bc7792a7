"""Scoring a model on held-out points. A detection counts as false only where the annotations say so."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.nuclei.grid import VOXEL_SIZE
from napari_rootseg.nuclei.network_parts import candidates_on_grid
from napari_rootseg.nuclei.scores import match_points
from napari_rootseg.nuclei.tuning.scenes import Scene
from napari_rootseg.unet.engine import Engine
from napari_rootseg.unet.lesson import Yardstick
from napari_rootseg.unet.model import THRESHOLDS

ENOUGH_MARKS = 10
_TOLERANCE = 0.5  # Diameters.


@dataclass(frozen=True)
class HeldOut:
    """All of `scene` from `start` on its `axis`."""

    scene: Scene
    axis: int = 0
    start: float = -np.inf

    def count(self, places: np.ndarray) -> int:
        return int((places[:, self.axis] >= self.start).sum())

    def tally(self, found: np.ndarray) -> tuple[int, int]:
        """Return the numbers of nuclei found and of errors."""
        scene = self.scene
        matching = match_points(found * VOXEL_SIZE, scene.nuclei * VOXEL_SIZE, _TOLERANCE)
        spare = found[matching.false_positives]
        is_false = scene.complete[*spare.round().astype(int).T]
        is_false |= KDTree(scene.marks * VOXEL_SIZE).query(spare * VOXEL_SIZE)[0] < _TOLERANCE
        missed = scene.nuclei[matching.false_negatives]
        return self.count(scene.nuclei[matching.pairs[:, 1]]), self.count(spare[is_false]) + self.count(missed)


def yardstick(held_out: Sequence[HeldOut], where: str) -> Yardstick:
    def score(engine: Engine) -> np.ndarray:
        tallies = np.zeros((len(THRESHOLDS), 2))
        for part in held_out:
            found = candidates_on_grid(part.scene.image.copy(), engine)
            tallies += [part.tally(found.centres(threshold)) for threshold in THRESHOLDS]
        right, errors = tallies.T
        return 1 - errors / np.maximum(2 * right + errors, 1)

    nuclei = sum(part.count(part.scene.nuclei) for part in held_out)
    marks = sum(part.count(part.scene.marks) for part in held_out)
    sees_false = marks > nuclei or any(part.scene.complete.any() for part in held_out)
    # One error lowers the F1 by about half a nucleus's share.
    return Yardstick(score, f"{marks:,} marks in {where}", 0.75 / max(nuclei, 1), marks >= ENOUGH_MARKS, sees_false)
