"""Intensities: statistics that a few faulty voxels can't move, and the scale on which the networks see them."""

from typing import Any

import numpy as np

from napari_rootseg.io.lazy import boxes

_HOT_VOXELS = 20
_SAMPLED_SLICES, _SAMPLED_VOXELS = 32, 1_000_000


def bright_level(frame: Any) -> float:
    """Return about the brightest value of a (z, y, x) frame, passing over hot voxels."""
    row_peaks = np.sort(np.concatenate([np.max(frame[box], axis=2).ravel() for box in boxes(frame.shape)]))
    return float(row_peaks[-min(_HOT_VOXELS, 1 + row_peaks.size // 100)])


def sampled_rows(frame: Any, most_slices: int = _SAMPLED_SLICES) -> np.ndarray:
    """Return whole rows from all over a (z, y, x) frame, of which only a few slices are read."""
    depth, height, width = frame.shape[:3]
    slices = np.unique(((np.arange(most_slices) + 0.5) * depth / most_slices).astype(int)).tolist()
    step = 1 + len(slices) * height * width // _SAMPLED_VOXELS
    return np.stack([np.array(frame[z, ::step]) for z in slices])


def asinh(values: np.ndarray) -> np.ndarray:
    """Change a (z, y, x) array in place, and return it. By the logarithm it is several times as quick as NumPy's."""
    for plane in values:
        size = np.abs(plane)
        np.copysign(np.log(size + np.sqrt(size * size + 1)), plane, out=plane)
    return values
