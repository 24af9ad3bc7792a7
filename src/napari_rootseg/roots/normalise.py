"""Putting scans from any scanner on one intensity scale: noise units above the soil."""

import numpy as np

from napari_rootseg.stacks.intensity import bright_level

NORMALISATION = "asinh((value - soil level) / soil noise / 2)"

_BLOCK = (4, 16, 16)
_MOST_BLOCKS = 2000
_SOIL_QUANTILE = 0.85  # Air is darker and quieter than soil, and may fill most of a scan.
_HIGHEST_CONTRAST = 200  # Gives a scan without noise a scale.


def soil_statistics(scan: np.ndarray) -> tuple[float, float]:
    """Return the soil's level and its noise, from the medians and spreads of small blocks."""
    block = np.minimum(_BLOCK, scan.shape)
    windows = np.lib.stride_tricks.sliding_window_view(scan, tuple(block))[:: block[0], :: block[1], :: block[2]]
    count = int(np.prod(windows.shape[:3]))
    chosen = np.random.default_rng(0).permutation(count)[:_MOST_BLOCKS]
    blocks = np.sort(windows[np.unravel_index(chosen, windows.shape[:3])].reshape(len(chosen), -1))
    lower, middle, upper = (blocks[:, int(share * blocks.shape[1])] for share in (0.16, 0.5, 0.84))
    # Blocks of padding say nothing of the soil.
    varied = upper > lower if (upper > lower).mean() > 0.05 else slice(None)
    level = float(np.quantile(middle[varied], _SOIL_QUANTILE))
    noise = float(np.quantile((upper - lower)[varied], _SOIL_QUANTILE)) / 2
    return level, max(noise, (bright_level(scan) - level) / _HIGHEST_CONTRAST) or 1.0


def normalise(scan: np.ndarray, level: float, noise: float) -> np.ndarray:
    """Normalise a float32 `scan` in place, and return it."""
    scan -= level
    scan /= 2 * noise
    return np.arcsinh(np.clip(scan, -_HIGHEST_CONTRAST, _HIGHEST_CONTRAST, out=scan), out=scan)
