"""Soil as MRI shows it, without roots. Intensities are in units of its noise."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from napari_rootseg.io.volume import Shape
from napari_rootseg.random_fields import add_specks, chance, log_uniform, random_window, smooth_noise, white_noise

_SLOW = (3, 13, 13)  # What changes over more voxels than these is shading, not noise.


def in_noise_units(soil: np.ndarray) -> np.ndarray:
    return soil / soil_noise(soil)


def soil_noise(soil: np.ndarray) -> float:
    return max(float((soil - ndimage.uniform_filter(soil, _SLOW)).std()), 1e-6)


def synthetic_soil(rng: Generator, shape: Shape, anisotropy: float) -> np.ndarray:
    """Return grainy soil with Rician noise, from dry (noise alone) to wet, with darker and brighter patches."""
    voxel = np.array([1 / anisotropy, 1, 1])
    wetness = 0 if chance(rng, 0.2) else rng.uniform(0.5, 7)
    patches = smooth_noise(rng, shape, voxel * log_uniform(rng, 2, 12))
    water = wetness * np.exp(rng.uniform(0, 0.25) * patches)
    if chance(rng, 0.5):
        water *= np.clip(2 * (smooth_noise(rng, shape, voxel * log_uniform(rng, 1.5, 6)) + rng.uniform(1, 3)), 0, 1)
    grain = smooth_noise(rng, shape, voxel * rng.uniform(0.1, 1.3))
    return in_noise_units(np.hypot(water + grain, rng.uniform(0.3, 1) * white_noise(rng, shape)))


def cut_from(rng: Generator, scans: Sequence[np.ndarray], shape: Shape) -> np.ndarray:
    """Cut a crop from one of `scans`, each voxel being about as likely as any other."""
    sizes = np.array([scan.size for scan in scans])
    scan = scans[rng.choice(len(scans), p=sizes / sizes.sum())]
    scan = scan.transpose(0, 2, 1) if chance(rng, 0.5) else scan
    return scan[random_window(rng, scan.shape, shape)]


def scatter_specks(rng: Generator, soil: np.ndarray, anisotropy: float, brightness: float) -> None:
    """Add drops of water and the bright, dark-rimmed spots that iron grains cause."""
    count = rng.poisson(soil.size * log_uniform(rng, 1e-5, 2e-4))
    sigma = np.array([1 / anisotropy, 1, 1]) * rng.uniform(0.9, 2.2)
    add_specks(rng, soil, count, sigma, brightness, rim=rng.uniform(0, 0.3))


def add_pockets(rng: Generator, soil: np.ndarray, anisotropy: float, brightness: float) -> None:
    """Add pockets of water: ragged patches that lead nowhere."""
    voxel = np.array([1 / anisotropy, 1, 1])
    field = smooth_noise(rng, soil.shape, voxel * log_uniform(rng, 3, 9)) + 0.25 * smooth_noise(rng, soil.shape, voxel)
    soil += brightness * np.clip(rng.uniform(1, 4) * (field - rng.uniform(2, 2.8)), 0, 1)
