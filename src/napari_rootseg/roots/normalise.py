"""Putting scans from any scanner on one intensity scale: noise units above the soil."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from napari_rootseg.stacks.intensity import asinh, bright_level
from napari_rootseg.stacks.lazy import box_start, boxes, holds

NORMALISATION = "asinh((value - soil level) / soil noise / 2)"

_BLOCK = (4, 16, 16)
_MOST_BLOCKS = 2000
_SOIL_QUANTILE = 0.85  # Air is darker and quieter than soil, and may fill most of a scan.
_HIGHEST_CONTRAST = 200  # Gives a scan without noise a scale.
_PADDED_SHARE = 0.05


@dataclass(frozen=True)
class Scale:
    """`padding` takes the place of zeros, because their corner with the soil would look like a straight root."""

    level: float
    noise: float
    padding: float = 0

    @classmethod
    def of(cls, scan: Any) -> Self:
        blocks, bright = _sampled_blocks(scan), bright_level(scan)
        level, noise = _statistics(blocks, bright)
        if level > noise and np.mean(blocks == 0) > _PADDED_SHARE:
            return cls(*_statistics(np.where(blocks == 0, level, blocks), bright), level)
        return cls(level, noise)

    def applied(self, scan: np.ndarray) -> np.ndarray:
        """Like `normalise`."""
        if self.padding:
            scan[scan == 0] = self.padding
        return normalise(scan, self.level, self.noise)


def soil_statistics(scan: np.ndarray) -> tuple[float, float]:
    """Return the soil's level and its noise, from the medians and spreads of small blocks."""
    return _statistics(_sampled_blocks(scan), bright_level(scan))


def normalise(scan: np.ndarray, level: float, noise: float) -> np.ndarray:
    """Normalise a float32 `scan` in place, and return it."""
    scan -= level
    scan /= 2 * noise
    return asinh(np.clip(scan, -_HIGHEST_CONTRAST, _HIGHEST_CONTRAST, out=scan))


def _sampled_blocks(scan: Any) -> np.ndarray:
    """Return the values of each block as a row."""
    block = np.minimum(_BLOCK, scan.shape)
    counts = scan.shape // block
    chosen = np.random.default_rng(0).choice(counts.prod(), min(counts.prod(), _MOST_BLOCKS), replace=False)
    corners, rows = np.column_stack(np.unravel_index(chosen, counts)) * block, []
    for box in boxes((counts * block).tolist(), block.tolist()):
        windows = np.lib.stride_tricks.sliding_window_view(scan[box], tuple(block))
        rows.append(windows[*(corners[holds(box, corners)] - box_start(box)).T].reshape(-1, block.prod()))
    return np.vstack(rows)


def _statistics(blocks: np.ndarray, bright: float) -> tuple[float, float]:
    blocks = np.sort(blocks)
    lower, middle, upper = (blocks[:, int(share * blocks.shape[1])] for share in (0.16, 0.5, 0.84))
    # Blocks of padding say nothing of the soil.
    varied = upper > lower if (upper > lower).mean() > 0.05 else slice(None)
    level = float(np.quantile(middle[varied], _SOIL_QUANTILE))
    noise = float(np.quantile((upper - lower)[varied], _SOIL_QUANTILE)) / 2
    # Resampling leaves rounding errors in an even image, which must not pass for contrast.
    return level, max(noise, (bright - level) / _HIGHEST_CONTRAST, 1e-5 * abs(level)) or 1.0
