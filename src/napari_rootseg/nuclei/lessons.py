"""The candidates of one result as a review sees them, and what its corrections say about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree
from scipy.special import logit

from napari_rootseg.engine.runner import Runner
from napari_rootseg.io.corrections import Correction
from napari_rootseg.nuclei.corrections import kinds
from napari_rootseg.nuclei.detect.candidates import Candidates
from napari_rootseg.nuclei.finding import described
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.progress import Progress


@dataclass(frozen=True, eq=False)
class CandidatePool:
    """Every array has a row for each candidate of `found`, whatever its score. `features` is None if there is none."""

    found: NucleiDetection
    features: np.ndarray | None

    @classmethod
    def of(cls, found: NucleiDetection, runner: Runner, progress: Progress) -> Self:
        parts = [part for part in described(runner, found, progress) if part is not None]
        return cls(found, np.vstack(parts) if parts else None)

    @cached_property
    def points(self) -> np.ndarray:
        frames = enumerate(self.found.candidates)
        return np.vstack([np.insert(frame.all_centres(), 0, t, axis=1) for t, frame in frames])

    @cached_property
    def log_odds(self) -> np.ndarray:
        return logit(np.concatenate([frame.scores for frame in self.found.candidates]).clip(1e-4, 1 - 1e-4))

    @cached_property
    def is_distinct(self) -> np.ndarray:
        """Whether an answer about it would concern no better candidate, and change the count."""
        is_distinct = np.concatenate([frame.in_tissue & ~frame.is_second_peak for frame in self.found.candidates])
        is_distinct[self._tree.query_pairs(self.found.radius, output_type="ndarray")[:, 1]] = False
        return is_distinct

    def verdicts(self, corrections: tuple[Correction, ...]) -> dict[int, bool]:
        """Return whether each row that was corrected is a nucleus."""
        told = [each for each in corrections if each.kind in (*kinds.ADDITIONS, kinds.REMOVE)]
        rows = np.flatnonzero(self.is_distinct)
        points = np.reshape([each.points[0] for each in told], (-1, 4))
        distances, nearest = self._distinct_tree.query(points * self._apart)
        verdicts = zip(nearest.tolist(), distances <= self.found.radius, told, strict=True)
        return {int(rows[at]): each.kind != kinds.REMOVE for at, is_near, each in verdicts if is_near}

    def correction(self, point: Sequence[float], is_real: bool) -> Correction:
        kind = kinds.OUTLINE if is_real else kinds.REMOVE
        return kinds.correction_at(kind, np.array(point), self.found.radius, self.found.source)

    def rescored(self, shifts: np.ndarray) -> tuple[Candidates, ...]:
        frames = self.found.candidates
        parts = np.split(shifts, np.cumsum([len(frame.scores) for frame in frames])[:-1])
        return tuple(frame.shifted(part) for frame, part in zip(frames, parts, strict=True))

    @property
    def _apart(self) -> np.ndarray:
        """Takes voxels to lengths, with the time points far from each other."""
        return np.r_[10 * self.found.radius, self.found.source.spacing]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points * self._apart)

    @cached_property
    def _distinct_tree(self) -> KDTree:
        return KDTree(self.points[self.is_distinct] * self._apart)
