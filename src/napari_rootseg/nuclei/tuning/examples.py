"""Training examples from a user's points, mixed with virtual tissue."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from napari_rootseg.engine.interpolate import interpolate_at
from napari_rootseg.io.volume import Shape
from napari_rootseg.nuclei.detect.inputs import Scaling, compress
from napari_rootseg.nuclei.targets import LOG_SIZE, MAP_COUNT
from napari_rootseg.nuclei.training.examples import NucleiExamples
from napari_rootseg.nuclei.tuning.options import NucleiOptions
from napari_rootseg.nuclei.tuning.targets import point_targets
from napari_rootseg.nuclei.tuning.volumes import TrainingVolume
from napari_rootseg.random_fields import chance, log_uniform, smooth_noise
from napari_rootseg.training.augment import exposed
from napari_rootseg.training.sampling import CropSampler

CROP = (16, 40, 40)  # Smaller than the bundled model's, because many steps teach more in two minutes than large ones.


class PointExamples:
    def __init__(self, volumes: Sequence[TrainingVolume], options: NucleiOptions, scaling: type[Scaling]) -> None:
        self._volumes = volumes
        self._options = options
        self._simulated = NucleiExamples(scaling=scaling)
        foregrounds = [_spots(volume.nuclei, volume.inside.shape) for volume in volumes]
        # In a complete region, all that the starting model takes for a nucleus is as good as marked.
        marked = [
            _spots(np.vstack([volume.marks, *volume.implied]), volume.inside.shape)
            | (volume.complete & (volume.inside > 0.5))
            for volume in volumes
        ]
        self._sampler = CropSampler(foregrounds, marked, CROP, options)

    def __call__(self, rng: Generator, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        if chance(rng, self._options.simulated_share):
            return self._simulated(rng, shape)
        index, start, weight = self._sampler.draw(rng)
        volume = self._volumes[index]
        warp = self._warp(rng)
        middle = start + np.minimum(CROP, volume.inside.shape) // 2 + rng.integers(-2, 3, 3)
        coords = (np.indices(shape).reshape(3, -1).T - np.array(shape) // 2) @ warp.T + middle
        low = np.clip(np.floor(coords.min(0)), 0, np.subtract(volume.inside.shape, 1)).astype(int)
        box = tuple(map(slice, low, np.maximum(coords.max(0).astype(int) + 2, low + 1)))
        known = (*volume.image, volume.inside, volume.log_size, volume.complete, volume.dark)
        maps = np.stack([each[box] for each in known], dtype=np.float32)
        seen = ((coords > -0.5) & (coords < np.subtract(volume.inside.shape, 0.5))).all(1).reshape(shape)
        *channels, inside, log_size, complete, dark = interpolate_at(maps, coords - low).T.reshape(-1, *shape) * seen
        nuclei, artefacts = (
            (marks - middle) @ np.linalg.inv(warp).T + np.array(shape) // 2
            for marks in map(np.vstack, zip((volume.nuclei, volume.artefacts), volume.implied, strict=True))
        )
        targets = point_targets(nuclei, artefacts, inside, complete > 0.5, dark > 0.5, self._options.target)
        targets[MAP_COUNT:] *= weight * seen
        targets[LOG_SIZE] = log_size - np.log(abs(np.linalg.det(warp))) / 3
        gain = log_uniform(rng, 0.7, 1.4) * np.exp(rng.uniform(0, 0.2) * smooth_noise(rng, shape, (6, 12, 12)))
        # One seed gives every channel the same kind of exposure.
        seed = rng.integers(1 << 32)
        image = [exposed(np.random.default_rng(seed), channel * gain, self._options) for channel in channels]
        return compress(np.stack(image, dtype=np.float32)), targets

    def _warp(self, rng: Generator) -> np.ndarray:
        """Return the matrix from a crop's voxels to the volume's. Some crops are not interpolated, which would blur."""
        is_exact = chance(rng, 0.35)
        warp = np.eye(3)
        if self._options.flips:
            angle = np.pi / 2 * (rng.integers(4) if is_exact else rng.uniform(0, 4))
            warp[1:, 1:] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
            warp *= rng.choice([-1, 1], 3)
        return warp if is_exact else warp * np.exp(rng.uniform(-0.2, 0.2) + rng.normal(0, 0.07, 3))


def _spots(coords: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return a mask with a block of about a nucleus's volume at each place."""
    mask = np.zeros(shape, bool)
    voxels = coords.round().astype(int)
    mask[*voxels[((voxels >= 0) & (voxels < shape)).all(1)].T] = True
    return ndimage.maximum_filter(mask, (3, 7, 7))
