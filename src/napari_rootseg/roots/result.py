"""The roots found in a scan."""

import math
import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from napari_rootseg.engine.result import Result, Run
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.corrections import Correction
from napari_rootseg.io.lazy import LazyArray, stacked
from napari_rootseg.io.sparse import SparseMap
from napari_rootseg.io.volume import Volume
from napari_rootseg.progress import Progress, nth, silent
from napari_rootseg.roots.corrections import SAME_ROOT_MM, corrected
from napari_rootseg.roots.finding import Finding, TraceSettings
from napari_rootseg.roots.masking import following
from napari_rootseg.roots.quality import Quality
from napari_rootseg.roots.tracer.shaping import at_threshold
from napari_rootseg.roots.tracer.tracer import trace_roots
from napari_rootseg.roots.tree.tracing import Tracing


@dataclass(frozen=True, eq=False)
class RootSegmentation(Result):
    """Roots at twice the resolution of the scan `source`.

    Attributes
    ----------
    tracing : Tracing or None
        The root trees of the last time point, once `traced` has been called.
    own_tracing : Tracing or None
        A tree of the user's, which stands in for the model's. The corrections are made on it.
    model_tracing : Tracing or None
        What `tracing` was before it was corrected.
    """

    task = "roots"

    findings: tuple[Finding, ...]
    qualities: tuple[Quality | None, ...]
    tracing: Tracing | None = None
    trace_settings: dict[str, Any] = field(default_factory=dict)
    own_tracing: Tracing | None = None
    model_tracing: Tracing | None = None

    @cached_property
    def _answer(self) -> Self:
        return self.with_corrections(()).with_own_tracing(None)

    @property
    def correction_count(self) -> int:
        return len(self.corrections) + (self.own_tracing is not None)

    @cached_property
    def tree(self) -> Tracing:
        """Like `tracing`, but a result that was not traced has one too, with the default settings."""
        return self.tracing or corrected(self.own_tracing or self._model_tree, self.corrections, self.source)

    def with_corrections(self, corrections: tuple[Correction, ...]) -> Self:
        return self if corrections == self.corrections else self._corrected(corrections=corrections)

    def with_own_tracing(self, tracing: Tracing | None) -> Self:
        return self if tracing is self.own_tracing else self._corrected(own_tracing=tracing)

    def whole_at(self, threshold: float) -> Self:
        moved = self.at_threshold(threshold)
        if moved.threshold == self.threshold:
            return self
        return moved.traced(**self.trace_settings) if self.tracing else moved

    @cached_property
    def _model_tree(self) -> Tracing:
        return self.model_tracing or self.tracing or at_threshold(self.findings[-1].candidates, self.threshold)

    def _corrected(self, **changes: Any) -> Self:
        changed = replace(self, tracing=None, model_tracing=self._model_tree, **changes)
        return replace(changed, tracing=changed.tree) if self.tracing else changed

    def traced(self, progress: Progress = silent, **settings: Any) -> Self:
        """Return this result with its root trees. The settings are those of `trace_roots`; the mask follows them."""
        chosen = TraceSettings.of(**settings)
        count = len(self.findings)
        findings = tuple(each.traced(chosen, nth(progress, t, count)) for t, each in enumerate(self.findings))
        tracing = at_threshold(findings[-1].candidates, self.threshold)
        return replace(
            self, findings=findings, tracing=tracing, model_tracing=None, trace_settings=settings
        )._corrected()

    def with_pot(self, mask: Any) -> Self:
        """Return this result with another pot, and without the trees of the old one.

        `mask` covers the scan, with any number of voxels, and is 0 outside the pot. The network does not run again.
        """
        return replace(self.cut_to(mask).traced(), tracing=None)

    def cut_to(self, mask: Any) -> Self:
        """The quick part of `with_pot`. Roots that have come inside show once the result is traced."""
        if np.ndim(mask) != 3 or min(np.shape(mask)) < 2:
            raise RootsegError(f"A pot must be a 3D mask that covers its scan, but its shape is {np.shape(mask)}.")
        findings = tuple(each.with_pot(mask) for each in self.findings)
        return replace(self, findings=findings, tracing=None, model_tracing=None, trace_settings={})

    @property
    def pot(self) -> Volume:
        """Where roots count at the last time point, as a coarse mask that covers the scan."""
        return self.findings[-1].pot.region

    @property
    def flags(self) -> tuple[str, ...]:
        return quality.flags if (quality := self.quality) else ()

    @property
    def quality(self) -> Quality | None:
        """How far the last time point can be trusted."""
        quality = self.qualities[-1]
        return quality and quality.with_tree(self.tree)

    @cached_property
    def maps(self) -> list[SparseMap]:
        *earlier, last = (each.percent for each in self.findings)
        if self.correction_count:
            # Only a tree of the user's own has its nodes in other places.
            tolerance = SAME_ROOT_MM if self.own_tracing else 1e-6
            last = following(last, self._model_tree, self.tree, self.findings[-1].grid, tolerance)
        return [*earlier, last]

    def voxels_at(self, t: int) -> SparseMap:
        """The voxels of the mask at one time point."""
        return self.maps[t].where(self.maps[t].values >= self.threshold_percent)

    @property
    def threshold_range(self) -> tuple[float, float]:
        """A saved mask holds no probabilities."""
        return (self.threshold, self.threshold) if self.run.saved_threshold else super().threshold_range

    def at_threshold(self, threshold: float) -> Self:
        """Return this result with another threshold, from 0.05 to 0.95, and without the trees of the old one."""
        return replace(super().at_threshold(threshold), tracing=None, model_tracing=None, trace_settings={})

    @property
    def percent(self) -> np.ndarray:
        """The probability of root from 0 to 100, as a new uint8 array of ([t,] 2z, 2y, 2x). Under 5 it is 0."""
        return np.asarray(self.lazy())

    @property
    def mask(self) -> np.ndarray:
        """Where the probability reaches the threshold, as a new boolean array."""
        return np.asarray(self.lazy(self.threshold_percent))

    @property
    def threshold_percent(self) -> int:
        return round(100 * self.threshold)

    @property
    def mask_volume(self) -> Volume:
        """The mask with its voxel size and its place on the scan."""
        return self.source.covered_by(self.mask)

    @property
    def volumes_mm3(self) -> list[float]:
        """The volume of the mask at each time point."""
        voxel = math.prod(self.source.spacing_mm) / 8
        return [voxel * int(np.count_nonzero(each.values >= self.threshold_percent)) for each in self.maps]

    def lazy(self, lowest: int | None = None) -> LazyArray:
        """Return `percent`, or where it reaches `lowest`, as an array that takes memory only where it is read."""
        frames = [each.lazy(lowest) for each in self.maps]
        return stacked(frames) if self.source.has_time else frames[0]


@dataclass(frozen=True, eq=False)
class TracedMask(Result):
    """The root trees in a mask `source` from anywhere."""

    task = "roots"

    tracing: Tracing
    trace_settings: dict[str, Any]


def trace_mask(mask: Volume, progress: Progress, **settings: Any) -> TracedMask:
    started = time.perf_counter()
    tracing = trace_roots(mask, progress=progress, **settings)
    return TracedMask(mask, Run("none", "", "cpu", None, time.perf_counter() - started), 0, tracing, settings)
