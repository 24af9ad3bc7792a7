"""Training examples from a user's annotated scans and root-free soil, mixed with virtual ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from napari_rootseg.engine.engine import Engine
from napari_rootseg.io.volume import Shape, Triple, Volume
from napari_rootseg.random_fields import Turn, chance, log_uniform
from napari_rootseg.roots.finding import Finding
from napari_rootseg.roots.inputs import Survey, network_input
from napari_rootseg.roots.normalise import noise_units
from napari_rootseg.roots.segment import found_on_grid
from napari_rootseg.roots.training.examples import RootExample, RootExamples
from napari_rootseg.roots.training.targets import ROOT, SOIL, UNKNOWN, painted_targets
from napari_rootseg.roots.tuning.options import RootOptions
from napari_rootseg.roots.tuning.truth import border_band
from napari_rootseg.training.augment import exposed
from napari_rootseg.training.sampling import CropSampler

CROP = (16, 48, 48)  # Smaller than the bundled model's, because many steps teach more in minutes than large ones.
_ROOT_LEVEL = 12  # A usual root, in noise units above the soil.
_MOST_SPARSE_GAIN = 20


@dataclass(frozen=True, eq=False)
class TrainingVolume:
    """The network's (channel, z, y, x) input with its `spacing` in mm, and the truth at twice its resolution."""

    image: np.ndarray
    truth: np.ndarray
    spacing: Triple
    name: str = ""

    @classmethod
    def of(
        cls, scan: Volume, t: int, truth: np.ndarray, extra_inputs: Sequence[str] = (), later: Volume | None = None
    ) -> "TrainingVolume":
        frame = scan.view(t)
        survey = Survey.of(scan, frame)
        image = network_input(scan, t, frame, survey, extra_inputs, later)
        return cls(image, survey.grid.from_scan(truth), survey.grid.spacing, scan.name)

    def searched(self, engine: Engine) -> Finding:
        return found_on_grid(np.ascontiguousarray(self.image[: engine.architecture.in_channels]), self.spacing, engine)

    def cut(self, box: tuple[slice, ...]) -> "TrainingVolume":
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
        volumes: Sequence[TrainingVolume],
        soils: Sequence[np.ndarray],
        options: RootOptions,
        extra_inputs: Sequence[str],
        crop: Shape = CROP,
        contrast: float | None = None,
    ) -> None:
        self._volumes = volumes
        self._options = options
        self._simulated = RootExamples(crop, soils, extra_inputs=extra_inputs, contrast=contrast)
        self._simulated_fraction = max(options.simulated_share, len(soils) / (len(soils) + len(volumes)))
        self._sampler = CropSampler(
            [each.coarse(ROOT) for each in volumes], [each.marked() for each in volumes], crop, options
        )

    def __call__(self, rng: Generator, shape: Shape) -> RootExample:
        example = (self._simulated if chance(rng, self._simulated_fraction) else self._real)(rng, shape)
        if self._options.dont_care:
            example.truth[border_band(example.truth == ROOT, self._options.dont_care)] = UNKNOWN
        return example

    def _real(self, rng: Generator, shape: Shape) -> RootExample:
        index, start, weight = self._sampler.draw(rng)
        crop = self._volumes[index].cut(tuple(map(slice, start, start + shape)))
        missing = np.c_[np.zeros(3, int), np.subtract(shape, crop.image.shape[1:])]
        channels = [*(np.pad(channel, missing) for channel in crop.image), np.pad(crop.truth, 2 * missing)]
        *channels, truth = map(Turn.random(rng, shape[1] == shape[2]), channels) if self._options.flips else channels
        signal = noise_units(channels[0]) / _ROOT_LEVEL * log_uniform(rng, 0.8, 1.25)
        channels[0] = np.arcsinh(exposed(rng, signal, self._options) * _ROOT_LEVEL / 2)
        known = np.mean(truth != UNKNOWN)
        # A few strokes would otherwise count for nothing beside a virtual crop, in which every voxel is known.
        gain = min(_MOST_SPARSE_GAIN, 1 / max(known, 1e-9)) if known < 0.5 else 1
        truth = np.ascontiguousarray(truth)
        return RootExample(np.stack(channels), truth, painted_targets(truth), np.array(weight * gain, np.float32))
