"""Training examples: virtual roots in real or synthetic soil."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from napari_rootseg.io.volume import Shape
from napari_rootseg.random_fields import chance
from napari_rootseg.roots.inputs import LATER
from napari_rootseg.roots.training.crops import Crops
from napari_rootseg.roots.training.imaging import Imaging


class RootExample(NamedTuple):
    """A (channel, z, y, x) `image`, its `truth` at twice that size, the targets of its `cells`, and its `weight`."""

    image: np.ndarray
    truth: np.ndarray
    cells: np.ndarray
    weight: np.ndarray = np.ones((), np.float32)


class RootExamples:
    """Draws examples of up to the shape `largest`. `real_soils` and `airs` are scans without roots.

    No root is excused for being faint, so that the network's answer is a probability.
    """

    def __init__(
        self,
        largest: Shape,
        real_soils: Sequence[np.ndarray] = (),
        airs: Sequence[np.ndarray] = (),
        extra_inputs: Sequence[str] = (),
        contrast: float | None = None,
    ) -> None:
        self._crops = Crops(largest, extra_inputs)
        self._extra_inputs = extra_inputs
        self._imaging = Imaging(self._crops.box, real_soils, airs, contrast)

    def __call__(self, rng: Generator, shape: Shape) -> RootExample:
        crop = self._crops(rng, shape)
        if chance(rng, 0.04):
            crop = crop.without_roots()
        image = self._imaging(rng, crop.fraction, crop)
        extras = dict(crop.maps)
        if LATER in self._extra_inputs:
            extras[LATER] = self._imaging(rng, extras[LATER], crop)
        channels = np.stack([image, *(extras[name] for name in self._extra_inputs)], dtype=np.float32)
        return RootExample(channels, crop.truth, crop.cells)
