"""Putting scans from any scanner on one intensity scale: noise units above the soil."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from napari_rootseg.io.intensity import asinh, bright_level
from napari_rootseg.io.lazy import boxes, scaled_box

NORMALISATION = "asinh((value - soil level) / soil noise / 2)"

BLOCK = (4, 16, 16)
_NOISE_QUANTILE = 0.65
_MOST_DRAWN = 0.4  # Of the blocks of a mask, that roots cross.
_HIGHEST_CONTRAST = 200  # Gives a scan without noise a scale.


@dataclass(frozen=True)
class Scale:
    """The soil's level and its noise. `brightward` is the share of its spread that lies above the level."""

    level: float
    noise: float
    brightward: float

    @classmethod
    def of(cls, scan: Any, soil: np.ndarray | None = None) -> Self:
        """`soil` is a mask, with any number of voxels, of where to measure. By default that is everywhere."""
        block = np.minimum(BLOCK, scan.shape)
        counts = scan.shape // block
        levels, noises, brightward = np.empty((3, *counts), np.float32)
        for box in boxes((counts * block).tolist(), block.tolist()):
            own = scaled_box(box, counts * block, counts)
            levels[own], noises[own], brightward[own] = block_statistics(np.asarray(scan[box]))
        chosen = _unpadded(levels, noises)
        if soil is not None:
            middles = (np.arange(count) + 0.5 for count in counts)
            indices = (each * step for each, step in zip(middles, block * soil.shape / scan.shape, strict=True))
            if (in_soil := soil[np.ix_(*(each.astype(int) for each in indices))] & (noises > 0)).any():
                chosen = in_soil
        level, noise = _typical(levels[chosen], noises[chosen])
        # Resampling leaves rounding errors in an even image, which must not pass for contrast.
        noise = max(noise, (bright_level(scan) - level) / _HIGHEST_CONTRAST, 1e-5 * abs(level)) or 1.0
        return cls(level, noise, float(np.median(brightward[chosen])))

    def applied(self, scan: Any) -> np.ndarray:
        """Return a normalised copy of `scan`."""
        return normalise(np.array(scan, np.float32, order="C"), self.level, self.noise)


def soil_statistics(soil: np.ndarray) -> tuple[float, float]:
    """Return the level and the noise of an array that is all soil."""
    return _typical(*block_statistics(soil)[:2])


def normalise(scan: np.ndarray, level: float, noise: float) -> np.ndarray:
    """Normalise a float32 `scan` in place, and return it."""
    scan -= level
    scan /= 2 * noise
    return asinh(np.clip(scan, -_HIGHEST_CONTRAST, _HIGHEST_CONTRAST, out=scan))


def noise_units(normalised: np.ndarray) -> np.ndarray:
    """Undo the compression of a normalised image."""
    return 2 * np.sinh(normalised)


def block_statistics(scan: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the median of each block, its noise, and the share of its spread that lies above the median.

    The noise is that of means of 2 x 2 voxels, which are as wide as a thin root. Interpolating or smoothing a scan
    changes that far less than the noise of one voxel, with which it agrees in an untouched scan of real soil.
    """
    pairs = np.minimum((1, 2, 2), scan.shape)
    scan = scan[tuple(map(slice, scan.shape // pairs * pairs))]
    rows = scan[:, :: pairs[1]] + scan[:, pairs[1] - 1 :: pairs[1]]
    cells = (rows[..., :: pairs[2]] + rows[..., pairs[2] - 1 :: pairs[2]]) / 4
    block = np.minimum(BLOCK // pairs, cells.shape)
    counts = cells.shape // block
    blocks = cells[tuple(map(slice, counts * block))].reshape(np.c_[counts, block].ravel()).transpose(0, 2, 4, 1, 3, 5)
    ranked = np.sort(blocks.reshape(*counts, -1))
    low, lower, middle, upper, high = (
        ranked[..., int(fraction * ranked.shape[-1])] for fraction in (0.02, 0.1, 0.5, 0.9, 0.98)
    )
    return middle, (upper - lower) / 2, np.divide(high - middle, high - low, np.full_like(low, 0.5), where=high > low)


def _typical(levels: np.ndarray, noises: np.ndarray) -> tuple[float, float]:
    return float(np.median(levels)), float(np.quantile(noises, _NOISE_QUANTILE))


def _unpadded(levels: np.ndarray, noises: np.ndarray) -> np.ndarray:
    """Even blocks are padding, which says nothing of the soil. But in a mask or a drawing they are the soil."""
    is_varied = noises > 0
    if is_varied.mean() > _MOST_DRAWN:
        return is_varied
    stands_out = is_varied.any() and np.quantile(levels[is_varied], 0.3) != np.median(levels[~is_varied])
    return is_varied if stands_out else np.ones_like(is_varied)
