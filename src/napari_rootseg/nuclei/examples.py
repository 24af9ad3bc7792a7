"""Training examples: labelled real stacks and virtual tissue, at many scales and exposures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from napari_rootseg.nuclei.grid import compress, grid_shape, to_grid
from napari_rootseg.nuclei.targets import CENTRE_WEIGHTS, INSIDE_WEIGHTS, TISSUE, TISSUE_WEIGHTS, target_maps
from napari_rootseg.nuclei.virtual.microscope import Microscope
from napari_rootseg.nuclei.virtual.specimen import Specimen
from napari_rootseg.nuclei.virtual.tissue import Tissue
from napari_rootseg.nuclei.voxels import sphere_diameter
from napari_rootseg.stacks.labels import resample_labels
from napari_rootseg.stacks.resample import resample
from napari_rootseg.stacks.volume import Shape, Volume, triple, whole
from napari_rootseg.textures import Turn, chance, log_uniform, smooth_noise, white_noise

WALLED, DEBRIS = 1, 2

_POOL_SIZE = 80
_SLIVER = 0.3  # Whether a nucleus counts is unclear when the crop holds less than this share of it.


@dataclass(frozen=True, eq=False)
class LabelledStack:
    """A float32 (z, y, x) image with a label for every nucleus. `voxel` is its voxel size in nucleus diameters.

    `context` is `WALLED` in tissue with cell walls, `DEBRIS` in what only looks like a nucleus, and else 0.
    """

    image: np.ndarray
    labels: np.ndarray
    voxel: np.ndarray
    context: np.ndarray | None = None

    @classmethod
    def of(cls, stack: Volume, labels: np.ndarray) -> Self:
        sizes = np.bincount(labels.ravel())[1:]
        diameter = sphere_diameter(np.median(sizes[sizes > 0]) * np.prod(stack.spacing))
        return cls(stack.frame(0), labels.astype(np.int32), np.divide(stack.spacing, diameter))


@dataclass(frozen=True, eq=False)
class _Scene:
    """A stack on the network's grid. With no `context`, that is unknown."""

    image: np.ndarray
    labels: np.ndarray
    inside: np.ndarray
    sizes: np.ndarray
    context: np.ndarray | None = None


class _Pool:
    """Making a scene costs far more than cropping one, so each is cropped about `uses` times."""

    def __init__(self, make: Callable[[Generator], _Scene], uses: int) -> None:
        self._make, self._uses = make, uses
        self._scenes: list[_Scene] = []

    def draw(self, rng: Generator) -> _Scene:
        if not self._scenes or chance(rng, 1 / self._uses):
            self._scenes = [self._make(rng), *self._scenes][:_POOL_SIZE]
        return self._scenes[rng.integers(len(self._scenes))]


class NucleiExamples:
    """Draws (image, targets) pairs. A stack that is listed twice in `real` is seen twice as often."""

    def __init__(self, real: Sequence[LabelledStack] = (), simulated: bool = True) -> None:
        self._real = real
        self._pools = [
            _Pool(lambda rng: _rescaled(rng, self._real_stack(rng)), uses=12),
            _Pool(lambda rng: _rescaled(rng, simulated_stack(rng)), uses=20),
            _Pool(self._wrong_scale, uses=24),
            _Pool(_empty_scene, uses=6),
        ]
        shares = np.array([0.42 if real else 0, 0.49 * simulated, 0.05 * simulated, 0.04])
        self._shares = shares / shares.sum()

    def __call__(self, rng: Generator, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        scene = self._pools[rng.choice(len(self._pools), p=self._shares)].draw(rng)
        context = np.zeros_like(scene.labels) if scene.context is None else scene.context
        image, labels, inside, context = _crop(rng, (scene.image, scene.labels, scene.inside, context), shape)
        whole_enough = np.bincount(labels.ravel(), minlength=len(scene.sizes)) >= _SLIVER * scene.sizes
        targets = target_maps(labels, inside)
        # Debris is told from a nucleus by the tissue's map alone, which the user can overrule.
        targets[[CENTRE_WEIGHTS, INSIDE_WEIGHTS]] = (whole_enough[labels] | (labels == 0)) & (context != DEBRIS)
        targets[TISSUE], targets[TISSUE_WEIGHTS] = context == WALLED, scene.context is not None
        gain = log_uniform(rng, 0.2, 20) if chance(rng, 0.15) else log_uniform(rng, 0.45, 1.7)
        floor = rng.uniform(0, 0.6) if chance(rng, 0.12) else 0
        return compress(image * gain + floor), targets

    def _real_stack(self, rng: Generator) -> LabelledStack:
        stack = self._real[int(rng.integers(len(self._real)))]
        dark, bright = np.percentile(stack.image[:, ::3, ::3], [10, 99.5]).tolist()
        image, labels = (stack.image - dark) / (bright - dark), stack.labels
        stride = int(rng.integers(1, max(1, int(0.45 / stack.voxel[0])) + 1)) if chance(rng, 0.3) else 1
        slices = slice(rng.integers(stride), None, stride)
        image, labels, voxel = image[slices], labels[slices], stack.voxel * [stride, 1, 1]
        if chance(rng, 0.6):
            angle = rng.uniform(0, 90)
            image, labels = (
                ndimage.rotate(a, angle, (1, 2), False, order=order) for a, order in ((image, 1), (labels, 0))
            )
        image = np.sign(image) * np.abs(image) ** log_uniform(rng, 0.75, 1.3)
        image *= np.exp(rng.uniform(0, 0.35) * smooth_noise(rng, image.shape, 1.5 / voxel))
        if chance(rng, 0.4):
            image += log_uniform(rng, 0.01, 0.15) * white_noise(rng, image.shape)
        return LabelledStack(image, labels, voxel)

    def _wrong_scale(self, rng: Generator) -> _Scene:
        """Nuclei far too large or small hold none of the right size. This is what lets the diameter be estimated."""
        stack = self._real_stack(rng) if self._real and chance(rng, 0.5) else simulated_stack(rng)
        image, zoom = stack.image, log_uniform(rng, 0.12, 0.3)
        if chance(rng, 0.65):
            zoom = log_uniform(rng, 3, 6)
            nuclei = np.argwhere(stack.labels)
            middle = rng.choice(nuclei) if len(nuclei) else np.array(image.shape) // 2
            reach = np.ceil(4 / zoom / stack.voxel).astype(int)
            image = image[tuple(map(slice, np.maximum(middle - reach, 0), middle + reach))]
        scene = _without_nuclei(to_grid(image, grid_shape(whole(image.shape), triple(stack.voxel), 1 / zoom)))
        return replace(scene, context=None)


def simulated_stack(rng: Generator) -> LabelledStack:
    depth = 1 / log_uniform(rng, 1.9, 7)
    width = min(depth, max(depth / 9, 1 / log_uniform(rng, 6, 17 if depth > 0.35 else 12)))
    tissue, voxel = Tissue.random(rng), np.array([depth, width, width])
    shape = whole(np.array([6.5, 12, 11] if tissue.outline == "root" else [6.5, 9, 9]) / voxel)
    light, labels, debris, walled = Specimen(rng, tissue, shape, voxel).draw(rng)
    image = Microscope.random(rng, tissue.is_faint).image(rng, light, voxel)
    if chance(rng, 0.1):
        image = np.maximum(image, np.quantile(image, rng.uniform(0.2, 0.5)))
    return LabelledStack(image.astype(np.float32), labels, voxel, np.where(debris, DEBRIS, WALLED * walled))


def _rescaled(rng: Generator, stack: LabelledStack) -> _Scene:
    """Bring `stack` to the grid as it would be with a diameter that is somewhat off."""
    diameter = np.exp(rng.triangular(-0.5, 0, 0.45) + rng.normal(0, [0.15, 0.06, 0.06]))
    shape = grid_shape(whole(stack.image.shape), triple(stack.voxel), diameter)
    labels = resample_labels(stack.labels, shape)
    inside = resample((stack.labels > 0).astype(np.float32), shape).clip(0, 1)
    context = np.zeros_like(labels) if stack.context is None else resample_labels(stack.context, shape)
    return _Scene(to_grid(stack.image, shape), labels, inside, np.bincount(labels.ravel()), context)


def _empty_scene(rng: Generator) -> _Scene:
    """Noise alone, from a few photons to many, as coarse as it gets when a stack is enlarged."""
    zoom = np.array([log_uniform(rng, 0.8, 3), *[log_uniform(rng, 0.6, 2.5)] * 2])
    shape = whole(np.array([24, 56, 56]) / zoom)
    light = log_uniform(rng, 0.003, 300) * np.exp(
        log_uniform(rng, 0.005, 0.5) * smooth_noise(rng, shape, (8, 16, 16) / zoom)
    )
    noise = rng.poisson(light).astype(np.float32)
    if chance(rng, 0.3):
        noise = ndimage.gaussian_filter(noise, rng.uniform(0, [0.6, 1.2, 1.2]) / zoom)
    if chance(rng, 0.2):
        noise[:, : rng.integers(shape[1] // 2)] = 0
    return _without_nuclei(to_grid(noise, (24, 56, 56)))


def _without_nuclei(image: np.ndarray) -> _Scene:
    return _Scene(image, np.zeros(image.shape, np.int32), np.zeros_like(image), np.zeros(1), np.zeros(image.shape, int))


def _crop(rng: Generator, arrays: Sequence[np.ndarray], shape: Shape) -> list[np.ndarray]:
    """Cut the same window from each array, flipped and turned at random, and padded with zeros where they are small."""
    arrays = list(map(Turn.random(rng), arrays))
    spare = np.subtract(arrays[0].shape, shape)
    starts, missing = rng.integers(np.maximum(spare, 0) + 1), np.maximum(-spare, 0)
    before = rng.integers(missing + 1)
    return [
        np.pad(array[tuple(map(slice, starts, starts + shape))], np.c_[before, missing - before]) for array in arrays
    ]
