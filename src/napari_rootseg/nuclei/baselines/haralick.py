"""Nine of Haralick's texture features, in a window around every pixel of a slice.

The co-occurrence matrix is symmetric, and counts neighbours along x and along y together. It is never built. Six
features are sums over the window's pairs. The other three need the count of each kind of pair, which is a box sum.
"""

import numpy as np
from scipy.special import xlogy

WINDOW, LEVELS = 11, 16
NAMES = (
    "angular second moment",
    "contrast",
    "correlation",
    "variance",
    "inverse difference moment",
    "sum average",
    "sum variance",
    "sum entropy",
    "entropy",
)

_PAIRS = 2 * WINDOW * (WINDOW - 1)  # At most 255, so that a count fits in a byte.
_FRACTIONS = np.arange(_PAIRS + 1) / _PAIRS
_INFORMATION = (-xlogy(_FRACTIONS, _FRACTIONS) / np.log(2)).astype(np.float32)
_STRIP_PIXELS = 40_000  # The maps of a strip stay in the processor's cache.


def haralick_features(levels: np.ndarray) -> np.ndarray:
    """Take a (y, x) slice of whole numbers under `LEVELS` to float32 (y, x, 9). Its border is mirrored."""
    padded = np.pad(levels.astype(np.uint8), WINDOW // 2, "reflect")
    rows = max(32, _STRIP_PIXELS // levels.shape[1])
    return np.concatenate([_strip(padded[y : y + rows + WINDOW - 1]) for y in range(0, len(levels), rows)])


def _strip(image: np.ndarray) -> np.ndarray:
    pairs = [(image[:, :-1], image[:, 1:]), (image[:-1], image[1:])]
    sums = [a + b for a, b in pairs]
    gaps = [np.maximum(a, b) - np.minimum(a, b) for a, b in pairs]
    mean_sum = _window_sums([each.astype(np.int32) for each in sums]) / _PAIRS
    sum_variance = _window_sums([each.astype(np.int32) ** 2 for each in sums]) / _PAIRS - mean_sum**2
    contrast = _window_sums([each.astype(np.int32) ** 2 for each in gaps]) / _PAIRS
    closeness = _window_sums([1 / (1 + each.astype(np.float32) ** 2) for each in gaps]) / _PAIRS
    variance = (sum_variance + contrast) / 4
    correlation = np.divide(sum_variance - contrast, 4 * variance, out=np.ones_like(variance), where=variance > 1e-9)

    kinds = [total.astype(np.uint16) * LEVELS + gap for total, gap in zip(sums, gaps, strict=True)]
    present = np.flatnonzero(sum(np.bincount(each.ravel(), minlength=2 * LEVELS**2) for each in kinds))
    energy = np.zeros(variance.shape, np.uint32)
    entropy, sum_entropy = np.zeros((2, *variance.shape), np.float32)
    for total in np.unique(present // LEVELS):
        with_total = np.zeros(variance.shape, np.uint8)
        for kind in present[present // LEVELS == total].tolist():
            count = _window_sums([(each == kind).view(np.uint8) for each in kinds])
            with_total += count
            # A pair of unlike levels is spread over two cells of the matrix.
            squared = np.square(count, dtype=np.uint16)
            energy += squared
            if not kind % LEVELS:
                energy += squared
            entropy += _INFORMATION.take(count)
        sum_entropy += _INFORMATION.take(with_total)
    entropy += _window_sums([(each > 0).view(np.uint8) for each in gaps]) / np.float32(_PAIRS)
    features = (energy / (2 * _PAIRS**2), contrast, correlation, variance, closeness, mean_sum, sum_variance)
    return np.stack([*features, sum_entropy, entropy], -1, dtype=np.float32)


def _window_sums(values: list[np.ndarray]) -> np.ndarray:
    """Sum a value of the pairs along x, and of those along y, over the pairs in each window."""
    along_x, along_y = values
    return _run(_run(along_x, WINDOW).T, WINDOW - 1).T + _run(_run(along_y, WINDOW - 1).T, WINDOW).T


def _run(values: np.ndarray, length: int) -> np.ndarray:
    """Return the sums of `length` rows that follow each other, by doubling."""
    if length == 1:
        return values
    half = _run(values, length // 2)
    doubled = half[: -(length // 2)] + half[length // 2 :]
    return doubled[:-1] + values[length - 1 :] if length % 2 else doubled
