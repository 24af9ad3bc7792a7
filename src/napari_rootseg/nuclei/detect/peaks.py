"""Where the network's maps show a nucleus."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, logit

from napari_rootseg.engine.model import LOWEST_THRESHOLD
from napari_rootseg.nuclei.grid import VOXEL_SIZE
from napari_rootseg.nuclei.targets import CENTRE, LOG_SIZE, OFFSETS

FIXED_POINT = 1024
"""Maps are kept as int16, in these parts of 1."""

_SAME_NUCLEUS = 0.35  # Of its own diameter.
_SIZES = (0.4, 3.5)


class Peaks(NamedTuple):
    """Best first: the `voxels` of the grid, the `centres` that they point to, and `sizes` in the grid's diameters."""

    voxels: np.ndarray
    centres: np.ndarray
    scores: np.ndarray
    sizes: np.ndarray


def peaks_of(maps: np.ndarray) -> Peaks:
    voxels = _maxima(maps[CENTRE])
    values = maps[:, *voxels.T].T / FIXED_POINT
    centres = voxels + values[:, OFFSETS] / VOXEL_SIZE
    sizes = np.exp(values[:, LOG_SIZE]).clip(*_SIZES) if len(maps) > LOG_SIZE else np.ones(len(voxels))
    coords = centres * VOXEL_SIZE
    kept = np.ones(len(centres), bool)
    for better, near in enumerate(KDTree(coords).query_ball_point(coords, _SAME_NUCLEUS * sizes)):
        if kept[better] and len(near) > 1:
            kept[[worse for worse in near if worse > better]] = False
    return Peaks(voxels[kept], centres[kept], expit(values[kept, CENTRE]), sizes[kept])


def _maxima(heat: np.ndarray) -> np.ndarray:
    padded = np.pad(heat, 1, constant_values=np.iinfo(heat.dtype).min)
    values = padded.ravel()
    peaks = np.flatnonzero(values >= int(logit(LOWEST_THRESHOLD) * FIXED_POINT))
    for step in itertools.product((-1, 0, 1), repeat=3):
        peaks = peaks[values[peaks] >= values[peaks + np.dot(step, padded.strides) // padded.itemsize]]
    return np.column_stack(np.unravel_index(peaks[np.argsort(-values[peaks], kind="stable")], padded.shape)) - 1
