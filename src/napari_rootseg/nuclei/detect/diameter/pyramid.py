"""A frame at several resolutions, so that a look at large bodies reads few voxels."""

import math
from typing import Any

import numpy as np

from napari_rootseg.io.resample import resample, resampled
from napari_rootseg.io.volume import Triple, as_shape, triple

_MOST_HELD, _THUMBNAIL_VOXELS = 30_000_000, 1_000_000


class Pyramid:
    def __init__(self, frame: Any, spacing: Triple) -> None:
        self.extent = np.multiply(frame.shape, spacing)
        self._pixel = max(spacing[1:])
        self._levels: list[Any] = [frame]
        while min((finer := self._levels[-1]).shape[1:]) > 32:
            voxel = 2 * max(self.extent[1:] / finer.shape[1:])
            shape = as_shape(np.minimum(self.extent / voxel, frame.shape))
            # The fine levels of a huge frame are read only in the window that is looked at.
            source = finer if isinstance(finer, np.ndarray) else frame
            self._levels.append(resampled(source, shape) if math.prod(shape) > _MOST_HELD else resample(source, shape))
        small = (level for level in self._levels[2:] if level.size <= _THUMBNAIL_VOXELS)
        self.thumbnail = np.asarray(next(small, self._levels[-1]))

    def window(self, diameter: float, middle: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, Triple]:
        """Return `size` diameters around `middle`, which is a share of each side, with their spacing."""
        image = self._levels[int(np.clip(math.log2(diameter / self._pixel / 8), 0, len(self._levels) - 1))]
        spacing = self.extent / image.shape
        shape = np.minimum(as_shape(size * diameter / spacing), image.shape)
        start = np.clip(middle * image.shape - shape / 2, 0, image.shape - shape).astype(int)
        return image[tuple(map(slice, start, start + shape))], triple(spacing)
