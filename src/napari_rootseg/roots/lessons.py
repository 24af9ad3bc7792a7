"""The branches of one result as a review sees them."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.special import logit

from napari_rootseg.engine.pool import Pool, Sight
from napari_rootseg.engine.runner import Runner
from napari_rootseg.io.corrections import Correction
from napari_rootseg.progress import Progress
from napari_rootseg.roots import corrections as kinds
from napari_rootseg.roots.branches import Branches
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.roots.segment import described
from napari_rootseg.roots.tracer.shaping import at_threshold

_SHORTEST_MM = 2  # Less of a branch can't be judged by eye.
_MARGIN_MM = 2.0
_SLAB_MM = 1.0


class BranchPool(Pool):
    """Only the last time point has a tree to correct, but what is learnt holds for all."""

    def __init__(self, found: RootSegmentation, runner: Runner, progress: Progress) -> None:
        self._scan = found.source
        self._first = self._given = found.findings
        self._frames = [Branches(each.candidates) for each in found.findings]
        parts = [part for part in described(runner, found, progress) if part is not None]
        self.features = np.vstack(parts) if parts else None
        paths = [(t, each.path(root)) for t, each in enumerate(self._frames) for root in range(len(each.scores))]
        self._paths = [path for _, path in paths]
        self.points = np.reshape([(t, *self._voxels(path[len(path) // 2])) for t, path in paths], (-1, 4))
        self.log_odds = logit(np.concatenate([each.scores for each in self._frames]).clip(0.01, 0.99))
        is_long = np.array([np.linalg.norm(np.ptp(path, axis=0)) >= _SHORTEST_MM for path in self._paths], bool)
        is_last = self.points[:, 0] == len(self._frames) - 1
        self.is_distinct = is_long & is_last & np.concatenate([each.is_lateral for each in self._frames])
        rows = np.flatnonzero(self.is_distinct)
        self._owners = np.repeat(rows, [len(self._paths[row]) - 1 for row in rows])
        self._nodes = np.vstack([np.empty((0, 3)), *(self._paths[row][1:] for row in rows)])

    def verdicts(self, corrections: tuple[Correction, ...]) -> dict[int, bool]:
        verdicts: dict[int, bool] = {}
        sizes = np.maximum(np.bincount(self._owners), 1)
        for each in corrections:
            if each.kind in (kinds.ADD, kinds.DELETE) and len(sizes):
                distances, _ = KDTree(kinds.points_of(each, self._scan)).query(self._nodes)
                covered = np.bincount(self._owners, np.maximum(1 - distances / kinds.SAME_ROOT_MM, 0)) / sizes
                if covered.max() > 0.4:
                    verdicts[int(covered.argmax())] = each.kind == kinds.ADD
        return verdicts

    def correction(self, row: int, is_right: bool) -> Correction:
        path = self._paths[row]
        return kinds.correction_at(*((kinds.ADD, path) if is_right else (kinds.DELETE, path[1:])), self._scan)

    def rescored(self, result: RootSegmentation, shifts: np.ndarray) -> RootSegmentation:
        parts = np.split(shifts, np.cumsum([len(each.scores) for each in self._frames])[:-1])
        lessons = (each.lesson(part) for each, part in zip(self._frames, parts, strict=True))
        self._given = tuple(each.taught(lesson) for each, lesson in zip(self._first, lessons, strict=True))
        tracing = result.tracing and at_threshold(self._given[-1].candidates, result.threshold)
        bare = replace(
            result, findings=self._given, tracing=tracing, model_tracing=None, corrections=(), own_tracing=None
        )
        return bare.with_own_tracing(result.own_tracing).with_corrections(result.corrections)

    def is_of(self, result: object) -> bool:
        return isinstance(result, RootSegmentation) and result.findings == self._given

    def count(self, result: RootSegmentation) -> int:
        return len(result.tree.attached().first_nodes)

    def sight(self, result: RootSegmentation, row: int) -> Sight:
        line = self._voxels(self._paths[row])
        middle = (line.min(0) + line.max(0)) / 2
        size = np.ptp(line, axis=0) + np.divide(_SLAB_MM, self._scan.spacing_mm)
        margin = _MARGIN_MM * self._scan.spacing[0] / self._scan.spacing_mm[0]
        return Sight(self._scan, (self.points[row, 0], *middle), margin, tuple(size), line=line)

    def _voxels(self, points: np.ndarray) -> np.ndarray:
        return (points - self._scan.origin_mm) / self._scan.spacing_mm
