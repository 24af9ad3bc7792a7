"""A root tip whose nuclei are plain ellipsoids of known size, brightness and descent. Lengths are in µm.

No model learns from it. It is there to check measures, gates, axes and lineages.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from napari_rootseg.io.volume import Triple, Volume
from napari_rootseg.polylines import unit
from napari_rootseg.random_fields import offsets_near

_TIP_AT = 15
_STAIN = 1000
_DIM = 400
_SPREAD = 0.15  # Of the stain and of the dim marker, between nuclei.
_CYTOPLASM = 40
_DARK = 100


@dataclass(frozen=True)
class Staining:
    """`separation` is in standard deviations. `fading` is the fraction of light that is left at the deepest slice."""

    positive_fraction: float = 0.3
    separation: float = 8
    fading: float = 1
    bleed: float = 0
    blur: float = 0.3
    noise: float = 20


@dataclass(frozen=True, eq=False)
class StainedRoot:
    """Channel 0 is a stain of all nuclei, and channel 1 a marker. The arrays have a row for each of the `points`."""

    stack: Volume
    points: np.ndarray
    parents: np.ndarray
    semi_axes: np.ndarray
    brightness: np.ndarray
    is_positive: np.ndarray
    tip: np.ndarray


def stained_root(
    seed: int,
    count: int = 500,
    staining: Staining = Staining(),
    diameter: float = 7,
    spacing: Triple = (1.5, 0.6, 0.6),
    frames: int = 1,
    dividing: float = 0.03,
) -> StainedRoot:
    """The fraction `dividing` of the nuclei divides at each time step of 10 minutes, and the root grows to fit."""
    rng = np.random.default_rng(seed)
    radius = diameter * min(4.5, 0.55 * np.cbrt(count))
    length = count * (1.5 * diameter) ** 3 / (np.pi * radius**2) + radius / 3
    shape = (np.array([2 * radius + 10, 2 * radius + 30, length + _TIP_AT]) / spacing).astype(int)
    tip = np.array([radius + 5, radius + 15, _TIP_AT])
    coords = rng.uniform([-radius, -radius, 0], [radius, radius, length], (3 * count, 3))
    coords = _relaxed(coords[_beyond_wall(coords, radius)[0] < 0][:count], radius, diameter, 40)
    semi_axes = diameter / 2 * rng.uniform(0.85, 1.15, (len(coords), 3))
    is_positive = rng.permutation(len(coords)) < staining.positive_fraction * len(coords)
    brightness = np.array([_STAIN, _DIM]) * (1 + _SPREAD * rng.normal(size=(len(coords), 2)))
    brightness[:, 1] += is_positive * staining.separation * _SPREAD * _DIM
    kinds = np.arange(len(coords))
    parents = np.full(len(coords), -1)
    ages = np.full(len(coords), frames)
    records = []
    images = []
    first_row = 0
    for t in range(frames):
        is_seen = coords[:, 2] < length - diameter / 2
        rows = np.where(is_seen, first_row + is_seen.cumsum() - 1, -1)
        first_row += int(is_seen.sum())
        voxels = (coords + tip) / spacing
        records.append((np.insert(voxels, 0, t, axis=1)[is_seen], parents[is_seen], kinds[is_seen]))
        light = _light(voxels[is_seen], semi_axes[kinds[is_seen]], brightness[kinds[is_seen]], shape, spacing)
        inside = _beyond_wall(np.moveaxis(np.indices(shape, np.float32), 0, -1) * spacing - tip, radius)[0] < 0
        images.append(_imaged(rng, light + _CYTOPLASM * inside, staining, spacing))
        mothers = np.flatnonzero((rng.random(len(coords)) < dividing) & (ages > 3))
        apart = 0.55 * diameter * unit(rng.normal(0, 0.35, (len(mothers), 3)) + np.array([0, 0, 1]))
        coords = coords * (1, 1, 1 + dividing) + rng.normal(0, 0.04 * diameter, coords.shape)
        coords = np.vstack([coords, coords[mothers] + apart])
        coords[mothers] -= apart
        ages[mothers] = 0
        parents, kinds, ages = (np.r_[each, each[mothers]] for each in (rows, kinds, ages + 1))
        coords = _relaxed(coords, radius, diameter, 3)
    points, parents, kinds = (np.concatenate(each) for each in zip(*records, strict=True))
    stain, marker = np.stack(images, 1) if frames > 1 else images[0]
    stack = Volume(stain, spacing, "um", channel=0, interval=10 if frames > 1 else None, other_channels={1: marker})
    return StainedRoot(stack, points, parents, semi_axes[kinds], brightness[kinds], is_positive[kinds], tip)


def _beyond_wall(coords: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Return how far outside the root they lie, and their offsets from its core. It lies along x, with a round tip."""
    offsets = np.concatenate([coords[..., :2], np.minimum(coords[..., 2:] - radius, 0)], -1)
    return np.linalg.norm(offsets, axis=-1) - radius, offsets


def _relaxed(coords: np.ndarray, radius: float, diameter: float, rounds: int) -> np.ndarray:
    """Push apart those that touch, and keep all inside the wall."""
    coords = coords.copy()
    for _ in range(rounds):
        first, second = KDTree(coords).query_pairs(1.25 * diameter, output_type="ndarray").T
        gaps = coords[second] - coords[first]
        pushes = 0.4 * (1.25 * diameter * unit(gaps) - gaps)
        np.add.at(coords, second, pushes)
        np.subtract.at(coords, first, pushes)
        beyond, offsets = _beyond_wall(coords, radius)
        coords -= np.maximum(beyond + 0.6 * diameter, 0)[:, None] * unit(offsets)
    return coords


def _light(
    voxels: np.ndarray, semi_axes: np.ndarray, brightness: np.ndarray, shape: np.ndarray, spacing: Triple
) -> np.ndarray:
    light = np.zeros((2, *shape), np.float32)
    for centre, own, levels in zip(voxels, semi_axes / spacing, brightness, strict=True):
        box, offsets = offsets_near(centre, own, tuple(shape))
        is_inside = sum((offset / half) ** 2 for offset, half in zip(offsets, own, strict=True)) <= 1
        light[:, *box][:, is_inside] = levels[:, None]
    return light


def _imaged(rng: np.random.Generator, light: np.ndarray, staining: Staining, spacing: Triple) -> np.ndarray:
    light[1] += staining.bleed * light[0]
    light = light * staining.fading ** np.linspace(0, 1, light.shape[1])[:, None, None]
    light = ndimage.gaussian_filter(light, (0, *(staining.blur * np.array([2, 1, 1]) / spacing)))
    return (light + _DARK + staining.noise * rng.standard_normal(light.shape, np.float32)).clip(0).astype(np.uint16)
