"""The nuclei of one result as a review sees them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.special import logit

from napari_rootseg.engine.pool import Point, Pool, Sight
from napari_rootseg.engine.runner import Runner
from napari_rootseg.io.corrections import Correction
from napari_rootseg.nuclei.corrections import kinds
from napari_rootseg.nuclei.finding import described
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.progress import Progress


class NucleiPool(Pool):
    def __init__(self, found: NucleiDetection, runner: Runner, progress: Progress) -> None:
        self._found = found
        self._given = frames = found.candidates
        parts = [part for part in described(runner, found, progress) if part is not None]
        self.features = np.vstack(parts) if parts else None
        self.points = np.vstack([np.insert(frame.all_centres(), 0, t, axis=1) for t, frame in enumerate(frames)])
        self.log_odds = logit(np.concatenate([frame.scores for frame in frames]).clip(1e-4, 1 - 1e-4))
        self._apart = np.r_[10 * found.radius, found.source.spacing]  # To lengths, with time points far apart.
        self.is_distinct = np.concatenate([frame.in_tissue & ~frame.is_second_peak for frame in frames])
        pairs = KDTree(self.points * self._apart).query_pairs(found.radius, output_type="ndarray")
        self.is_distinct[pairs[:, 1]] = False
        self._distinct_tree = KDTree(self.points[self.is_distinct] * self._apart)

    def verdicts(self, corrections: tuple[Correction, ...]) -> dict[int, bool]:
        told = [each for each in corrections if each.kind in (*kinds.ADDITIONS, kinds.REMOVE)]
        rows = np.flatnonzero(self.is_distinct)
        points = np.reshape([each.points[0] for each in told], (-1, 4))
        distances, nearest = self._distinct_tree.query(points * self._apart)
        verdicts = zip(nearest.tolist(), distances <= self._found.radius, told, strict=True)
        return {int(rows[at]): each.kind != kinds.REMOVE for at, is_near, each in verdicts if is_near}

    def correction(self, row: int, is_right: bool) -> Correction:
        kind = kinds.OUTLINE if is_right else kinds.REMOVE
        return kinds.correction_at(kind, self.points[row], self._found.radius, self._found.source)

    def rescored(self, result: NucleiDetection, shifts: np.ndarray) -> NucleiDetection:
        frames = self._found.candidates
        parts = np.split(shifts, np.cumsum([len(frame.scores) for frame in frames])[:-1])
        self._given = tuple(frame.shifted(part) for frame, part in zip(frames, parts, strict=True))
        return replace(result, candidates=self._given)

    def is_of(self, result: object) -> bool:
        return isinstance(result, NucleiDetection) and result.candidates is self._given

    def count(self, result: NucleiDetection) -> int:
        return sum(result.counts)

    def sight(self, result: NucleiDetection, row: int) -> Sight:
        return sight_of(result, tuple(self.points[row]))

    @staticmethod
    def facts(results: Sequence[NucleiDetection]) -> dict[str, float | str]:
        """Where the images had different diameters, each goes on getting its own, and so the count that it has now."""
        sizes = {(float(f"{2 * each.radius:.6g}"), each.source.unit) for each in results}
        return dict(zip(("diameter", "unit"), sizes.pop(), strict=True)) if len(sizes) == 1 else {}


def sight_of(result: NucleiDetection, point: Point, size: tuple[float, ...] | None = None) -> Sight:
    return Sight(result.source, point, result.radius, size, result.frames[int(point[0])].centres(result.threshold))
