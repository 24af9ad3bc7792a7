"""What a confocal microscope makes of fluorescence."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from napari_rootseg.textures import add_specks, log_uniform, smooth_noise, white_noise


@dataclass(frozen=True)
class Microscope:
    """Brightness is that of a nucleus, which gives `photons` in each voxel. `specks` is per cubic diameter.

    `tails` is the light that a wide pinhole lets in from other slices, and `stripes` the shadows of a light sheet.
    """

    blur: tuple[float, float] = (0.14, 0.05)
    haze: float = 0.15
    light_at_bottom: float = 0.6
    shading: float = 0.08
    background: float = 0.03
    specks: float = 0.004
    photons: float = 30
    read_noise: float = 0.03
    saturation: float = np.inf
    tails: float = 0.0
    stripes: float = 0.0

    def image(self, rng: Generator, fluorescence: np.ndarray, voxel: np.ndarray) -> np.ndarray:
        return self.counted(rng, self.focused(rng, fluorescence, voxel))

    def focused(self, rng: Generator, fluorescence: np.ndarray, voxel: np.ndarray) -> np.ndarray:
        """Return the light that reaches the detector."""
        shape = fluorescence.shape
        light = fluorescence.copy()
        add_specks(
            rng, light, rng.poisson(self.specks * light.size * voxel.prod()), 0.07 / voxel, log_uniform(rng, 1, 4)
        )
        axial, lateral = self.blur
        light = ndimage.gaussian_filter(light, np.array([axial, lateral, lateral]) / voxel, truncate=2.5)
        if self.tails:
            reach = np.array([rng.uniform(0.5, 1.5), *[rng.uniform(0.08, 0.3)] * 2])
            light += self.tails * ndimage.gaussian_filter(light, reach / voxel, truncate=2.5)
        glare = np.maximum(1, np.array([1.6, 0.9, 0.9]) / voxel).astype(int)
        light += self.haze * ndimage.uniform_filter(ndimage.uniform_filter(light, glare), glare) + self.background
        light *= np.geomspace(1, self.light_at_bottom, shape[0], dtype=np.float32)[:, None, None]
        light *= np.exp(self.shading * smooth_noise(rng, shape, 3 / voxel))
        if self.stripes:
            light *= np.exp(self.stripes * smooth_noise(rng, shape, np.array([0.5, rng.uniform(0.05, 0.4), 6]) / voxel))
        return light

    def counted(self, rng: Generator, light: np.ndarray) -> np.ndarray:
        counts = rng.poisson(np.maximum(light, 0) * self.photons).astype(np.float32)
        return np.minimum(counts / self.photons + self.read_noise * white_noise(rng, light.shape), self.saturation)
