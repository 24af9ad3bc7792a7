"""Each classical method, from a time point to its nuclei."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.segmentation import watershed

from napari_rootseg.io.intensity import bright_level, sampled_rows
from napari_rootseg.io.labels import resample_labels
from napari_rootseg.io.volume import MILLIMETRES, Triple, Volume, as_shape
from napari_rootseg.nuclei.detect.blocks import BlockDetections, judged
from napari_rootseg.nuclei.detect.noise import Noise
from napari_rootseg.nuclei.detect.options import DetectOptions, Method
from napari_rootseg.nuclei.detect.percentiles import Percentiles
from napari_rootseg.nuclei.detect.splitting import mean_in, part_of, split
from napari_rootseg.nuclei.grid import VOXEL_SIZE, grid_shape
from napari_rootseg.nuclei.marks import Annotations
from napari_rootseg.progress import Progress, nth, portion

_DOG_SIGMA, _DOG_RATIO = 0.2, 1.6
_DOG_HALF_SCORE = 0.04  # The response that scores 0.5, where the brightest nuclei are 1.


def classical_parts(
    volume: Volume,
    times: Sequence[int],
    diameter: float,
    options: DetectOptions,
    examples: Sequence[tuple[Volume, Annotations]],
    progress: Progress,
) -> Iterator[BlockDetections]:
    voxel = np.divide(volume.spacing, diameter)
    classifier = None
    if options.method.learns:
        from napari_rootseg.nuclei.baselines.learning import PixelClassifier

        classifier = PixelClassifier(examples, diameter * MILLIMETRES[volume.unit], options, lambda: progress(0))
    for index, t in enumerate(times):
        frame = volume.frame(t)
        own = nth(progress, index, len(times))
        if options.method is Method.DOG:
            labels, scores = difference_of_gaussians(frame, volume.spacing, diameter)
        else:
            likely = classifier.probability(frame, portion(own, 0, 0.9)) if classifier else brightest_cluster(frame)
            labels = split(likely >= 0.5, voxel, options.smallest)
            scores = mean_in(labels, likely)
        part = part_of(labels, scores, voxel, list((volume.channels_at(t) | {volume.channel or 0: frame}).values()))
        own(1)
        yield judged(part, frame, voxel, Noise.of(frame))


def difference_of_gaussians(frame: np.ndarray, spacing: Triple, diameter: float) -> tuple[np.ndarray, np.ndarray]:
    """Return labels around the peaks of the response, and their scores."""
    (image,) = Percentiles.scaled(frame, grid_shape(as_shape(frame.shape), spacing, diameter))
    sigma = np.divide(_DOG_SIGMA, VOXEL_SIZE)
    response = ndimage.gaussian_filter(image, sigma) - ndimage.gaussian_filter(image, _DOG_RATIO * sigma)
    peaks = peak_local_max(
        response, threshold_abs=_DOG_HALF_SCORE / 19, footprint=np.ones((3, 5, 5)), exclude_border=False
    )
    markers = np.zeros(image.shape, np.int32)
    heights = response[*peaks.T].astype(float)
    markers[*peaks.T] = np.arange(len(peaks)) + 1
    labels = watershed(-response, markers, mask=response > 0)
    labels[response < np.r_[0, heights / 5][labels]] = 0
    return resample_labels(labels, as_shape(frame.shape)), heights / (heights + _DOG_HALF_SCORE)


def brightest_cluster(frame: np.ndarray) -> np.ndarray:
    """k-means with three clusters of intensity. Returns 0.5 where the brightest begins, and 1 from its centre on."""
    from sklearn.cluster import KMeans

    values, counts = np.unique(np.minimum(sampled_rows(frame), bright_level(frame)), return_counts=True)
    if len(values) < 3:
        return (frame > values[0]).astype(np.float32)
    starts = np.linspace(values[0], values[-1], 7)[1::2, None]
    _, middle, top = np.sort(KMeans(3, init=starts).fit(values[:, None], sample_weight=counts).cluster_centers_[:, 0])
    return np.clip((frame - middle) / (top - middle), 0, 1)
