"""From one time point, through the network's maps, to centres and labels."""

import itertools

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.special import expit, logit
from torch import Tensor

from napari_rootseg.nuclei.candidates import Candidates, label_type
from napari_rootseg.nuclei.grid import VOXEL_SIZE, compress, grid_shape, to_grid
from napari_rootseg.nuclei.noise import is_only_noise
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
    image = to_grid(frame, grid_shape(shape, spacing, diameter))
    found = candidates_on_grid(image, shape, voxel := np.divide(spacing, diameter), engine, progress)
    return Candidates.none(shape) if is_only_noise(frame, found.centres(LOWEST_THRESHOLD), voxel) else found


def candidates_on_grid(
    image: np.ndarray, shape: Shape, voxel: np.ndarray, engine: Engine, progress: Progress = silent
) -> Candidates:
    """Take an `image` from `to_grid`, which is overwritten, to labels of `shape`, whose `voxel` is in diameters."""
    grid = whole(image.shape)
    maps = engine.predict(compress(image), _to_fixed_point, portion(progress, 0, 0.85))
    offsets = np.multiply(maps[OFFSETS], 1 / (_FIXED_POINT * np.reshape(VOXEL_SIZE, (3, 1, 1, 1))), dtype=np.float32)
    peaks, scores = _peaks(maps[CENTRE], offsets)
    labels, moments = _labels(maps[INSIDE], offsets, peaks, shape)
    _claim_peaks(labels, moments, convert_points(peaks, grid, shape), voxel)
    # A peak that got no voxel lies inside another nucleus.
    if not (own := moments[:, 0] > 0).all():
        labels = np.r_[0, np.cumsum(own)].astype(labels.dtype)[labels]
    progress(1)
    return Candidates.pack(scores[own], peaks[own] * VOXEL_SIZE, moments[own], labels)


def _to_fixed_point(maps: Tensor) -> Tensor:
    return maps.clamp_(-30, 30).mul_(_FIXED_POINT).to(torch.int16)


def _peaks(heat: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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


def _labels(inside: np.ndarray, offsets: np.ndarray, peaks: np.ndarray, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Give each voxel inside a nucleus to the peak that its offset lands nearest. Returns labels and their moments."""
    labels, moments = np.zeros(shape, label_type(len(peaks))), np.zeros((len(peaks) + 1, 4))
    if not len(peaks):
        return labels, moments[1:]
    grid, tree = whole(inside.shape), KDTree(peaks * VOXEL_SIZE)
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
        labels[slices].ravel()[flat] = owner = owners[landings]
        moments += np.column_stack([np.bincount(owner, weights, len(moments)) for weights in (None, *voxels.T)])
    return labels, moments[1:]


def _claim_peaks(labels: np.ndarray, moments: np.ndarray, peaks: np.ndarray, voxel: np.ndarray) -> None:
    """Draw a small ball for each peak too faint to get an outline, so that every nucleus has a label."""
    for index in np.flatnonzero(moments[:, 0] == 0):
        centre = peaks[index].round().clip(0, np.subtract(labels.shape, 1))
        box, offsets = offsets_near(centre, _LEAST_RADIUS / voxel, labels.shape)
        ball = sum((offset * size) ** 2 for offset, size in zip(offsets, voxel, strict=True)) <= _LEAST_RADIUS**2
        free = np.argwhere(ball & (labels[box] == 0)) + np.array([side.start for side in box])
        labels[*free.T] = index + 1
        moments[index] = len(free), *free.sum(0)
