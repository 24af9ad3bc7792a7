"""What an MRI scanner shows of a pot: roots in soil, air, a tube, and flaws. Intensities are in units of soil noise."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from napari_rootseg.io.volume import Shape
from napari_rootseg.random_fields import chance, log_uniform, smooth_noise, white_noise


def embed_roots(
    rng: Generator, fraction: np.ndarray, ground: np.ndarray, soil: np.ndarray, contrast: float
) -> np.ndarray:
    """Mix roots that stand `contrast` above `soil` into `ground`, by the `fraction` of each voxel that they fill."""
    if chance(rng, 0.5):
        fraction = blurred(rng, fraction)
    water = np.exp(rng.uniform(0, 0.2) * smooth_noise(rng, fraction.shape, (3, 10, 10)))
    return mixed(fraction, ground, soil, contrast * water, rng.uniform(0.2, 1) * white_noise(rng, fraction.shape))


def blurred(rng: Generator, fraction: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter(fraction, rng.uniform(0.2, [0.45, 0.7, 0.7]), mode="nearest", truncate=2.5)


def mixed(
    fraction: np.ndarray, ground: np.ndarray, soil: np.ndarray, contrast: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """Like `embed_roots`, with the roots' contrast and noise given for each voxel."""
    # Where real soil dims at a seam, so do the roots in it.
    signal = np.clip((soil.mean((1, 2), keepdims=True) + 1) / (soil.mean() + 1), 0.3, 1.1)
    root = signal * (float(np.median(soil[:, ::3, ::3])) + contrast)
    return ground + fraction * (root + noise - ground)


def wall_distance(rng: Generator, y: np.ndarray, x: np.ndarray, radius: float) -> np.ndarray:
    """Return how far each place lies outside a pot, which a scanner shows a little oval. All are in one unit."""
    oval = rng.uniform(1, 1.04, 2)
    return (np.hypot(y / oval[0], x / oval[1]) - radius).astype(np.float32)


def tube_distance(rng: Generator, z: np.ndarray, y: np.ndarray, x: np.ndarray, bore: float) -> np.ndarray:
    """Return how far each place lies outside a bent, uneven tube along z through (0, 0). All are in mm."""
    first, second, third = (np.sin(z / log_uniform(rng, 6, 40) + rng.uniform(0, 7)) for _ in range(3))
    sway = rng.uniform(0, 1)
    return (np.hypot(y - sway * first, x - sway * second) - bore * (1 + 0.1 * third)).astype(np.float32)


def surround(rng: Generator, inner: np.ndarray, outside: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """Replace `inner` with `outer` where the distance `outside`, in voxels, is above 0."""
    return outer + np.clip(0.5 - outside / rng.uniform(0.3, 2), 0, 1) * (inner - outer)


def air_noise(rng: Generator, shape: Shape, noise: float) -> np.ndarray:
    """Return the magnitude of complex noise, which is all that air shows."""
    return noise * np.hypot(white_noise(rng, shape), white_noise(rng, shape))


def slab_seams(rng: Generator, depth: int) -> np.ndarray:
    """Return the signal left in each slice, as (z, 1, 1): it dips where two slabs of a scan meet."""
    seams = np.arange(rng.uniform(0, 40), depth, rng.uniform(25, 60))
    dips = np.exp(-(((np.arange(depth)[:, None] - seams) / rng.uniform(0.6, 2.5)) ** 2)).sum(1)
    return (1 - rng.uniform(0.1, 0.65) * dips).astype(np.float32)[:, None, None]


def shading(rng: Generator, shape: Shape) -> np.ndarray:
    return np.exp(rng.uniform(0, 0.15) * smooth_noise(rng, shape, (10, 30, 30)))


def add_bright_plane(rng: Generator, scan: np.ndarray, brightest: float = 6) -> None:
    """Brighten one plane, as where slabs overlap or a stray frequency is picked up."""
    plane = np.moveaxis(scan, rng.choice([0, 0, 1, 2]), 0)
    plane = plane[rng.integers(len(plane))]
    plane += log_uniform(rng, 1, brightest) * (
        1 + rng.uniform(0, 0.3) * smooth_noise(rng, plane.shape, log_uniform(rng, 1, 8))
    )
