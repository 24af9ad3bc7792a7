"""Stacks in which every nucleus has a label: real ones, virtual ones, and mixtures of both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from skimage.segmentation import clear_border

from napari_rootseg.io.resample import resample
from napari_rootseg.io.volume import Volume, as_shape
from napari_rootseg.nuclei.simulation.microscope import Microscope
from napari_rootseg.nuclei.simulation.specimen import Specimen
from napari_rootseg.nuclei.simulation.tissue import Tissue
from napari_rootseg.nuclei.simulation.variety import random_microscope, random_tissue
from napari_rootseg.nuclei.voxels import sphere_diameter
from napari_rootseg.random_fields import Turn, chance, log_uniform, random_window, smooth_noise, white_noise

WALLED, DOUBTFUL, UNKNOWN = 1, 2, 3

_EXTENT = np.array([6.5, 9, 9])  # Of a virtual stack, in diameters.
_COARSEST_DRAWN = np.array([1 / 3.5, 1 / 6.5, 1 / 6.5])  # Coarser voxels are averaged from these, as a camera does.
_FEWEST_WHOLE = 5
_MOST_OVERLAP = 0.15
_FEWEST_PHOTONS = 700  # From one nucleus.
_SLIP = 0.06  # Of the median volume. A smaller label is a slip of the brush.


@dataclass(frozen=True, eq=False)
class LabelledStack:
    """A float32 (z, y, x) image, and labels that fill the same `extent`, which is in nucleus diameters.

    `context` has the shape of the labels. It is `WALLED` in tissue with cell walls, `DOUBTFUL` in what may count as a
    nucleus or not, `UNKNOWN` where there may be walls or not, and else 0.
    """

    image: np.ndarray
    labels: np.ndarray
    extent: np.ndarray
    context: np.ndarray

    @classmethod
    def of(cls, volume: Volume, labels: np.ndarray) -> Self:
        """Its background becomes 0, and its nuclei about 1. Where a label is negative, nothing is known."""
        image = volume.frame(0)
        context = np.where(labels < 0, np.int8(DOUBTFUL), np.int8(0))
        image -= np.percentile(image, 10)
        labels = labels.clip(0).astype(np.int32)
        sizes = np.bincount(labels.ravel())
        is_slip = (sizes < _SLIP * np.median(sizes[1:][sizes[1:] > 0]))[labels]
        labels[is_slip], context[is_slip] = 0, DOUBTFUL
        extent = np.multiply(volume.shape, volume.spacing) / typical_diameter(labels, volume.spacing)
        return cls(image / np.percentile(image[labels > 0], 75), labels, extent, context)

    @property
    def voxel(self) -> np.ndarray:
        return self.extent / self.image.shape

    def part(self, rng: Generator, extent: np.ndarray) -> Self:
        """Cut out at most `extent`, around a nucleus."""
        nuclei = np.flatnonzero(self.labels)
        if (self.extent <= extent).all() or not len(nuclei):
            return self
        shape = np.array(self.image.shape)
        size = np.minimum(as_shape(extent / self.voxel), shape)
        middle = np.divide(np.unravel_index(rng.choice(nuclei), self.labels.shape), self.labels.shape) * shape
        start = np.clip(middle - size * rng.uniform(0.2, 0.8, 3), 0, shape - size).astype(int)
        ends = np.rint(np.array([start, start + size]) / shape * self.labels.shape).astype(int)
        box = tuple(map(slice, *ends))
        image = self.image[tuple(map(slice, start, start + size))]
        return replace(self, image=image, labels=self.labels[box], extent=size * self.voxel, context=self.context[box])


def typical_diameter(labels: np.ndarray, spacing: Sequence[float]) -> float:
    """That of a sphere of the median label's volume. Labels that the border cuts count only if few are whole."""
    sizes, whole_sizes = (np.bincount(each.ravel())[1:] for each in (labels, clear_border(labels)))
    if np.count_nonzero(whole_sizes) >= _FEWEST_WHOLE:
        sizes = whole_sizes
    return float(sphere_diameter(np.median(sizes[sizes > 0]) * np.prod(spacing)))


def varied(rng: Generator, stack: LabelledStack) -> LabelledStack:
    """Return a real stack as it might also have been: turned, in fewer slices, or with larger pixels."""
    stride = int(rng.integers(1, max(1, int(0.45 / stack.voxel[0])) + 1)) if chance(rng, 0.3) else 1
    labels, context = (each[: len(each) // stride * stride] for each in (stack.labels, stack.context))
    image = stack.image[stride // 2 : len(labels) : stride]
    extent = stack.voxel * labels.shape
    if chance(rng, 0.6):
        image, labels, context = _rotated(image, labels, context, rng.uniform(0, 90))
    if chance(rng, 0.25):
        blur = np.array([rng.uniform(0, 0.2), *[rng.uniform(0, 0.12)] * 2])
        image = ndimage.gaussian_filter(image, blur * image.shape / extent, truncate=2.5)
    if chance(rng, 0.3):
        image = resample(
            image, as_shape([len(image), *np.minimum(extent[1:] * log_uniform(rng, 3.5, 9), image.shape[1:])])
        )
    image = image * np.exp(rng.uniform(0, 0.35) * smooth_noise(rng, image.shape, 1.5 * np.divide(image.shape, extent)))
    if chance(rng, 0.5):
        photons = np.sqrt(np.maximum(image, 0) + np.float32(log_uniform(rng, 0.02, 1)))
        image += log_uniform(rng, 0.01, 0.25) * photons * white_noise(rng, image.shape)
    return LabelledStack(image, labels, extent, context)


def _rotated(image: np.ndarray, labels: np.ndarray, context: np.ndarray, angle: float) -> list[np.ndarray]:
    """Turn about z. All slices turn alike, so each pixel's source is found once. The corners are mirrored."""
    index = np.arange(labels[0].size).reshape(labels.shape[1:])
    sources = ndimage.rotate(index, angle, reshape=False, order=0, mode="reflect")
    is_corner = ndimage.rotate(np.ones_like(index), angle, reshape=False, order=0) == 0
    image, labels, context = (each.reshape(len(each), -1)[:, sources] for each in (image, labels, context))
    # A mirror makes twins of nuclei.
    context[is_corner & (labels > 0)], labels[:, is_corner] = DOUBTFUL, 0
    return [image, labels, context]


def crowded(rng: Generator, stack: LabelledStack) -> LabelledStack:
    """Put a real stack's nuclei into its gaps again, mirrored and moved, so that more of them touch."""
    turn = Turn.random(rng, may_swap=False)
    shift = np.rint(rng.uniform(-1, 1, 3) / stack.voxel).astype(int)
    coords = np.ix_(*(np.arange(size) - step for size, step in zip(stack.image.shape, shift, strict=True)))
    inside = [np.clip(point, 0, size - 1) for point, size in zip(coords, stack.image.shape, strict=True)]
    image = turn(stack.image)[*inside]
    labels = clear_border(turn(stack.labels))[*inside]
    is_taken = (stack.labels > 0) | (stack.context == DOUBTFUL)
    overlaps = np.bincount(labels.ravel(), is_taken.ravel()) / np.maximum(np.bincount(labels.ravel()), 1)
    labels = labels * (overlaps < _MOST_OVERLAP)[labels]
    halo = np.minimum(2 * ndimage.gaussian_filter((labels > 0).astype(np.float32), 0.1 / stack.voxel), 1)
    image = stack.image + halo * np.maximum(np.float32(log_uniform(rng, 0.5, 1.5)) * image - stack.image, 0)
    labels = np.where(is_taken | (labels == 0), stack.labels, labels + stack.labels.max())
    return replace(stack, image=image, labels=labels)


def simulated_stack(rng: Generator, zoom: float = 1, tissue: Tissue | None = None) -> LabelledStack:
    """Its nuclei are to be seen `zoom` times their usual size, so it holds fewer of them."""
    tissue = tissue or random_tissue(rng)
    zoom = max(zoom, 0.9)
    voxel = _random_voxel(rng, tissue)
    voxel = np.minimum(voxel, voxel * 1.3 / zoom)
    extent = _EXTENT / zoom * ((1, 1.3, 1.2) if tissue.outline == "root" else 1)
    shape = as_shape(extent / voxel)
    drawn = np.multiply(shape, np.ceil(voxel / _COARSEST_DRAWN))
    light, labels, debris, walled = Specimen(rng, tissue, as_shape(drawn), extent / drawn).draw(rng)
    microscope = _sensitive_enough(random_microscope(rng, tissue), voxel)
    light = resample(microscope.focused(rng, light, extent / drawn), shape)
    context = np.where(debris, DOUBTFUL, WALLED * walled).astype(np.int8)
    return LabelledStack(microscope.counted(rng, light).astype(np.float32), labels, extent, context)


def among_walls(rng: Generator, stack: LabelledStack, walls: np.ndarray) -> LabelledStack:
    """Add a piece of a real stack of `walls`, at any size and angle."""
    walls = Turn.random(rng)(walls)
    pixels = log_uniform(rng, 5, 22)  # Of the walls, to a diameter.
    size = as_shape(stack.extent * pixels * [log_uniform(rng, 0.25, 1), 1, 1])
    piece = resample(walls[random_window(rng, walls.shape, size)], as_shape(stack.image.shape))
    piece *= log_uniform(rng, 0.3, 4) / (np.percentile(piece, 99.5) - np.percentile(piece, 10) + 1e-6)
    context = np.where(stack.context == DOUBTFUL, stack.context, np.int8(UNKNOWN))
    return replace(stack, image=stack.image + piece, context=context)


def markers_among_walls(rng: Generator, walls: np.ndarray, zoom: float) -> LabelledStack:
    fraction = 0 if chance(rng, 0.1) else log_uniform(rng, 0.08, 1)
    tissue = replace(random_tissue(rng), outline="everywhere", gap=log_uniform(rng, 1.3, 3), marked_fraction=fraction)
    return among_walls(rng, simulated_stack(rng, zoom, replace(tissue, walls=0, cytoplasm=0.01, debris=0)), walls)


def empty_stack(rng: Generator) -> LabelledStack:
    """Noise alone, from a few photons to many, and as coarse as a stack ever is."""
    voxel = 1 / np.array([log_uniform(rng, 1.2, 6), *[log_uniform(rng, 2.8, 12)] * 2])
    shape = as_shape(_EXTENT / voxel)
    unevenness = log_uniform(rng, 0.003, 0.4) * smooth_noise(rng, shape, rng.uniform(2, 4) / voxel)
    camera = Microscope(photons=log_uniform(rng, 0.003, 300), read_noise=log_uniform(rng, 0.01, 3) * chance(rng, 0.5))
    noise = camera.counted(rng, np.exp(unevenness)).astype(np.float32)
    if chance(rng, 0.55):
        width = rng.uniform(0.5, 2.2)
        noise = ndimage.gaussian_filter(noise, (width * rng.uniform(0.3, 1) * chance(rng, 0.5), width, width))
    return LabelledStack(noise, np.zeros(shape, np.int32), _EXTENT, np.zeros(shape, np.int8))


def _sensitive_enough(microscope: Microscope, voxel: np.ndarray) -> Microscope:
    """Nobody keeps a stack whose nuclei can't be seen, so a nucleus of few voxels has less noise in each."""
    voxels = np.pi / 6 / voxel.prod()
    photons = max(microscope.photons, _FEWEST_PHOTONS / voxels)
    return replace(
        microscope, photons=photons, read_noise=min(microscope.read_noise, (voxels / _FEWEST_PHOTONS) ** 0.5 / 2)
    )


def _random_voxel(rng: Generator, tissue: Tissue) -> np.ndarray:
    """Nuclei that are flat, or smaller than their neighbours, need finer voxels to be seen at all."""
    is_coarse = chance(rng, 0.33) and tissue.size_range == 1
    depth = min(1, tissue.z_stretch**0.6) / log_uniform(rng, 1.8, 4 if is_coarse else 7)
    width = 1 / (log_uniform(rng, 3, 6) if is_coarse else log_uniform(rng, 6, 14))
    return np.array([max(depth, width), width, width])
