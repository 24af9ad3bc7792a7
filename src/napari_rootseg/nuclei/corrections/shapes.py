"""The voxels of a nucleus that a user adds, and of the parts of one that is split. Points are in voxels."""

import math
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from napari_rootseg.io.lazy import Box, box_start
from napari_rootseg.nuclei.corrections.canvas import Canvas
from napari_rootseg.random_fields import offsets_near

_BLUR = 0.15  # Radii, like the next.
_REACH = 2.2
_CLEAR = 8  # How far a body stands above its surroundings, in standard deviations of the blurred noise.
_SIZES = (0.1, 5)  # Of a usual nucleus's volume. Beyond these, what is bright is no one nucleus.
_ROUNDS = 10


def ball(centre: np.ndarray, radius: float, spacing: np.ndarray, shape: Any) -> tuple[Box, np.ndarray]:
    """It holds at least the voxel that is nearest to its centre."""
    box, offsets = offsets_near(centre, radius / spacing + 1, shape)
    squared = np.asarray(sum((offset * step) ** 2 for offset, step in zip(offsets, spacing, strict=True)))
    return box, squared <= max(radius**2, squared.min())


def bright_body(frame: Any, point: np.ndarray, radius: float, spacing: np.ndarray) -> tuple[Box, np.ndarray] | None:
    """Return what is at least half as bright as the body at `point`, and joined to it, if a body shows there."""
    box, is_near = ball(point, _REACH * radius, spacing, frame.shape)
    raw = np.nan_to_num(np.asarray(frame[box], np.float32), posinf=0, neginf=0)
    sigma = _BLUR * radius / spacing
    light = ndimage.gaussian_filter(raw, sigma)
    voxels_averaged = np.maximum(2 * math.sqrt(math.pi) * sigma, 1).prod()
    noise = 1.48 * np.median(np.abs(np.diff(raw))) / math.sqrt(2 * voxels_averaged)
    core_box, is_core = ball(point - box_start(box), radius / 2, spacing, raw.shape)
    bright = np.percentile(light[core_box][is_core], 80)
    dark = np.percentile(light[is_near], 20)
    if bright - dark <= _CLEAR * noise:
        return None
    pieces = ndimage.label(is_near & (light > (bright + dark) / 2))[0]
    own = np.bincount(pieces[core_box][is_core], minlength=2)[1:].argmax() + 1
    return box, ndimage.binary_fill_holes(pieces == own)


def draw(canvas: Canvas, point: np.ndarray, box: Box, is_inside: np.ndarray, spacing: np.ndarray) -> None:
    """Add a nucleus. Of a neighbour's voxels, it takes those that are nearer to it."""
    before = canvas.read(box)
    voxels = np.argwhere(is_inside) + box_start(box)
    owners = before[is_inside].astype(int)
    own, other = (np.linalg.norm((voxels - each) * spacing, axis=1) for each in (point, canvas.centres[owners - 1]))
    is_taken = (owners == 0) | (own < other)
    is_taken[own.argmin()] = True
    after = before.copy()
    after[is_inside] = np.where(is_taken, canvas.new_label(point), owners)
    canvas.paint(box, before, after)


def free_part(
    canvas: Canvas, point: np.ndarray, body: tuple[Box, np.ndarray], radius: float, spacing: np.ndarray
) -> np.ndarray | None:
    """Return the part of a `body` that is not its neighbours', if that may be one nucleus."""
    box, is_body = body
    labels = canvas.read(box)
    voxels = np.argwhere(is_body)
    clicked = labels[*voxels[np.linalg.norm((voxels + box_start(box) - point) * spacing, axis=1).argmin()]]
    others = np.setdiff1d(labels, [0, clicked]).astype(int)
    nearest = cdist((voxels + box_start(box)) * spacing, np.vstack([point, canvas.centres[others - 1]]) * spacing)
    is_own = np.zeros_like(is_body)
    is_own[is_body] = (nearest.argmin(1) == 0) & np.isin(labels[is_body], [0, clicked])
    size = is_own.sum() * spacing.prod() / (4 / 3 * math.pi * radius**3)
    return is_own if _SIZES[0] < size < _SIZES[1] else None


def voxels_of(canvas: Canvas, label: int, reach: float, spacing: np.ndarray, shape: Any) -> tuple[Box, np.ndarray]:
    """Return a box that holds all of a nucleus, and the labels in it. `reach` is a first guess at its radius."""
    while True:
        box = offsets_near(canvas.centres[label - 1], reach / spacing + 1, shape)[0]
        labels = canvas.read(box)
        if np.count_nonzero(labels == label) >= canvas.size(label):
            return box, labels
        reach *= 2


def split(canvas: Canvas, label: int, seeds: np.ndarray, box: Box, before: np.ndarray, spacing: np.ndarray) -> None:
    """Each voxel goes to the nearest of the `seeds`."""
    is_own = before == label
    nearest = cdist((np.argwhere(is_own) + box_start(box)) * spacing, seeds * spacing).argmin(1)
    after = before.copy()
    after[is_own] = np.array([label, *(canvas.new_label(seed, label) for seed in seeds[1:])])[nearest]
    canvas.paint(box, before, after)


def halves(is_own: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Return the centres of the two parts of a mask that are most compact, starting from its longest axis."""
    coords = np.argwhere(is_own) * spacing
    offsets = coords - coords.mean(0)
    is_first = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1] > 0
    for _ in range(_ROUNDS):
        centres = np.array([coords[is_first].mean(0), coords[~is_first].mean(0)])
        is_first = cdist(coords, centres).argmin(1) == 0
    return centres / spacing
