"""Telling a frame of pure noise. At the smallest diameters, its grains look like nuclei to the network."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import ndimage

from napari_rootseg.io.intensity import bright_level, sampled_rows
from napari_rootseg.io.lazy import middle_of
from napari_rootseg.nuclei.detect.blemishes import Blemishes
from napari_rootseg.random_fields import offsets_near

GRAINY = "grainy"
"""A model with this fact was taught nuclei in stacks that look like filtered noise, as hollow ones do."""

_CORRELATED = 4  # In standard errors.
_BEYOND_FILTERS, _FAR_LIKENESS = 8, 0.08  # Pixels, and the correlation that a filter and chance may leave there.
_BODY = 0.4  # Half of the side of a box in a nucleus, in diameters.
_STANDS_OUT = 10  # In standard errors. Chance clusters of photons reach about 8.
_STANDS_OUT_FILTERED = 3.2  # Times the height of the brightest hundredth. Chance reaches about 2.7.
_SAMPLE = (32, 128, 128)
_MOST_CHECKED = 50
_NEXT_SLICE_LIKENESS = 0.03  # The light of a nucleus always reaches the next slice.
_SURE, _POSSIBLE, _SURE_FRACTION = 0.6, 0.15, 0.25


@dataclass(frozen=True)
class Noise:
    """Unless it `is_white`, it has been filtered, or else it is a mass of the smallest nuclei."""

    mean: float
    spread: float
    is_white: bool

    @classmethod
    def of(cls, frame: Any) -> Self | None:
        """Return None if even distant pixels are alike, as in most images of something."""
        rows = sampled_rows(frame)
        rows = np.asarray(Blemishes.of(rows).without_hot_voxels(rows))
        rows = np.minimum(rows, bright_level(rows))
        mean = float(rows.mean(dtype=float))
        spread = float(rows.std(dtype=float))
        rows = (rows - np.float32(mean)) / np.float32(spread or 1)
        if _likeness(rows, 1) * np.sqrt(rows.size) <= _CORRELATED:
            return cls(mean, spread, is_white=True)
        is_grainy = rows.shape[2] > 3 * _BEYOND_FILTERS and abs(_likeness(rows, _BEYOND_FILTERS)) < _FAR_LIKENESS
        return cls(mean, spread, is_white=False) if is_grainy else None

    def explains(self, frame: Any, centres: np.ndarray, scores: np.ndarray, voxel: np.ndarray) -> bool:
        """Whether nothing speaks for any of the `centres`, which come best first. `voxel` is in diameters."""
        near = (offsets_near(centre.round(), _BODY / voxel, frame.shape)[0] for centre in centres[:_MOST_CHECKED])
        bodies = (body for box in near if (body := frame[box]).size)
        if self.is_white:
            return all((body.mean() - self.mean) * np.sqrt(body.size) <= _STANDS_OUT * self.spread for body in bodies)
        sample = middle_of(frame, _SAMPLE)
        is_deep = _likeness(((sample - self.mean) / self.spread).T, 1) > _NEXT_SLICE_LIKENESS
        # Among grains the network is sure of few, and among packed nuclei of most.
        if is_deep and np.count_nonzero(scores >= _SURE) > _SURE_FRACTION * np.count_nonzero(scores >= _POSSIBLE):
            return False
        size = 2 * (_BODY / voxel).astype(int) + 1
        usual, high = np.percentile(ndimage.uniform_filter(sample, size), [50, 99])
        return all(
            (body.mean() - usual) * np.sqrt(body.size / size.prod()) <= _STANDS_OUT_FILTERED * (high - usual)
            for body in bodies
        )


def _likeness(rows: np.ndarray, lag: int) -> float:
    return float((rows[..., lag:] * rows[..., :-lag]).mean(dtype=float))
