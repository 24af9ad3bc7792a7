"""Scoring a root mask against the truth."""

import numpy as np
from scipy import ndimage


def tolerant_f1(found: np.ndarray, truth: np.ndarray, steps: int = 2) -> float:
    """Return the F1 at which a voxel is right if the other mask lies within `steps` city-block steps of it.

    This is the distance-tolerant F1 of Zhao (2019). Two empty masks score 1.
    """
    if not found.any() or not truth.any():
        return float(found.any() == truth.any())
    precision, recall = _share_near(found, truth, steps), _share_near(truth, found, steps)
    return 2 * precision * recall / (precision + recall) if precision else 0.0


def _share_near(mask: np.ndarray, other: np.ndarray, steps: int) -> float:
    """Looking around each root voxel is far quicker than dilating a volume that is almost empty."""
    padded = np.pad(other.astype(bool, copy=False), steps)
    voxels = np.ravel_multi_index(np.unravel_index(np.flatnonzero(mask), mask.shape), padded.shape)
    ball = ndimage.iterate_structure(ndimage.generate_binary_structure(3, 1), steps) if steps else np.ones((1, 1, 1))
    near = np.zeros(len(voxels), bool)
    for shift in np.ravel_multi_index(np.nonzero(ball), padded.shape):
        near |= padded.ravel()[voxels + shift]
    return float(near.mean())
