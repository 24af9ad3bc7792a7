"""The classical filter for nuclei, given the scales and the threshold that score best against the truth."""

import itertools
from collections.abc import Sequence

import numpy as np
from clicks import Sample
from scipy import ndimage
from scipy.spatial import KDTree

from napari_rootseg.io.resample import convert_points
from napari_rootseg.nuclei.detect.percentiles import Percentiles
from napari_rootseg.nuclei.grid import VOXEL_SIZE, grid_shape
from napari_rootseg.scoring import f1_of_counts

_SIGMAS, _DEPTH_FACTORS, _RATIO = (0.12, 0.16, 0.2, 0.25, 0.3), (0.7, 1, 1.5), 1.6  # In true diameters.
_LEVELS = np.geomspace(0.004, 0.3, 30)
_APART = 0.45


def best_blob_f1(samples: Sequence[Sample]) -> float:
    """Return the pooled F1 of a difference of Gaussians. One setting serves all `samples`."""
    images = [_on_grid(each) for each in samples]
    best = 0.0
    for sigma, factor in itertools.product(_SIGMAS, _DEPTH_FACTORS):
        counts = np.zeros((len(_LEVELS), 3))
        for sample, image in zip(samples, images, strict=True):
            peaks, heights = _peaks(image, np.divide((sigma * factor, sigma, sigma), VOXEL_SIZE))
            points = convert_points(peaks, image.shape, sample.stack.shape)
            counts += [sample.counts(points[heights >= level]) for level in _LEVELS]
        best = max(best, pooled_f1(counts).max())
    return best


def pooled_f1(counts: np.ndarray) -> np.ndarray:
    """Take rows of true positives, false positives and false negatives."""
    return f1_of_counts(counts[..., 0], counts[..., 1:].sum(-1))


def _on_grid(sample: Sample) -> np.ndarray:
    stack = sample.stack
    return Percentiles.scaled(stack.frame(0), grid_shape(stack.shape, stack.spacing, sample.diameter))[0]


def _peaks(image: np.ndarray, sigma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    response = ndimage.gaussian_filter(image, sigma) - ndimage.gaussian_filter(image, _RATIO * sigma)
    peaks = np.argwhere((response == ndimage.maximum_filter(response, 3)) & (response >= _LEVELS[0]))
    peaks = peaks[np.argsort(-response[*peaks.T])]
    is_kept = np.ones(len(peaks), bool)
    for better, worse in sorted(KDTree(peaks * VOXEL_SIZE).query_pairs(_APART)):
        is_kept[worse] &= not is_kept[better]
    return peaks[is_kept].astype(float), response[*peaks[is_kept].T]
