"""What people and their programs do to a stack before it reaches us."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from napari_rootseg.io.labels import resample_labels
from napari_rootseg.io.volume import as_shape
from napari_rootseg.nuclei.training.stacks import DOUBTFUL, LabelledStack
from napari_rootseg.random_fields import chance, log_uniform


def processed(rng: Generator, stack: LabelledStack) -> LabelledStack:
    if chance(rng, 0.07):
        stack = _with_bead(rng, stack)
    image = _filtered(rng, stack.image, stack.voxel)
    if chance(rng, 0.22):
        image = _without_background(rng, image, stack)
    stack = replace(stack, image=_stored(rng, image))
    return _with_border(rng, stack) if chance(rng, 0.08) else stack


def _filtered(rng: Generator, image: np.ndarray, voxel: np.ndarray) -> np.ndarray:
    if chance(rng, 0.22):  # Denoised.
        width = min(rng.uniform(0.5, 2), 0.2 / voxel[2])
        image = ndimage.gaussian_filter(image, (chance(rng, 0.4) * min(width, 0.15 / voxel[0]), width, width))
    if chance(rng, 0.08):  # Deconvolved, with the dark rings that this leaves.
        image = ndimage.gaussian_filter(image, (0, 0.7, 0.7))
        image = image - rng.uniform(0.3, 0.8) * ndimage.gaussian_filter(image, rng.uniform(0.1, 0.3) / voxel)
        image = np.maximum(image, 0)
    return image


def _without_background(rng: Generator, image: np.ndarray, stack: LabelledStack) -> np.ndarray:
    """Take a level off, or blacken what lies under it. People choose one that spares the nuclei."""
    smooth = ndimage.uniform_filter(image, (1, 3, 3))
    is_nucleus = resample_labels(stack.labels, as_shape(image.shape)) > 0
    level = np.quantile(smooth[:, ::2, ::2], rng.uniform(0.1, 0.9))
    if is_nucleus.any():
        level = min(level, rng.uniform(0.4, 0.9) * np.quantile(smooth[is_nucleus], 0.1))
    return np.maximum(image - level, 0) if chance(rng, 0.5) else image * (smooth > level)


def _stored(rng: Generator, image: np.ndarray) -> np.ndarray:
    """An image that has nuclei has them at about 1."""
    if chance(rng, 0.25):
        image = np.sign(image) * np.abs(image) ** log_uniform(rng, 0.65, 1.4)
    if chance(rng, 0.1):
        image = np.round(image * log_uniform(rng, 8, 60))
    if chance(rng, 0.05):  # Stuck pixels, too dim or too wide to be cleaned away.
        image = image.copy()
        for y, x in rng.integers(image.shape[1:], size=(3, 2)):
            image[:, y : y + rng.integers(1, 3), x : x + rng.integers(1, 3)] = image.max() * log_uniform(rng, 0.3, 10)
    return image.astype(np.float32)


def _with_bead(rng: Generator, stack: LabelledStack) -> LabelledStack:
    """A ball that outshines everything. Whether it counts is left open."""
    centre = rng.uniform(0, stack.extent)
    radius = log_uniform(rng, 0.2, 0.8)
    bead = (_distances(stack.image.shape, stack.extent, centre) < radius).astype(np.float32)
    bead = ndimage.gaussian_filter(bead, rng.uniform(0.03, 0.1) * np.array([2, 1, 1]) / stack.voxel)
    is_near = _distances(stack.labels.shape, stack.extent, centre) < radius + 0.4
    image = stack.image + log_uniform(rng, 5, 200) * bead
    return replace(stack, image=image, context=np.where(is_near, np.int8(DOUBTFUL), stack.context))


def _with_border(rng: Generator, stack: LabelledStack) -> LabelledStack:
    """Black on one side, as after a turn, an alignment or stitching."""
    angle = rng.uniform(0, 2 * np.pi) if chance(rng, 0.6) else np.pi / 2 * rng.integers(4)
    normal = np.array([1, 0, 0] if chance(rng, 0.15) else [0, np.cos(angle), np.sin(angle)])
    edge = normal @ stack.extent / 2 + rng.uniform(0.1, 0.4) * np.abs(normal) @ stack.extent
    in_image, in_labels = (
        sum(weight * point for weight, point in zip(normal, _coords(each.shape, stack.extent), strict=True)) < edge
        for each in (stack.image, stack.labels)
    )
    offset = np.ptp(stack.image) * log_uniform(rng, 0.01, 5) - stack.image.min()
    return replace(stack, image=(stack.image + np.float32(offset)) * in_image, labels=stack.labels * in_labels)


def _distances(shape: tuple[int, ...], extent: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return np.sqrt(sum((point - at) ** 2 for point, at in zip(_coords(shape, extent), centre, strict=True)))


def _coords(shape: tuple[int, ...], extent: np.ndarray) -> list[np.ndarray]:
    return [
        (index + 0.5) * step for index, step in zip(np.ogrid[tuple(map(slice, shape))], extent / shape, strict=True)
    ]
