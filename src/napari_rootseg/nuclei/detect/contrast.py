"""Brightness, judged against each voxel's surroundings, so that nothing far away changes what the network sees."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import ndimage

from napari_rootseg.io.lazy import Box, grown, whole_box, within
from napari_rootseg.io.resample import resample, resampled
from napari_rootseg.io.volume import Shape, as_shape
from napari_rootseg.nuclei.detect.blemishes import Blemishes

NORMALISATION = "asinh of the height above the local background, over the nearest peak's and over the usual one nearby"
CHANNELS = 2

_CELL = np.array([2, 4, 4])  # Of the grid's voxels: half a diameter. The windows below count cells.
_BACKGROUND, _BACKGROUND_BLUR, _PEAK, _NEIGHBOURHOOD = 7, 5, 3, 9
_REACH = 14  # Of all of those, and of the resampling to cells and back.
_FAINTEST, _USUAL_HEIGHT = 0.15, 3  # Both relative to the usual peak nearby.
_ROUNDING_ERROR = 1e-4


@dataclass(frozen=True)
class LocalContrast:
    """Brings a frame to the network's grid as two channels, in which the background is about 0 and nuclei about 1.

    The first shows every body at full height, however dim. The second compares it with its neighbours, or, where it
    has none, with the noise.
    """

    blemishes: Blemishes

    @classmethod
    def of(cls, frame: Any, _grid: Shape) -> Self:
        return cls(Blemishes.of(frame))

    @classmethod
    def scaled(cls, frame: Any, grid: Shape) -> np.ndarray:
        return cls.of(frame, grid).read(frame, grid, whole_box(grid))

    def read(self, frame: Any, grid: Shape, box: Box) -> np.ndarray:
        """Return a `box` of the grid that starts on a whole cell, as (channel, z, y, x)."""
        window = grown(box, (_REACH * _CELL).tolist(), grid)
        image = resampled(self.blemishes.without_hot_voxels(frame), grid)[window]
        image = self.blemishes.without_padding(image, grid[2] / frame.shape[2])
        return local_contrast(image, within(box, window))


def local_contrast(image: np.ndarray, box: Box | None = None) -> np.ndarray:
    """Return both channels for a float32 `image` on the grid, or for a `box` of it."""
    box = box or whole_box(image.shape)
    padded = np.pad(image, np.c_[[0] * 3, -np.array(image.shape) % _CELL], "edge")
    cells = resample(padded, as_shape(padded.shape // _CELL))
    background = ndimage.uniform_filter(ndimage.minimum_filter(cells, _BACKGROUND), _BACKGROUND_BLUR)
    peak = ndimage.uniform_filter(ndimage.maximum_filter(cells - background, _PEAK), _PEAK)
    # A mean of cube roots is hardly moved by one bead, and unlike a geometric mean it bears with zeros.
    usual = ndimage.uniform_filter(np.cbrt(np.maximum(peak, 0)), _NEIGHBOURHOOD) ** 3
    usual = np.maximum(usual, _ROUNDING_ERROR * np.abs(background) + 1e-20)
    heights = image[box] - resampled(background, as_shape(padded.shape))[box]
    channels = np.empty((CHANNELS, *heights.shape), np.float32)
    for channel, unit in zip(channels, (np.maximum(peak, _FAINTEST * usual), _USUAL_HEIGHT * usual), strict=True):
        np.divide(heights, resampled(unit, as_shape(padded.shape))[box], out=channel)
    return channels
