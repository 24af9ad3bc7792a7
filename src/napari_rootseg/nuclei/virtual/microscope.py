"""What a confocal microscope makes of fluorescence."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from napari_rootseg.textures import add_specks, chance, log_uniform, smooth_noise, white_noise


@dataclass(frozen=True)
class Microscope:
    """Brightness is that of a nucleus, which gives `photons` in each voxel. `specks` is per cubic diameter."""

    blur: tuple[float, float] = (0.14, 0.05)
    haze: float = 0.15
    light_at_bottom: float = 0.6
    shading: float = 0.08
    background: float = 0.03
    specks: float = 0.004
    photons: float = 30
    read_noise: float = 0.03
    saturation: float = np.inf

    @classmethod
    def random(cls, rng: Generator, is_faint: bool = False) -> Self:
        """What `is_faint` against its background is worth imaging only with a good camera."""
        microscope = cls(
            blur=(rng.uniform(0.04, 0.27), rng.uniform(0.02, 0.1)),
            haze=log_uniform(rng, 0.03, 0.9),
            light_at_bottom=log_uniform(rng, 0.2, 1),
            shading=rng.uniform(0, 0.3),
            background=log_uniform(rng, 0.005, 0.4),
            specks=log_uniform(rng, 0.003, 0.1) if chance(rng, 0.4) else 0,
            photons=log_uniform(rng, 2.5, 300),
            read_noise=log_uniform(rng, 0.005, 0.25),
            saturation=rng.uniform(0.8, 2) if chance(rng, 0.15) and not is_faint else np.inf,
        )
        if is_faint or chance(rng, 0.25):
            return replace(microscope, photons=log_uniform(rng, 300, 1e4), read_noise=log_uniform(rng, 0.001, 0.02))
        return microscope

    def image(self, rng: Generator, fluorescence: np.ndarray, voxel: np.ndarray) -> np.ndarray:
        shape = fluorescence.shape
        light = fluorescence.copy()
        add_specks(
            rng, light, rng.poisson(self.specks * light.size * voxel.prod()), 0.07 / voxel, log_uniform(rng, 1, 4)
        )
        axial, lateral = self.blur
        light = ndimage.gaussian_filter(light, np.array([axial, lateral, lateral]) / voxel, truncate=2.5)
        glare = np.maximum(1, np.array([1.6, 0.9, 0.9]) / voxel).astype(int)
        light += self.haze * ndimage.uniform_filter(ndimage.uniform_filter(light, glare), glare) + self.background
        light *= np.geomspace(1, self.light_at_bottom, shape[0], dtype=np.float32)[:, None, None]
        light *= np.exp(self.shading * smooth_noise(rng, shape, 3 / voxel))
        counts = rng.poisson(np.maximum(light, 0) * self.photons).astype(np.float32)
        return np.minimum(counts / self.photons + self.read_noise * white_noise(rng, shape), self.saturation)
