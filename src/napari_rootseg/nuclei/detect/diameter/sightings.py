"""The nuclei that the network is sure of in samples of a frame, at every scale, each with its score and diameter."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import ndimage

from napari_rootseg.engine.engine import Engine
from napari_rootseg.io.volume import Triple, as_shape
from napari_rootseg.nuclei.detect.blemishes import Blemishes
from napari_rootseg.nuclei.detect.diameter.pyramid import Pyramid
from napari_rootseg.nuclei.detect.network import find_candidates
from napari_rootseg.nuclei.voxels import sphere_diameter
from napari_rootseg.progress import Progress

_SURE = 0.5
_FEWEST_VOXELS = (1.2, 4, 4)  # Across a nucleus at the finest scale.
_SMALLEST = 0.7  # Of the finest scale.
_GRAIN = (1.3, 5, 5)  # What is no larger along any axis may be one photon, spread by a filter.
_SCALE_STEP = 2
_WINDOW, _WINDOWS = np.array([5, 10, 10]), 3  # What is looked at, in diameters, where the whole frame is more.
_DETAIL = 9  # In voxels of the thumbnail. What varies more slowly is background.


def sightings_in(image: np.ndarray, spacing: Triple, scale: float, engine: Engine) -> np.ndarray:
    found = find_candidates(image, spacing, scale, engine)
    diameters = sphere_diameter(found.voxel_counts(_SURE) * math.prod(spacing))
    return np.rec.fromarrays([found.scores[found.kept(_SURE)], diameters], names="score,diameter")


class Sampler:
    def __init__(self, frame: Any, spacing: Triple, engine: Engine) -> None:
        self._engine = engine
        self._finest = float(np.multiply(_FEWEST_VOXELS, spacing).max())
        self._smallest = max(_SMALLEST * self._finest, np.multiply(_GRAIN, spacing).min())
        self._pyramid = Pyramid(Blemishes.of(frame).without_hot_voxels(frame), spacing)
        thumbnail = self._pyramid.thumbnail
        self._detail = np.maximum(thumbnail - ndimage.uniform_filter(thumbnail, _DETAIL), 0)

    def at_every_scale(self, progress: Progress) -> np.ndarray:
        widest = min(self._pyramid.extent[1:]) / 1.5
        count = max(0, int(math.log(widest / self._finest, _SCALE_STEP))) + 1
        sightings = []
        for index in range(count):
            sightings.append(self.at(self._finest * _SCALE_STEP**index))
            progress((index + 1) / count)
        return np.concatenate(sightings)

    def at(self, scale: float) -> np.ndarray:
        """Return the sightings on the grid for nuclei of the diameter `scale`."""
        whole_size = self._pyramid.extent / scale
        if whole_size.prod() <= _WINDOWS * _WINDOW.prod():
            return self._in_window(scale, np.full(3, 0.5), whole_size + 1)
        return np.concatenate([self._in_window(scale, middle, _WINDOW) for middle in self._busiest(scale)])

    def _in_window(self, scale: float, middle: np.ndarray, size: np.ndarray) -> np.ndarray:
        image, spacing = self._pyramid.window(scale, middle, size)
        sightings = sightings_in(image, spacing, scale, self._engine)
        return sightings[sightings["diameter"] >= self._smallest]

    def _busiest(self, scale: float) -> Iterator[np.ndarray]:
        """Yield the middles of the windows with most detail, as shares of each side. A bead takes only one."""
        detail = self._detail.copy()
        size = np.minimum(as_shape(_WINDOW * scale / self._pyramid.extent * detail.shape), detail.shape)
        for _ in range(_WINDOWS):
            busy = ndimage.uniform_filter(detail, (size + 1) // 2, mode="constant")
            middle = np.array(np.unravel_index(busy.argmax(), busy.shape))
            yield (middle + 0.5) / detail.shape
            start = np.clip(middle - size // 2, 0, detail.shape - size)
            detail[tuple(map(slice, start, start + size))] = 0
