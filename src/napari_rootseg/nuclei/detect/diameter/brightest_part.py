"""The estimate that belongs to a network with one input channel, which knows nuclei of one size only.

It tries many scales on the brightest part of a frame, and measures the labels at the best.
"""

import math
from typing import Any

import numpy as np
from scipy import ndimage

from napari_rootseg.engine.engine import Engine
from napari_rootseg.io.intensity import bright_level
from napari_rootseg.io.lazy import mapped
from napari_rootseg.io.volume import Triple, as_shape
from napari_rootseg.nuclei.detect.diameter.pyramid import Pyramid
from napari_rootseg.nuclei.detect.diameter.sightings import sightings_in
from napari_rootseg.progress import Progress

_FEWEST_VOXELS = (1.2, 4, 4)  # Across a nucleus. In fewer, grains of noise pass for nuclei.
_SCALE_STEP = 1.5
_WINDOW = np.array([5, 11, 11])  # The part of a frame that is looked at, in diameters.


def diameter_in_brightest_part(frame: Any, spacing: Triple, engine: Engine, progress: Progress) -> float | None:
    bright = bright_level(frame)
    smallest = float(np.multiply(_FEWEST_VOXELS, spacing).max())
    pyramid = Pyramid(mapped(frame, lambda values: np.minimum(values, bright)), spacing)

    def tried(diameter: float) -> tuple[float, float]:
        """Return how strongly the frame shows nuclei of about `diameter`, and how large they measure."""
        seen = sightings_in(*pyramid.window(diameter, _brightest(pyramid, diameter), _WINDOW), diameter, engine)
        if not len(seen):
            return 0, diameter
        measured = float(np.median(seen["diameter"]))
        return float((seen["score"] ** 4).sum()) if measured > 0.8 * smallest else 0, measured

    count = max(0, int(math.log(min(pyramid.extent[1:]) / 1.5 / smallest, _SCALE_STEP))) + 1
    trials = []
    for index in range(count):
        trials.append(tried(smallest * _SCALE_STEP**index))
        progress((index + 1) / (count + 2))
    evidence, diameter = max(trials)
    for _ in range(2):
        if evidence:
            evidence, diameter = tried(diameter)
    return diameter if evidence else None


def _brightest(pyramid: Pyramid, diameter: float) -> np.ndarray:
    """Return the middle of the window that holds the most light, as a share of each side."""
    thumbnail = pyramid.thumbnail
    window = np.minimum(as_shape(_WINDOW / 2 * diameter * thumbnail.shape / pyramid.extent), thumbnail.shape)
    light = ndimage.uniform_filter(thumbnail - thumbnail.min(), window, mode="constant")
    return (np.array(np.unravel_index(light.argmax(), light.shape)) + 0.5) / light.shape
