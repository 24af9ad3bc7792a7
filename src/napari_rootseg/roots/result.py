"""The roots found in a scan."""

import math
import time
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from napari_rootseg.progress import Progress, silent
from napari_rootseg.roots.trace.tracer import trace_roots
from napari_rootseg.roots.tracings.tree import Tracing
from napari_rootseg.stacks.volume import Volume, triple
from napari_rootseg.unet.result import Result, Run


@dataclass(frozen=True, eq=False)
class RootSegmentation(Result):
    """Roots at twice the resolution of the scan `source`.

    Attributes
    ----------
    percent : uint8 array of shape ([t,] 2z, 2y, 2x)
        The probability of root, from 0 to 100.
    tracing : Tracing or None
        The root trees of the last time point, once `traced` has been called.
    """

    percent: np.ndarray
    tracing: Tracing | None = None
    trace_settings: dict[str, Any] = field(default_factory=dict)

    def traced(self, progress: Progress = silent, **settings: Any) -> Self:
        """Return this result with its root trees. The settings are those of `trace_roots`."""
        last = self.percent[-1] if self.source.has_time else self.percent
        mask = on_fine_grid(self.source, last >= self.threshold_percent)
        return replace(
            self, tracing=trace_roots(mask, percent=last, progress=progress, **settings), trace_settings=settings
        )

    def at_threshold(self, threshold: float) -> Self:
        """Return this result with another threshold, from 0.05 to 0.95, and without the trees of the old one."""
        return replace(super().at_threshold(threshold), tracing=None, trace_settings={})

    @property
    def mask(self) -> np.ndarray:
        """Where the probability reaches the threshold, as a new boolean array."""
        return self.percent >= self.threshold_percent

    @property
    def threshold_percent(self) -> int:
        return round(100 * self.threshold)

    @property
    def mask_volume(self) -> Volume:
        """The mask with its voxel size and its place on the scan."""
        return on_fine_grid(self.source, self.mask)

    @property
    def volumes_mm3(self) -> list[float]:
        """The volume of the mask at each time point."""
        frames = self.percent if self.source.has_time else [self.percent]
        voxel = math.prod(self.source.spacing_mm) / 8
        return [
            voxel * sum(int(np.count_nonzero(plane >= self.threshold_percent)) for plane in frame) for frame in frames
        ]


@dataclass(frozen=True, eq=False)
class TracedMask(Result):
    """The root trees in a mask `source` from anywhere."""

    tracing: Tracing
    trace_settings: dict[str, Any]


def trace_mask(mask: Volume, progress: Progress, **settings: Any) -> TracedMask:
    started = time.perf_counter()
    tracing = trace_roots(mask, progress=progress, **settings)
    return TracedMask(mask, Run("none", "", "cpu", None, time.perf_counter() - started), 0, tracing, settings)


def on_fine_grid(scan: Volume, data: np.ndarray) -> Volume:
    """Place `data` so that eight of its voxels fill each voxel of `scan`."""
    spacing = np.array(scan.spacing)
    return replace(scan, data=data, spacing=triple(spacing / 2), origin=triple(scan.origin - spacing / 4))
