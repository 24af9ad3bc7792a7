"""Intensity statistics that a few faulty voxels can't move."""

import numpy as np

_HOT_VOXELS = 20


def bright_level(frame: np.ndarray) -> float:
    """Return about the brightest value of a (z, y, x) frame, passing over hot voxels."""
    row_peaks = np.sort(frame.max(axis=2), axis=None)
    return float(row_peaks[-min(_HOT_VOXELS, 1 + row_peaks.size // 100)])
