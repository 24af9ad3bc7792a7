"""Scanning a crop of roots: in many soils and pots, with a scanner's flaws, and stored as labs store their scans.

Intensities are in units of the soil's noise.
"""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from napari_rootseg.io.volume import Shape, as_shape
from napari_rootseg.random_fields import Pool, Turn, chance, log_uniform, smooth_noise, white_noise
from napari_rootseg.roots.normalise import normalise, soil_statistics
from napari_rootseg.roots.simulation import scanner, soils
from napari_rootseg.roots.training.crops import WALL, Crop

_POOL_SIZE, _USES = 60, 60


class Imaging:
    """`real_soils` and `airs` are scans without roots. Fields are made in the shape `box`, and crops cut from them.

    With a `contrast`, most roots have about that one.
    """

    def __init__(
        self, box: Shape, real_soils: Sequence[np.ndarray], airs: Sequence[np.ndarray], contrast: float | None = None
    ) -> None:
        self._contrasts = (0.7 * contrast, 1.5 * contrast) if contrast else (4, 14)
        self._box = box
        self._real_soils = [soils.in_noise_units(scan) for scan in real_soils]
        # The edge of a tube may reach into a scan of air.
        self._airs = [soils.in_noise_units(np.minimum(scan, np.percentile(scan, 99))) for scan in airs]
        self._soils = Pool(self._new_soil, 4 * _POOL_SIZE, _USES // 3)
        self._white = Pool(functools.partial(white_noise, shape=box), _POOL_SIZE, _USES)
        self._smooth = Pool(self._new_shading, _POOL_SIZE, _USES)

    def __call__(self, rng: Generator, fraction: np.ndarray, crop: Crop) -> np.ndarray:
        """Return the network's input for roots that fill the `fraction` of each voxel of `crop`."""
        if chance(rng, 0.015):  # A drawing without noise.
            phantom = fraction.copy() if chance(rng, 0.5) else (fraction > 0.1).astype(np.float32)
            return normalise(phantom, 0, log_uniform(rng, 0.005, 0.02))
        shape = as_shape(fraction.shape)
        contrast = log_uniform(rng, *self._contrasts) if chance(rng, 0.86) else log_uniform(rng, 13, 200)
        soil = self._soil(rng, shape)
        plain = soil.copy()
        _add_clutter(rng, soil, crop.anisotropy, contrast)
        scan = self._with_roots(rng, fraction, self._potted(rng, soil, crop, contrast), plain, contrast)
        if chance(rng, 0.2):
            scan *= scanner.slab_seams(rng, shape[0])
        if chance(rng, 0.06):
            scanner.add_bright_plane(rng, scan, brightest=14)
        if chance(rng, 0.1):
            scan.flat[rng.integers(scan.size, size=3)] = log_uniform(rng, 10, 1000)
        scan *= np.exp(np.float32(rng.uniform(0, 0.15)) * _cut(rng, self._smooth, shape))
        scan, plain = _stored(rng, np.stack([scan, plain]), contrast)
        level, noise = soil_statistics(plain)
        # A crop's soil differs from the whole pot's, by which a scan is scaled.
        noise = max(noise, contrast / 200) * rng.lognormal(0, 0.22)
        return normalise(scan, level + noise * rng.normal(0, 0.7), noise)

    def _new_shading(self, rng: Generator) -> np.ndarray:
        return smooth_noise(rng, self._box, np.multiply((3, 10, 10), log_uniform(rng, 0.7, 3)))

    def _new_soil(self, rng: Generator) -> np.ndarray:
        if not self._real_soils or chance(rng, 0.22):
            anisotropy = rng.uniform(3, 4.2) if chance(rng, 0.6) else log_uniform(rng, 1, 3)
            return soils.synthetic_soil(rng, self._box, anisotropy)
        soil = soils.cut_from(rng, self._real_soils, self._box)
        if chance(rng, 0.35):  # Other grains, in the same slices.
            matrix = np.diag([1, *np.full(2, log_uniform(rng, 0.75, 1.3))])
            angle = rng.uniform(0, np.pi / 2)
            matrix[1:, 1:] = matrix[1:, 1:] @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
            soil = ndimage.affine_transform(soil, matrix, order=1, mode="reflect")
        elif chance(rng, 0.25):  # The same spectrum, with no grain that could be learnt by heart.
            spectrum = np.abs(fft.rfftn(soil - soil.mean(), norm="ortho"))
            soil = soil.mean() + fft.irfftn(spectrum * fft.rfftn(white_noise(rng, self._box)), self._box)
        return soils.in_noise_units(soil)

    def _soil(self, rng: Generator, shape: Shape) -> np.ndarray:
        """Mixtures keep the network from learning a few scans by heart."""
        soil = _cut(rng, self._soils, shape)
        if chance(rng, 0.25):
            return soil
        other = _cut(rng, self._soils if chance(rng, 0.7) else self._white, shape)
        angle = rng.uniform(-0.5, 0.9)
        return float(np.cos(angle)) * soil + float(np.sin(angle)) * (other - other.mean())

    def _with_roots(
        self, rng: Generator, fraction: np.ndarray, ground: np.ndarray, soil: np.ndarray, contrast: float
    ) -> np.ndarray:
        shape = as_shape(fraction.shape)
        water = np.exp(np.float32(rng.uniform(0, 0.2)) * _cut(rng, self._smooth, shape))
        noise = np.float32(rng.uniform(0.2, 1)) * _cut(rng, self._white, shape)
        if chance(rng, 0.07):  # Roots dry the soil around them, or wet it.
            around = np.minimum(8 * ndimage.gaussian_filter(fraction, (0.8, 2.5, 2.5), truncate=2), 1)
            ground = ground * (1 + np.float32(rng.uniform(-0.6, 0.15)) * around)
        seen = scanner.blurred(rng, fraction) if chance(rng, 0.4) else fraction
        return scanner.mixed(seen, ground, soil, contrast * water, noise)

    def _potted(self, rng: Generator, soil: np.ndarray, crop: Crop, contrast: float) -> np.ndarray:
        """Let the pot's wall, the soil's surface or the edge of a box cross the crop, with air or padding beyond."""
        shape = as_shape(soil.shape)
        if WALL in crop.maps and chance(rng, 0.85):
            outside = crop.maps[WALL]
        elif chance(rng, 0.05):
            surface = rng.uniform(0, shape[0]) + rng.uniform(0, 1.5) * smooth_noise(rng, shape[1:], 8)
            outside = (np.arange(shape[0], dtype=np.float32)[:, None, None] - surface) * float(rng.choice([-1, 1]))
        elif chance(rng, 0.06):
            outside = _outside_box(rng, shape)
        else:
            return soil
        if chance(rng, 0.25):  # A film of water, whole or in patches.
            patches = np.clip(rng.uniform(0, 1.5) + rng.random() * _cut(rng, self._smooth, shape), 0, 1)
            film = np.exp(-(((outside + 1) / rng.uniform(0.5, 2)) ** 2)) * patches
            soil = soil + rng.uniform(1, min(contrast, 20)) * film
        quietness = 0 if chance(rng, 0.2) else log_uniform(rng, 0.06, 1)
        if self._airs and chance(rng, 0.3):
            air = soils.cut_from(rng, self._airs, shape)
        else:
            air = np.hypot(_cut(rng, self._white, shape), _cut(rng, self._white, shape))
        if chance(rng, 0.3):  # Cut out by a program. Each step of that edge is a straight line through the slices.
            return np.where(outside < 0, soil, quietness * air)
        return scanner.surround(rng, soil, outside, quietness * air)


def _cut(rng: Generator, pool: Pool[np.ndarray], shape: Shape) -> np.ndarray:
    field = Turn.random(rng)(pool.draw(rng))
    start = rng.integers(np.subtract(field.shape, shape) + 1)
    return np.array(field[tuple(map(slice, start, start + shape))], np.float32, order="C")


def _add_clutter(rng: Generator, soil: np.ndarray, anisotropy: float, contrast: float) -> None:
    if chance(rng, 0.35):
        soils.scatter_specks(rng, soil, anisotropy, log_uniform(rng, 4, 1.6 * np.clip(contrast, 4, 40)))
    if chance(rng, 0.05):
        soils.add_pockets(rng, soil, anisotropy, contrast * rng.uniform(0.25, 1))


def _outside_box(rng: Generator, shape: Shape) -> np.ndarray:
    """Return how many voxels each lies beyond a corner or an edge, as of a square pot or of a padded scan."""
    outside = np.full(shape, -np.inf, np.float32)
    for index, size in zip(np.ogrid[tuple(map(slice, shape))], shape, strict=True):
        if chance(rng, 0.7):
            np.maximum(outside, (index - rng.integers(size) - 0.5) * rng.choice([-1, 1]), out=outside)
    return np.maximum(outside, -100)


def _stored(rng: Generator, scans: np.ndarray, contrast: float) -> np.ndarray:
    """Treat (scan, z, y, x) `scans` alike, as a reconstruction, a filter, a window or a narrow type might."""
    if chance(rng, 0.15):
        in_plane = log_uniform(rng, 0.4, 1.8) if chance(rng, 0.8) else 0
        across = rng.uniform(0.35, 1) if not in_plane or chance(rng, 0.3) else 0
        scans = ndimage.gaussian_filter(scans, (0, across, in_plane, in_plane), truncate=2.5)
    level = float(scans[1].mean())
    if chance(rng, 0.09):
        scans = np.maximum(scans, level + rng.uniform(-1.5, 1.1) * float(scans[1].std()))
    if chance(rng, 0.11):
        scans = np.minimum(scans, level + log_uniform(rng, 2.5, 1.1 * max(contrast, 4)))
    if chance(rng, 0.1):
        step = log_uniform(rng, 0.2, 2)
        scans = (scans / step + rng.random()).round() * step
    return scans
