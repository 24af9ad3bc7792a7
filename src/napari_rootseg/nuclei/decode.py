"""From one time point, through the network's maps, to centres and labels."""

import itertools

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.special import expit, logit
from torch import Tensor

from napari_rootseg.nuclei.candidates import Candidates
from napari_rootseg.nuclei.grid import VOXEL_SIZE, compress, grid_shape, to_grid
from napari_rootseg.nuclei.targets import CENTRE, INSIDE, OFFSETS
from napari_rootseg.progress import Progress, portion, silent
from napari_rootseg.stacks.volume import Shape, Triple, whole
from napari_rootseg.textures import offsets_near
from napari_rootseg.unet.engine import Engine
from napari_rootseg.unet.model import LOWEST_THRESHOLD
from napari_rootseg.unet.resample import convert_points, interpolate_at, resampled_slabs

_FIXED_POINT = 1024  # Maps are kept as int16, in these parts of 1.

# Distances, in nucleus diameters.
_SAME_NUCLEUS = 0.35
_FARTHEST_LANDING = 0.6
_LEAST_RADIUS = 0.15


def find_candidates(
    frame: np.ndarray, spacing: Triple, diameter: float, engine: Engine, progress: Progress = silent
) -> Candidates:
    shape = whole(frame.shape)
    grid = grid_shape(shape, spacing, diameter)
    maps = engine.predict(compress(to_grid(frame, grid)), _to_fixed_point, portion(progress, 0, 0.85))
    offsets = np.multiply(maps[OFFSETS], 1 / (_FIXED_POINT * np.reshape(VOXEL_SIZE, (3, 1, 1, 1))), dtype=np.float32)
    centres, scores = _centres(maps[CENTRE], offsets)
    labels, sizes = _labels(maps[INSIDE], offsets, centres, shape)
    voxel = np.divide(spacing, diameter)
    centres = convert_points(centres, grid, shape).clip(0, np.subtract(shape, 1))
    _claim_centres(labels, sizes, centres, voxel)
    progress(1)
    return Candidates.pack(centres, scores, sizes[1:], labels, voxel)


def _to_fixed_point(maps: Tensor) -> Tensor:
    return maps.clamp_(-30, 30).mul_(_FIXED_POINT).to(torch.int16)


def _centres(heat: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the peaks of `heat`, moved to where their offsets point, and their scores, best first."""
    padded = np.pad(heat, 1, constant_values=np.iinfo(heat.dtype).min)
    values = padded.ravel()
    peaks = np.flatnonzero(values >= int(logit(LOWEST_THRESHOLD) * _FIXED_POINT))
    for step in itertools.product((-1, 0, 1), repeat=3):
        peaks = peaks[values[peaks] >= values[peaks + np.dot(step, padded.strides) // padded.itemsize]]
    peaks = peaks[np.argsort(-values[peaks], kind="stable")]
    voxels = np.column_stack(np.unravel_index(peaks, padded.shape)) - 1
    centres = voxels + offsets[:, *voxels.T].T
    kept = np.ones(len(centres), bool)
    for better, worse in sorted(KDTree(centres * VOXEL_SIZE).query_pairs(_SAME_NUCLEUS)):
        kept[worse] &= not kept[better]
    return centres[kept], expit(values[peaks[kept]] / _FIXED_POINT)


def _labels(
    inside: np.ndarray, offsets: np.ndarray, centres: np.ndarray, shape: Shape
) -> tuple[np.ndarray, np.ndarray]:
    """Give each voxel inside a nucleus to the centre that its offset lands nearest. Also count each label's voxels."""
    labels, sizes = np.zeros(shape, np.min_scalar_type(len(centres))), np.zeros(len(centres) + 1, int)
    if not len(centres):
        return labels, sizes
    grid, tree = whole(inside.shape), KDTree(centres * VOXEL_SIZE)
    # Most voxels land on a few grid points, so each of those is looked up once.
    owners = np.full(inside.size, -1, np.int32)
    for slices, slab in resampled_slabs(inside, shape):
        flat = np.flatnonzero(slab > 0)
        voxels = np.column_stack(np.unravel_index(flat, slab.shape)).astype(np.float32)
        voxels[:, 0] += slices.start
        points = convert_points(voxels, shape, grid)
        landings = np.ravel_multi_index((points + interpolate_at(offsets, points)).round().astype(int).T, grid, "clip")
        new = np.unique(landings[owners[landings] < 0])
        distance, nearest = tree.query(
            np.column_stack(np.unravel_index(new, grid)) * VOXEL_SIZE, distance_upper_bound=_FARTHEST_LANDING
        )
        owners[new] = np.where(np.isfinite(distance), nearest + 1, 0)
        labels[slices].ravel()[flat] = owners[landings]
        sizes += np.bincount(owners[landings], minlength=len(sizes))
    return labels, sizes


def _claim_centres(labels: np.ndarray, sizes: np.ndarray, centres: np.ndarray, voxel: np.ndarray) -> None:
    """Draw a small ball for each candidate too faint to get an outline, so that every point has a label."""
    for index in np.flatnonzero(sizes[1:] == 0):
        box, offsets = offsets_near(centres[index].round(), _LEAST_RADIUS / voxel, labels.shape)
        ball = sum((offset * size) ** 2 for offset, size in zip(offsets, voxel, strict=True)) <= _LEAST_RADIUS**2
        around = labels[box]
        free = ball & (around == 0)
        if free.any():
            around[free], sizes[index + 1] = index + 1, free.sum()
        elif sizes[host := labels[*centres[index].round().astype(int)]] > 1:
            labels[*centres[index].round().astype(int)] = index + 1
            sizes[[host, index + 1]] += -1, 1
