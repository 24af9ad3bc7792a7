"""Scoring a model on held-out labels, by length. By volume, all laterals together count less than the tap root."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.model import THRESHOLDS
from napari_rootseg.roots.cells import CELL
from napari_rootseg.roots.training.targets import OFFSET, PRESENCE, ROOT, UNKNOWN, painted_targets
from napari_rootseg.roots.tree.tracing import Tracing
from napari_rootseg.roots.tuning.examples import TrainingVolume
from napari_rootseg.scoring import f1_score
from napari_rootseg.training.plan import Scores, Validator

ENOUGH_ROOT_VOXELS = 500
_TOLERANCE_MM = 1.0
_NOISE = 0.01


class HeldOut:
    """`cells` are the targets of virtual roots, whose axes are known."""

    def __init__(self, volume: TrainingVolume, cells: np.ndarray | None = None) -> None:
        self.volume = volume
        self._step = np.divide(volume.spacing, 2)
        self._roots = KDTree((np.argwhere(volume.truth == ROOT) - 0.5) * self._step)
        cells = painted_targets(volume.truth) if cells is None else cells
        is_on_axis = (cells[..., PRESENCE] > 0) & (np.abs(cells[..., OFFSET]).max(-1) <= 0.5)
        self._axes = ((np.argwhere(is_on_axis) + 0.5) * CELL - 0.5) * volume.spacing

    def counts(self, candidates: Tracing) -> np.ndarray:
        """Return at each threshold: the length found on roots, all that was found, the axes found, and all axes."""
        truth = self.volume.truth
        voxels = np.rint(candidates.points / self._step + 0.5).astype(int).clip(0, np.subtract(truth.shape, 1))
        is_right = self._roots.query(candidates.points)[0] <= _TOLERANCE_MM
        lengths = candidates.lengths * (is_right | (truth[*voxels.T] != UNKNOWN))
        near = KDTree(candidates.points).query_ball_point(self._axes, _TOLERANCE_MM)
        surest = np.array([candidates.confidence[nodes].max(initial=0) for nodes in near])
        levels = np.array(THRESHOLDS)[:, None] - 1e-6
        is_kept = candidates.confidence >= levels
        axes = np.full(len(THRESHOLDS), len(surest))
        return np.array([is_kept @ (lengths * is_right), is_kept @ lengths, (surest >= levels).sum(1), axes])


def validator(real: Sequence[TrainingVolume], virtual: Sequence[HeldOut], where: str) -> Validator:
    held_out = [*map(HeldOut, real), *virtual]

    def score(engine: Engine) -> Scores:
        scores = f1_score(*np.sum([part.counts(part.volume.searched(engine).candidates) for part in held_out], 0))
        return Scores(scores, scores)

    voxels = sum(int(np.count_nonzero(each.truth == ROOT)) for each in real)
    what = " and ".join([f"{voxels:,} root voxels"] * bool(real) + ["virtual roots"] * bool(virtual))
    return Validator(score, f"{what} in {where}", _NOISE, bool(virtual) or voxels >= ENOUGH_ROOT_VOXELS)
