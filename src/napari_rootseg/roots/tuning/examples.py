"""Training examples from a user's annotated scans and root-free soil, mixed with virtual ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from napari_rootseg.roots.examples import RootExamples
from napari_rootseg.roots.loss import MASK, WEIGHTS
from napari_rootseg.roots.tuning.options import RootOptions
from napari_rootseg.roots.tuning.truth import ROOT, SOIL, UNKNOWN, border_band
from napari_rootseg.stacks.volume import Shape
from napari_rootseg.textures import chance, log_uniform, random_turn
from napari_rootseg.unet.augment import exposed
from napari_rootseg.unet.sampling import CropSampler

CROP = (16, 48, 48)  # Smaller than the bundled model's, because many steps teach more in minutes than large ones.
_ROOT_LEVEL = 12  # A usual root, in noise units above the soil.
_MOST_SPARSE_GAIN = 20


@dataclass(frozen=True, eq=False)
class Scene:
    """The network's (channel, z, y, x) input, and the truth at twice its resolution."""

    image: np.ndarray
    truth: np.ndarray

    def cut(self, box: tuple[slice, ...]) -> "Scene":
        fine = tuple(slice(2 * side.start, 2 * side.stop) for side in box)
        return replace(self, image=self.image[:, *box], truth=self.truth[fine])

    def coarse(self, value: int) -> np.ndarray:
        """Which of the image's voxels hold any of `value`."""
        fine = self.truth == value
        fine = fine[::2] | fine[1::2]
        fine = fine[:, ::2] | fine[:, 1::2]
        return fine[..., ::2] | fine[..., 1::2]

    def marked(self) -> np.ndarray:
        """In a full mask the roots are what matters; of scribbles, every stroke does."""
        soil = self.coarse(SOIL)
        return self.coarse(ROOT) | (soil if soil.mean() < 0.5 else False)


class ScanExamples:
    def __init__(
        self,
        scenes: Sequence[Scene],
        soils: Sequence[np.ndarray],
        options: RootOptions,
        extra_inputs: Sequence[str],
        crop: Shape = CROP,
    ) -> None:
        self._scenes, self._options = scenes, options
        self._virtual = RootExamples(crop, soils, extra_inputs=extra_inputs)
        self._virtual_share = max(options.simulated_share, len(soils) / (len(soils) + len(scenes)))
        self._sampler = CropSampler(
            [each.coarse(ROOT) for each in scenes], [each.marked() for each in scenes], crop, options
        )

    def __call__(self, rng: Generator, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        image, targets = (self._virtual if chance(rng, self._virtual_share) else self._real)(rng, shape)
        if self._options.dont_care:
            targets[WEIGHTS][border_band(targets[MASK] > 0, self._options.dont_care)] = 0
        return image, targets

    def _real(self, rng: Generator, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        index, start, weight = self._sampler.draw(rng)
        crop = self._scenes[index].cut(tuple(map(slice, start, start + shape)))
        missing = np.c_[np.zeros(3, int), np.subtract(shape, crop.image.shape[1:])]
        channels = [*(np.pad(channel, missing) for channel in crop.image), np.pad(crop.truth, 2 * missing)]
        *channels, truth = map(random_turn(rng, shape[1] == shape[2]), channels) if self._options.flips else channels
        signal = 2 * np.sinh(channels[0]) / _ROOT_LEVEL * log_uniform(rng, 0.8, 1.25)
        channels[0] = np.arcsinh(exposed(rng, signal, self._options) * _ROOT_LEVEL / 2)
        known = truth != UNKNOWN
        # A few strokes would otherwise count for nothing beside a virtual crop, in which every voxel is known.
        gain = min(_MOST_SPARSE_GAIN, 1 / max(known.mean(), 1e-9)) if known.mean() < 0.5 else 1
        return np.stack(channels), np.stack(
            [truth == ROOT, known * weight * gain, np.zeros_like(known)], dtype=np.float32
        )
