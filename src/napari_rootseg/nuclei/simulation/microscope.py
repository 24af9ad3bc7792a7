"""What a confocal microscope makes of fluorescence."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from napari_rootseg.random_fields import add_specks, log_uniform, smooth_noise, white_noise


@dataclass(frozen=True)
class Microscope:
    """Brightness is that of a nucleus, which gives `photons` in each voxel. `specks` is per cubic diameter.

    `tails` is the light that a wide pinhole lets in from other slices, and `stripes` the shadows of a light sheet.
    `scattering` is the share of the light that is blurred at the bottom, and `flicker` changes slices and lines.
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
    scattering: float = 0.0
    flicker: float = 0.0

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
            light = (light + self.tails * _out_of_focus(rng, light, voxel)) / np.float32(1 + self.tails / 3)
        if self.scattering:
            fraction = np.linspace(0, self.scattering, shape[0], dtype=np.float32)[:, None, None]
            scattered = ndimage.gaussian_filter(light, rng.uniform(0.08, 0.3) / voxel, truncate=2.5)
            light += fraction * (scattered - light)
        glare = np.maximum(1, np.array([1.6, 0.9, 0.9]) / voxel).astype(int)
        light += self.haze * ndimage.uniform_filter(ndimage.uniform_filter(light, glare), glare) + self.background
        light *= np.geomspace(1, self.light_at_bottom, shape[0], dtype=np.float32)[:, None, None]
        light *= np.exp(self.shading * smooth_noise(rng, shape, 3 / voxel))
        if self.stripes:
            light *= np.exp(self.stripes * smooth_noise(rng, shape, np.array([0.5, rng.uniform(0.05, 0.4), 6]) / voxel))
        return light

    def counted(self, rng: Generator, light: np.ndarray) -> np.ndarray:
        if self.flicker:
            lines = white_noise(rng, (*light.shape[:2], 1)) * rng.uniform(0, 0.5)
            light = light * np.exp(self.flicker * (white_noise(rng, (len(light), 1, 1)) + lines))
        counts = rng.poisson(np.maximum(light, 0) * self.photons).astype(np.float32)
        return np.minimum(counts / self.photons + self.read_noise * white_noise(rng, light.shape), self.saturation)


def _out_of_focus(rng: Generator, light: np.ndarray, voxel: np.ndarray) -> np.ndarray:
    """Spread each point into two cones. Spherical aberration makes one of them the longer and the narrower."""
    depth, height, width = light.shape
    distances = (np.arange(depth)[:, None] - np.arange(depth)) * voxel[0]
    lopsided = np.exp(rng.normal(0, 0.4) * np.sign(distances))
    weights = 1 / (1 + (distances / (rng.uniform(0.3, 1.3) * lopsided)) ** 2)
    sigmas = rng.uniform(0.02, 0.12) + log_uniform(rng, 0.06, 0.45) * np.abs(distances) / lopsided
    # The cosine transform mirrors the borders, so no light wraps around.
    spectrum = fft.dctn(light, axes=(1, 2))
    spread = np.zeros_like(light)
    along_y = np.pi * np.arange(height) / (height * voxel[1])
    along_x = np.pi * np.arange(width) / (width * voxel[2])
    squared = (along_y[:, None] ** 2 + along_x**2).astype(np.float32)
    for shift in range(1 - depth, depth):
        pair = max(shift, 0), max(-shift, 0)
        blur = np.float32(weights[pair]) * np.exp(np.maximum(np.float32(-(sigmas[pair] ** 2) / 2) * squared, -30))
        spread[pair[0] : depth - pair[1]] += blur * spectrum[pair[1] : depth - pair[0]]
    return fft.idctn(spread, axes=(1, 2)) / np.float32(weights[depth // 2].sum())
