"""The classical filters for roots, each given the scale and the threshold that score best against the truth."""

import itertools

import numpy as np
from scipy import ndimage

from napari_rootseg import Volume
from napari_rootseg.io.resample import resample
from napari_rootseg.roots.scores import tolerant_counts
from napari_rootseg.scoring import f1_score

SCALES_MM = (0.15, 0.3, 0.45)
_FOUND_FRACTIONS = np.geomspace(2.5, 0.3, 24)  # Of the true mask's size.
_BRIGHTEST = 0.03


def best_f1(scan: Volume, truth: np.ndarray, vesselness: bool) -> float:
    frame, scores = scan.frame(0), []
    frame /= np.maximum(np.median(frame[:, ::4, ::4], axis=(1, 2), keepdims=True), 1)  # This evens out the seams.
    for scale in SCALES_MM:
        smooth = ndimage.gaussian_filter(frame, np.divide(scale, scan.spacing))
        fine = resample(tubeness(smooth, scan.spacing) if vesselness else smooth, truth.shape)
        sample = fine[:, ::3, ::3]
        levels = np.quantile(sample, 1 - _FOUND_FRACTIONS * np.count_nonzero(truth) / truth.size)
        ranks, bright = np.zeros(truth.shape, np.uint8), fine > levels[0]
        ranks[bright] = np.searchsorted(levels, fine[bright])
        scores.append(f1_score(*tolerant_counts(ranks, truth, np.arange(1, len(levels) + 1) / 100)).max())
    return float(max(scores))


def tubeness(image: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    """Sato's measure: the geometric mean of the two strongest downward curvatures, where the image is bright."""
    padded, steps = np.pad(image, 1, "edge"), np.eye(3, dtype=int)
    voxels = np.argwhere(image > np.quantile(image[:, ::3, ::3], 1 - _BRIGHTEST)) + 1
    hessians = np.empty((len(voxels), 3, 3))
    for first, second in itertools.combinations_with_replacement(range(3), 2):
        a, b = steps[first], steps[second]
        terms = (
            [(a, 1), (-a, 1), (0, -2)]
            if first == second
            else [(a + b, 0.25), (-a - b, 0.25), (a - b, -0.25), (b - a, -0.25)]
        )
        curvature = sum(weight * padded[*(voxels + step).T] for step, weight in terms)
        hessians[:, first, second] = hessians[:, second, first] = curvature / (spacing[first] * spacing[second])
    measure = np.zeros_like(image)
    measure[*(voxels - 1).T] = np.sqrt(np.maximum(-np.linalg.eigvalsh(hessians)[:, :2], 0).prod(1))
    return measure
