"""What a camera or a program has put into a frame, and is no light from the specimen: hot voxels and black padding."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from napari_rootseg.io.intensity import sampled_rows
from napari_rootseg.io.lazy import Box, LazyArray, grown, within
from napari_rootseg.nuclei.grid import VOXEL_SIZE

_BRIGHT_PERCENTILE = 99.9
_ISOLATED = 6  # A hot voxel stands so many times as high as its neighbours in the slice.
_NEIGHBOURS = np.array([(0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1)])
_LEAST_FIELD = 3  # Diameters. What is narrower, and has black around it, is a nucleus on a black background.
_SAMPLE_STEP = 3


@dataclass(frozen=True)
class Blemishes:
    """Light is seldom under `darkest` or over `bright`. Along x, it is unbroken by `black` for `field` voxels."""

    black: float
    darkest: float
    background: float
    median: float
    bright: float
    field: float

    @classmethod
    def of(cls, frame: Any) -> Self:
        rows = sampled_rows(frame)
        is_lit = rows > (black := float(rows.min()))
        median, bright = np.percentile(rows.ravel()[::_SAMPLE_STEP], [50, _BRIGHT_PERCENTILE]).tolist()
        if not is_lit.any():
            return cls(black, black, black, median, bright, 0)
        low, quartile = np.percentile(rows[is_lit][::_SAMPLE_STEP], [5, 25]).tolist()
        runs = np.count_nonzero(is_lit[..., 1:] > is_lit[..., :-1]) + np.count_nonzero(is_lit[..., 0])
        return cls(black, low - 2 * (quartile - low), quartile, median, bright, np.count_nonzero(is_lit) / runs)

    def without_padding(self, image: np.ndarray, zoom: float) -> np.ndarray:
        """Make it background, in an `image` on a grid with `zoom` voxels for each of the frame's along x."""
        if self.darkest <= self.black or self.field * zoom * VOXEL_SIZE[2] < _LEAST_FIELD:
            return image
        return np.where(image < self.darkest, np.float32(self.background), image)

    def without_hot_voxels(self, frame: Any) -> LazyArray:
        def read(box: Box) -> np.ndarray:
            window = grown(box, (0, 1, 1), frame.shape)
            part = np.asarray(frame[window], np.float32)
            voxels = np.column_stack(np.unravel_index(np.flatnonzero(part > self.bright), part.shape))
            # At a border, the neighbour that is missing is mirrored.
            last = np.subtract(part.shape, 1)
            neighbours = last - np.abs(last - np.abs(voxels + _NEIGHBOURS[:, None]))
            around = np.median(part[*np.moveaxis(neighbours, -1, 0)], 0)
            is_hot = part[*voxels.T] - self.median > _ISOLATED * (around - self.median)
            if is_hot.any():
                part = part.copy()
                part[*voxels[is_hot].T] = around[is_hot]
            return part[within(box, window)]

        return LazyArray(frame.shape, np.float32, read)
