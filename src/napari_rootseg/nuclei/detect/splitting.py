"""The post-processing of Khan et al. (2020): from a map of foreground to separate nuclei."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.segmentation import watershed

from napari_rootseg.io.lazy import slabs, whole_box
from napari_rootseg.nuclei.detect.blocks import BlockDetections
from napari_rootseg.nuclei.detect.candidates import Slab, moments_of

# In nucleus diameters.
_OPENING_RADIUS, _SEED_SMOOTHING, _SEED_DISTANCE = 0.18, 0.1, 0.35
_SLAB_VOXELS = 1 << 21


def split(foreground: np.ndarray, voxel: np.ndarray, smallest: float) -> np.ndarray:
    """Open the mask, cut it along the valleys of its distance transform, and drop what is small.

    `voxel` is in diameters, and `smallest` is a share of the volume of a nucleus.
    """
    opened = ndimage.binary_opening(foreground, ball(_OPENING_RADIUS, voxel))
    pieces = ndimage.label(opened)[0]
    labels = np.zeros(foreground.shape, np.int32)
    count = 0
    for number, box in enumerate(ndimage.find_objects(pieces), 1):
        piece = np.pad(pieces[box] == number, 1)
        depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(piece, voxel), _SEED_SMOOTHING / voxel)
        peaks = peak_local_max(
            depth * piece, footprint=np.ones(ball(_SEED_DISTANCE, voxel, 1).shape), exclude_border=False
        )
        seeds = np.zeros(piece.shape, bool)
        seeds[*peaks.T] = True
        markers, found = ndimage.label(seeds, np.ones((3, 3, 3)))
        parts = watershed(-depth, markers, mask=piece)[1:-1, 1:-1, 1:-1]
        labels[box][parts > 0] = parts[parts > 0] + count
        count += found
    is_kept = np.bincount(labels.ravel(), minlength=count + 1) * voxel.prod() >= smallest * math.pi / 6
    is_kept[0] = False
    return (is_kept.cumsum() * is_kept).astype(np.int32)[labels]


def ball(radius: float, voxel: np.ndarray, least_reach: int = 0) -> np.ndarray:
    reach = np.maximum((radius / voxel).astype(int), least_reach)
    offsets = np.moveaxis(np.indices(2 * reach + 1), 0, -1) - reach
    return np.linalg.norm(offsets * voxel, axis=-1) <= radius


def part_of(labels: Any, scores: np.ndarray, voxel: np.ndarray, channels: Sequence[Any]) -> BlockDetections:
    """Describe the `labels` of a whole time point, which have `scores` from the label 1 on."""
    count = len(scores)
    numbers = np.arange(len(scores) + 1)
    boxes = list(slabs(whole_box(labels.shape), _SLAB_VOXELS))
    moments = np.sum([moments_of(labels[box], box, count, channels) for box in boxes], 0)
    coords = moments[:, 1:4] / np.maximum(moments[:, :1], 1) * voxel
    packed = [Slab.pack(box, labels[box], numbers) for box in boxes]
    return BlockDetections(np.arange(count), np.ones(count, bool), scores, coords, moments, packed)


def mean_in(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.asarray(ndimage.mean(values, labels, np.arange(labels.max()) + 1), float).reshape(-1)
