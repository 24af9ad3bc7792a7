"""Training examples: crops of labelled stacks, as the network sees them when the diameter is somewhat off."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from numpy.random import Generator

from napari_rootseg.io.labels import resample_labels
from napari_rootseg.io.resample import resample
from napari_rootseg.io.volume import Shape, as_shape
from napari_rootseg.nuclei.detect.contrast import LocalContrast
from napari_rootseg.nuclei.detect.inputs import Scaling, compress
from napari_rootseg.nuclei.grid import VOXEL_SIZE
from napari_rootseg.nuclei.targets import CENTRE_WEIGHTS, INSIDE_WEIGHTS, TISSUE, TISSUE_WEIGHTS, target_maps
from napari_rootseg.nuclei.training import stacks
from napari_rootseg.nuclei.training.processing import processed
from napari_rootseg.nuclei.training.stacks import DOUBTFUL, UNKNOWN, WALLED, LabelledStack
from napari_rootseg.random_fields import Pool, Turn, any_of, chance, log_uniform

_POOL_SIZE, _USES = 160, 12
_USUAL_FILL, _LEAST_FILL = 0.1, 0.02  # Fractions of a crop that nuclei fill.
_LARGEST_VOLUME = np.array([8, 11, 11])  # In diameters.
_SLIVER = 0.25  # Whether a nucleus counts is unclear when the crop holds less than this share of it.


@dataclass(frozen=True, eq=False)
class _GridVolume:
    """A stack on the network's grid. `image` has its channels last, and `sizes` counts each label's voxels."""

    image: np.ndarray
    labels: np.ndarray
    inside: np.ndarray
    context: np.ndarray
    sizes: np.ndarray


class NucleiExamples:
    """Draws (image, targets) pairs.

    Parameters
    ----------
    real
        A stack that is listed twice is seen twice as often.
    walls
        Real stacks of cell walls without nuclei.
    model_labelled
        Real stacks whose labels are another network's.
    """

    def __init__(
        self,
        real: Sequence[LabelledStack] = (),
        walls: Sequence[np.ndarray] = (),
        simulated: bool = True,
        scaling: type[Scaling] = LocalContrast,
        model_labelled: Sequence[LabelledStack] = (),
    ) -> None:
        self._real = real
        self._walls = walls
        self._scaling = scaling
        fractions: dict[Callable[[Generator], _GridVolume], float] = {
            partial(self._real_volume, real): 0.22 * bool(real),
            partial(self._real_volume, model_labelled): 0.12 * bool(model_labelled),
            self._simulated_volume: 0.58 * simulated,
            self._walled_volume: 0.1 * simulated * bool(walls),
            self._wrong_scale: 0.035 * simulated,
            self._empty_volume: 0.055,
        }
        self._pools = [Pool(make, _POOL_SIZE, _USES) for make in fractions]
        self._fractions = np.divide(list(fractions.values()), sum(fractions.values()))

    def __call__(self, rng: Generator, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        volume = self._pools[rng.choice(len(self._pools), p=self._fractions)].draw(rng)
        image, labels, inside, context = _crop(rng, (volume.image, volume.labels, volume.inside, volume.context), shape)
        is_clear = np.bincount(labels.ravel(), minlength=len(volume.sizes)) >= _SLIVER * volume.sizes
        is_clear[0] = True
        targets = target_maps(labels, inside, volume.sizes)
        # Debris is told from a nucleus by the tissue's map alone, which the user can overrule.
        targets[CENTRE_WEIGHTS : INSIDE_WEIGHTS + 1] *= is_clear[labels] & (context != DOUBTFUL)
        # A packed crop has a hundred times the nuclei of a sparse one, but an error there matters no more to a user.
        targets[CENTRE_WEIGHTS : INSIDE_WEIGHTS + 1] *= np.sqrt(_USUAL_FILL / (inside.mean() + _LEAST_FILL))
        targets[TISSUE], targets[TISSUE_WEIGHTS] = context == WALLED, context != UNKNOWN
        channels = np.moveaxis(image, -1, 0) * np.float32(log_uniform(rng, 0.75, 1.3))
        # Half the bytes, or handing examples from process to process would take longer than drawing them.
        return compress(np.ascontiguousarray(channels)), torch.from_numpy(targets).half().numpy()

    def _real_volume(self, choices: Sequence[LabelledStack], rng: Generator) -> _GridVolume:
        zoom = _random_zoom(rng)
        stack = any_of(rng, choices).part(rng, _LARGEST_VOLUME / zoom)
        stack = stacks.varied(rng, stacks.crowded(rng, stack) if chance(rng, 0.2) else stack)
        if self._walls and chance(rng, 0.08):
            stack = stacks.among_walls(rng, stack, any_of(rng, self._walls))
        return self._on_grid(rng, stack, zoom)

    def _simulated_volume(self, rng: Generator) -> _GridVolume:
        zoom = _random_zoom(rng)
        return self._on_grid(rng, stacks.simulated_stack(rng, zoom), zoom)

    def _walled_volume(self, rng: Generator) -> _GridVolume:
        zoom = _random_zoom(rng)
        return self._on_grid(rng, stacks.markers_among_walls(rng, any_of(rng, self._walls), zoom), zoom)

    def _empty_volume(self, rng: Generator) -> _GridVolume:
        return self._on_grid(rng, stacks.empty_stack(rng), 1)

    def _wrong_scale(self, rng: Generator) -> _GridVolume:
        """Neither a nucleus's own grains nor a cluster of nuclei is one. This lets the diameter be estimated."""
        zoom = log_uniform(rng, 5, 9) if chance(rng, 0.75) else log_uniform(rng, 0.15, 0.22)
        is_real = self._real and chance(rng, 0.5)
        stack = any_of(rng, self._real) if is_real else stacks.simulated_stack(rng, min(zoom, 2.5))
        volume = self._on_grid(rng, stack.part(rng, _LARGEST_VOLUME / zoom), zoom)
        nothing = np.zeros_like(volume.labels)
        return replace(volume, labels=nothing, inside=nothing.astype(np.float32), context=nothing + UNKNOWN)

    def _on_grid(self, rng: Generator, stack: LabelledStack, zoom: float) -> _GridVolume:
        # A wrong z step is a common slip.
        stretch = np.exp(rng.normal(0, [0.3 if chance(rng, 0.15) else 0.12, 0.06, 0.06]))
        stack, grid = processed(rng, stack), as_shape(stack.extent * zoom * stretch / VOXEL_SIZE)
        labels = resample_labels(stack.labels, grid)
        return _GridVolume(
            np.moveaxis(self._scaling.scaled(stack.image, grid), 0, -1),
            labels,
            resample((stack.labels > 0).astype(np.float32), grid).clip(0, 1),
            resample_labels(stack.context, grid),
            np.bincount(labels.ravel()),
        )


def _random_zoom(rng: Generator) -> float:
    """How many times the grid's diameter the nuclei measure."""
    return log_uniform(rng, 0.5, 3.2) if chance(rng, 0.2) else float(np.exp(rng.triangular(-0.38, 0, 0.38)))


def _crop(rng: Generator, arrays: Sequence[np.ndarray], shape: Shape) -> list[np.ndarray]:
    """Cut the same window from each array, flipped and turned at random, and padded with zeros where they are small."""
    arrays = list(map(Turn.random(rng), arrays))
    spare = np.subtract(arrays[0].shape[:3], shape)
    starts = rng.integers(np.maximum(spare, 0) + 1)
    missing = np.maximum(-spare, 0)
    before = rng.integers(missing + 1)
    window = tuple(map(slice, starts, starts + shape))
    crops = []
    for array in arrays:
        crops.append(np.zeros((*shape, *array.shape[3:]), array.dtype))
        crops[-1][tuple(map(slice, before, before + shape - missing))] = array[window]
    return crops
