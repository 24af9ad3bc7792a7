"""The roots found in a scan."""

import math
import time
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from napari_rootseg.progress import Progress, silent
from napari_rootseg.roots.trace.faint import with_faint_lines, without_unsupported
from napari_rootseg.roots.trace.tracer import trace_roots, trace_voxels
from napari_rootseg.roots.tracings.tree import Tracing
from napari_rootseg.stacks.lazy import LazyArray, stacked
from napari_rootseg.stacks.sparse import SparseMap
from napari_rootseg.stacks.volume import Volume
from napari_rootseg.unet.result import Result, Run


@dataclass(frozen=True, eq=False)
class RootSegmentation(Result):
    """Roots at twice the resolution of the scan `source`.

    Attributes
    ----------
    tracing : Tracing or None
        The root trees of the last time point, once `traced` has been called.
    """

    maps: tuple[SparseMap, ...]
    tracing: Tracing | None = None
    trace_settings: dict[str, Any] = field(default_factory=dict)

    def traced(self, progress: Progress = silent, **settings: Any) -> Self:
        """Return this result with its root trees. The settings are those of `trace_roots`."""
        return replace(self, tracing=self.tracing_at(-1, progress, **settings), trace_settings=settings)

    def tracing_at(self, t: int, progress: Progress = silent, **settings: Any) -> Tracing:
        percent, threshold = self.maps[t], self.threshold_percent
        mask = self.source.covered_by(percent.lazy(threshold))
        tracing = trace_voxels(
            with_faint_lines(percent, threshold, mask.spacing_mm), mask, percent, progress=progress, **settings
        )
        return without_unsupported(tracing, percent, threshold, mask)

    def voxels_at(self, t: int) -> SparseMap:
        """The voxels of the mask at one time point."""
        return self.maps[t].where(self.maps[t].values >= self.threshold_percent)

    def at_threshold(self, threshold: float) -> Self:
        """Return this result with another threshold, from 0.05 to 0.95, and without the trees of the old one."""
        return replace(super().at_threshold(threshold), tracing=None, trace_settings={})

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

    tracing: Tracing
    trace_settings: dict[str, Any]


def trace_mask(mask: Volume, progress: Progress, **settings: Any) -> TracedMask:
    started = time.perf_counter()
    tracing = trace_roots(mask, progress=progress, **settings)
    return TracedMask(mask, Run("none", "", "cpu", None, time.perf_counter() - started), 0, tracing, settings)
