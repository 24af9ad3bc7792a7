"""What an MRI scanner shows of a pot: soil, roots, air, and their flaws. Intensities are in units of soil noise."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from napari_rootseg.stacks.volume import Shape
from napari_rootseg.textures import add_specks, chance, log_uniform, smooth_noise, white_noise


def synthetic_soil(rng: Generator, shape: Shape, anisotropy: float) -> np.ndarray:
    """Return grainy soil, from dry (noise alone) to wet, with darker and brighter patches."""
    voxel = np.array([1 / anisotropy, 1, 1])
    wetness = 0 if chance(rng, 0.2) else rng.uniform(0.5, 7)
    patches = smooth_noise(rng, shape, voxel * log_uniform(rng, 2, 12))
    water = wetness * np.exp(rng.uniform(0, 0.25) * patches)
    if chance(rng, 0.5):
        water *= np.clip(2 * (smooth_noise(rng, shape, voxel * log_uniform(rng, 1.5, 6)) + rng.uniform(1, 3)), 0, 1)
    grain = smooth_noise(rng, shape, voxel * rng.uniform(0.1, 1.3))
    return np.hypot(water + grain, rng.uniform(0.3, 1) * white_noise(rng, shape))


def embed_roots(rng: Generator, share: np.ndarray, ground: np.ndarray, brightness: np.ndarray | float) -> np.ndarray:
    """Mix roots of `brightness` into `ground`, by the `share` of each voxel that they fill."""
    if chance(rng, 0.6):
        share = ndimage.gaussian_filter(share, rng.uniform(0.2, [0.45, 0.7, 0.7]), mode="nearest", truncate=2.5)
    water = np.exp(rng.uniform(0, 0.25) * smooth_noise(rng, share.shape, (3, 10, 10)))
    root = brightness * water + rng.uniform(0.2, 1) * white_noise(rng, share.shape)
    return ground + share * (root - ground)


def scatter_specks(rng: Generator, ground: np.ndarray, anisotropy: float, brightness: float) -> None:
    """Add drops of water and the bright, dark-rimmed spots that iron grains cause."""
    count = rng.poisson(ground.size * log_uniform(rng, 1e-5, 2e-4))
    sigma = np.array([1 / anisotropy, 1, 1]) * rng.uniform(0.9, 2.2)
    add_specks(rng, ground, count, sigma, brightness, rim=rng.uniform(0, 0.3))


def wall_distance(shape: Shape, axis: np.ndarray, radius: float) -> np.ndarray:
    """Return how far each (y, x) lies outside a cylinder along z, in voxels."""
    y, x = np.ogrid[: shape[1], : shape[2]]
    return (np.hypot(y - axis[0], x - axis[1]) - radius).astype(np.float32)


def surround(rng: Generator, soil: np.ndarray, outside: np.ndarray, air: np.ndarray) -> np.ndarray:
    """Replace `soil` with `air` where the distance `outside` is above 0."""
    return air + np.clip(0.5 - outside / rng.uniform(0.3, 2), 0, 1) * (soil - air)


def air_noise(rng: Generator, shape: Shape, noise: float) -> np.ndarray:
    """Return the magnitude of complex noise, which is all that air shows."""
    return noise * np.hypot(white_noise(rng, shape), white_noise(rng, shape))


def slab_seams(rng: Generator, depth: int) -> np.ndarray:
    """Return the signal left in each slice, as (z, 1, 1): it dips where two slabs of a scan meet."""
    seams = np.arange(rng.uniform(0, 40), depth, rng.uniform(25, 60))
    dips = np.exp(-(((np.arange(depth)[:, None] - seams) / rng.uniform(0.6, 2.5)) ** 2)).sum(1)
    return (1 - rng.uniform(0.1, 0.65) * dips).astype(np.float32)[:, None, None]
