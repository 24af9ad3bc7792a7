"""Changes of exposure that leave the truth as it is. Images are (z, y, x), with 0 for no light and objects near 1."""

import numpy as np
from numpy.random import Generator

from napari_rootseg.random_fields import chance, log_uniform
from napari_rootseg.training.options import Options


def with_shot_noise(rng: Generator, image: np.ndarray, photons: float) -> np.ndarray:
    """Add the noise of counting `photons` at brightness 1."""
    light = np.maximum(image, 0)
    return (image + rng.poisson(light * photons) / photons - light).astype(np.float32)


def faded(image: np.ndarray, light_at_bottom: float) -> np.ndarray:
    return image * np.geomspace(1, light_at_bottom, len(image), dtype=np.float32)[:, None, None]


def exposed(rng: Generator, image: np.ndarray, options: Options) -> np.ndarray:
    if options.fading and chance(rng, 0.3):
        image = faded(image, log_uniform(rng, 0.4, 1))
    if options.shot_noise and chance(rng, 0.3):
        image = with_shot_noise(rng, image, log_uniform(rng, 30, 1000))
    return image
