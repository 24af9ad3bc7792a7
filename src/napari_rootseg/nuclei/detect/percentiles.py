"""One intensity scale for a whole frame. The classical methods use it, and so do networks with one input channel."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from napari_rootseg.io.intensity import bright_level
from napari_rootseg.io.lazy import Box, box_start, boxes, holds, mapped
from napari_rootseg.io.resample import resampled
from napari_rootseg.io.volume import Shape

_HIGHEST_GAIN = 30  # Where nuclei are too few to reach the upper percentile, they stay within this of it.
_SAMPLE_SIZE = 200_000
_ROUNDING_ERROR = 1e-5


@dataclass(frozen=True)
class Percentiles:
    """Values are cut off at `bright`. On the grid, `dark` becomes 0 and `dark + span` becomes 1."""

    bright: float
    dark: float
    span: float

    @classmethod
    def of(cls, frame: Any, grid: Shape) -> Self:
        """Read a large `frame` a part at a time."""
        bright = bright_level(frame)
        return cls(bright, *_levels(_on_grid(frame, bright, grid)))

    @staticmethod
    def scaled(frame: Any, grid: Shape) -> np.ndarray:
        image = np.asarray(_on_grid(frame, bright_level(frame), grid))
        return _scaled(image, *_levels(image))

    def read(self, frame: Any, grid: Shape, box: Box) -> np.ndarray:
        """Return a `box` of the grid, as (1, z, y, x)."""
        return _scaled(_on_grid(frame, self.bright, grid)[box], self.dark, self.span)


def _on_grid(frame: Any, bright: float, grid: Shape) -> Any:
    return resampled(mapped(frame, lambda values: np.minimum(values, bright)), grid)


def _levels(image: Any) -> tuple[float, float]:
    size = image.size
    sample = []
    peak = -np.inf
    flat = np.random.default_rng(0).integers(size, size=_SAMPLE_SIZE) if size > _SAMPLE_SIZE else np.arange(size)
    voxels = np.column_stack(np.unravel_index(flat, image.shape))
    for box in boxes(image.shape):
        part = image[box]
        sample.append(part[*(voxels[holds(box, voxels)] - box_start(box)).T])
        peak = max(peak, float(part.max()))
    dark, bright = np.percentile(np.concatenate(sample), [10, 99.5]).tolist()
    span = max(bright - dark, (peak - dark) / _HIGHEST_GAIN)
    return dark, span if span > _ROUNDING_ERROR * abs(dark) else np.inf


def _scaled(image: np.ndarray, dark: float, span: float) -> np.ndarray:
    image -= dark
    image /= span
    return image[None]
