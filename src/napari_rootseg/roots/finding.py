"""What was found in one time point, and the tree and the mask that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from napari_rootseg.io.lazy import blank
from napari_rootseg.io.sparse import SparseMap
from napari_rootseg.io.volume import Volume, triple
from napari_rootseg.progress import Progress, silent
from napari_rootseg.roots.branches import Lesson
from napari_rootseg.roots.masking import agreeing_map, with_mask_radii
from napari_rootseg.roots.pot import Pot
from napari_rootseg.roots.tracer.evidence import Evidence
from napari_rootseg.roots.tracer.masks.evidence import mask_evidence
from napari_rootseg.roots.tracer.options import TraceOptions
from napari_rootseg.roots.tracer.tracer import Box, outside_boxes, trace_evidence
from napari_rootseg.roots.tree.tracing import Tracing


@dataclass(frozen=True)
class TraceSettings:
    options: TraceOptions = field(default_factory=TraceOptions)
    exclude: tuple[Box, ...] = ()

    @classmethod
    def of(cls, exclude: Sequence[Box] = (), **options: Any) -> Self:
        return cls(TraceOptions.checked(**options), tuple((triple(low), triple(high)) for low, high in exclude))


@dataclass(frozen=True, eq=False)
class Finding:
    """`answer` is the network's percent of root on the voxels of `grid`, and `evidence` its axes, if it finds those.

    Attributes
    ----------
    candidates
        The trees at the lowest threshold, as traced with `settings`. Without those, they have not been traced.
    percent
        The map that agrees with them at every threshold.
    lessons
        What reviews have taught. The candidates have these in their confidence.
    """

    grid: Volume
    answer: SparseMap
    evidence: Evidence | None
    pot: Pot
    percent: SparseMap
    candidates: Tracing = field(default_factory=Tracing)
    settings: TraceSettings | None = None
    lessons: tuple[Lesson, ...] = ()

    @classmethod
    def of(cls, scan: Volume, answer: SparseMap, evidence: Evidence | None, pot: Pot) -> Self:
        return cls(scan.covered_by(blank(answer.shape)), answer, evidence, pot, answer)

    def with_pot(self, mask: Any) -> Self:
        """Take what lies outside from the map. What has come inside is added only by tracing again."""
        pot = self.pot.edited(mask)
        return replace(self, pot=pot, percent=self.percent.where(pot.holds(self._points(self.percent))), settings=None)

    def traced(self, settings: TraceSettings, progress: Progress = silent) -> Self:
        if settings == self.settings:
            return self
        grid = self.grid
        options = settings.options
        evidence = self.evidence or mask_evidence(self.answer, grid, options.min_branch, progress)
        candidates = trace_evidence(
            evidence.where(outside_boxes(evidence.points, settings.exclude)), grid, self.pot, options
        )
        if self.evidence:
            candidates = with_mask_radii(candidates, self.answer, grid)
        for lesson in self.lessons:
            candidates = lesson.applied(candidates)
        traced = self._with_candidates(candidates, settings)
        progress(1)
        return traced

    def taught(self, lesson: Lesson) -> Self:
        taught = self._with_candidates(lesson.applied(self.candidates), self.settings or TraceSettings())
        return replace(taught, lessons=(*self.lessons, lesson), settings=self.settings)

    def _with_candidates(self, candidates: Tracing, settings: TraceSettings) -> Self:
        percent = agreeing_map(self.answer, candidates, self.grid)
        points = self._points(percent)
        counts = outside_boxes(points, settings.exclude) & (settings.options.keep_tube | self.pot.holds(points))
        return replace(self, percent=percent.where(counts), candidates=candidates, settings=settings)

    def _points(self, percent: SparseMap) -> np.ndarray:
        return percent.voxels * self.grid.spacing_mm + self.grid.origin_mm
