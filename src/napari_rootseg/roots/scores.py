"""Scoring a root mask against the truth."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from napari_rootseg.scoring import f1_score


def tolerant_f1(found: np.ndarray, truth: np.ndarray, steps: int = 2) -> float:
    """Return the F1 at which a voxel is right if the other mask lies within `steps` city-block steps of it.

    This is the distance-tolerant F1 of Zhao (2019). Two empty masks score 1.
    """
    return float(f1_score(*tolerant_counts(found.astype(bool, copy=False).view(np.uint8), truth, [0.01], steps))[0])


def tolerant_counts(
    percent: np.ndarray, truth: np.ndarray, thresholds: Sequence[float], steps: int = 2, known: np.ndarray | None = None
) -> np.ndarray:
    """Return four counts for each threshold: the arguments of `f1_score`, in voxels.

    Only `known` voxels count as found.
    """
    levels = np.round(100 * np.array(thresholds))[:, None]
    likely = percent >= levels.min()
    found = np.flatnonzero(likely if known is None else likely & known)
    values = percent.ravel()[found]
    is_near = _largest_near(truth.astype(bool, copy=False), found, steps)
    best_near = _largest_near(percent, np.flatnonzero(truth), steps)
    counts = [(each >= levels).sum(1) for each in (values[is_near], values, best_near)]
    return np.array([*counts, np.full(len(levels), len(best_near))])


def _largest_near(values: np.ndarray, flat: np.ndarray, steps: int) -> np.ndarray:
    """Looking around each root voxel is far quicker than dilating a volume that is almost empty."""
    padded = np.pad(values, steps)
    voxels = np.ravel_multi_index(np.unravel_index(flat, values.shape), padded.shape)
    ball = ndimage.iterate_structure(ndimage.generate_binary_structure(3, 1), steps) if steps else np.ones((1, 1, 1))
    largest = np.zeros(len(voxels), values.dtype)
    for shift in np.ravel_multi_index(np.nonzero(ball), padded.shape):
        np.maximum(largest, padded.ravel()[voxels + shift], out=largest)
    return largest
