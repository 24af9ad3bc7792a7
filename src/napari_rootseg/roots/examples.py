"""Training examples: virtual roots in real or synthetic soil."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from napari_rootseg.roots.drawing import Drawing
from napari_rootseg.roots.inputs import LATER
from napari_rootseg.roots.loss import CENTRELINE, MASK, WEIGHTS
from napari_rootseg.roots.normalise import normalise, soil_statistics
from napari_rootseg.roots.virtual import scanner, soils
from napari_rootseg.roots.virtual.crops import TUBE, WALL, Crop, Crops
from napari_rootseg.stacks.volume import Shape, whole
from napari_rootseg.textures import chance, log_uniform, smooth_noise

_VISIBLE = (0.4, 1.3)  # In noise units: from where a root starts to show, to where it must be found.


class RootExamples:
    """Draws (image, targets) pairs of up to the shape `largest`. `real_soils` and `airs` are scans without roots."""

    def __init__(
        self,
        largest: Shape,
        real_soils: Sequence[np.ndarray] = (),
        airs: Sequence[np.ndarray] = (),
        extra_inputs: Sequence[str] = (),
    ) -> None:
        self._crops, self._extra_inputs = Crops(largest, extra_inputs), extra_inputs
        self._soils, self._airs = ([soils.in_noise_units(scan) for scan in scans] for scans in (real_soils, airs))

    def __call__(self, rng: Generator, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        crop = self._crops(rng, shape)
        roots, extras = crop.roots, dict(crop.maps)
        if chance(rng, 0.02):
            phantom = roots.share if chance(rng, 0.5) else (roots.share > 0.5).astype(np.float32)
            image, contrast = normalise(phantom.copy(), *soil_statistics(phantom)), 100.0
        else:
            if chance(rng, 0.05):
                roots = Drawing(*map(np.zeros_like, roots))
                extras[LATER] = roots.share
            image, contrast = self._scan(rng, roots.seen(min(1, rng.uniform(0.3, 1.5)) * chance(rng, 0.15)), crop)
        if LATER in self._extra_inputs:
            extras[LATER] = self._scan(rng, extras[LATER], crop)[0]
        targets = np.zeros((3, *roots.mask.shape), np.float32)
        targets[MASK], targets[WEIGHTS] = roots.mask, 1
        # Demanding roots that the noise drowns would teach the network to invent them.
        line = np.unravel_index(np.flatnonzero(roots.centreline), roots.mask.shape)
        targets[CENTRELINE][line] = np.interp(contrast * roots.share[*np.floor_divide(line, 2)], _VISIBLE, (0, 1))
        return np.stack([image, *(extras[name] for name in self._extra_inputs)]), targets

    def _scan(self, rng: Generator, share: np.ndarray, crop: Crop) -> tuple[np.ndarray, float]:
        """Return the normalised image, and the contrast of its roots."""
        shape = whole(share.shape)
        soil = self._soil(rng, shape, crop.anisotropy)
        contrast = log_uniform(rng, 4, 15) if chance(rng, 0.82) else log_uniform(rng, 13, 200)
        level, noise = soil_statistics(soil)
        if chance(rng, 0.35):
            soils.scatter_specks(rng, soil, crop.anisotropy, log_uniform(rng, 4, 1.6 * min(contrast, 40)))
        if chance(rng, 0.06):
            soils.add_pockets(rng, soil, crop.anisotropy, contrast * rng.uniform(0.25, 0.9))
        scan = scanner.embed_roots(rng, share, self._potted(rng, soil, crop, contrast), soil, contrast)
        if chance(rng, 0.2):
            scan *= scanner.slab_seams(rng, shape[0])
        if chance(rng, 0.06):
            scanner.add_bright_plane(rng, scan)
        scan *= scanner.shading(rng, shape)
        if chance(rng, 0.1):
            scan.flat[rng.integers(scan.size, size=3)] = log_uniform(rng, 10, 1000)
        if chance(rng, 0.1):  # Stored in 8 bits, with the brightest roots cut off.
            grey = (level + contrast) * rng.uniform(0.8, 2) / 255
            scan = (scan / grey).round().clip(0, 255) * np.float32(grey)
        if chance(rng, 0.2):
            level, noise = soil_statistics(scan)
        return normalise(scan, level + rng.normal(0, 0.4), noise * rng.lognormal(0, 0.15)), contrast

    def _soil(self, rng: Generator, shape: Shape, anisotropy: float) -> np.ndarray:
        if not self._soils or chance(rng, 0.25):
            return soils.synthetic_soil(rng, shape, anisotropy)
        soil = soils.cut_from(rng, self._soils, shape)
        if chance(rng, 0.4):
            # Mixtures keep the network from learning a few scans by heart.
            angle, other = rng.uniform(0, 0.8), soils.cut_from(rng, self._soils, shape)
            soil = float(np.cos(angle)) * soil + float(np.sin(angle)) * (other - other.mean() * rng.random())
        return soil

    def _potted(self, rng: Generator, soil: np.ndarray, crop: Crop, contrast: float) -> np.ndarray:
        """Let the pot's wall or the soil's surface cross the crop, with air or padding beyond it."""
        shape, has_surface = whole(soil.shape), chance(rng, 0.06)
        if not (has_surface or (WALL in crop.maps and chance(rng, 0.85))):
            return soil
        quietness = 0 if chance(rng, 0.1) else log_uniform(rng, 0.08, 1)
        is_real = self._airs and chance(rng, 0.4)
        air = quietness * (soils.cut_from(rng, self._airs, shape) if is_real else scanner.air_noise(rng, shape, 1))
        if has_surface:
            surface = rng.uniform(0, shape[0]) + rng.uniform(0, 1.5) * smooth_noise(rng, shape[1:], 8)
            height = (np.arange(shape[0], dtype=np.float32)[:, None, None] - surface) * float(rng.choice([-1, 1]))
            return scanner.surround(rng, soil, height, air)
        outside = crop.maps[WALL]
        if chance(rng, 0.2):
            film = np.exp(-(((outside + 1) / rng.uniform(0.7, 2)) ** 2)) * np.exp(0.2 * smooth_noise(rng, shape, 8))
            soil = soil + rng.uniform(1, min(contrast, 12) / 2) * film
        # Beside soil that is as dark as air, a calibration tube can't be told from a tap root.
        if chance(rng, 0.5) and soil.mean() > 2.5 and quietness < 0.6:
            air = scanner.surround(rng, air + (soil.mean() + contrast) * rng.uniform(0.7, 2), crop.maps[TUBE], air)
        return scanner.surround(rng, soil, outside, air)
