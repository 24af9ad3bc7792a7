"""From the network's maps of one block to the voxels of each peak."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, logit
from torch import Tensor

from napari_rootseg.engine.interpolate import interpolate_at
from napari_rootseg.engine.tiling import Block
from napari_rootseg.io.lazy import Box, box_start, holds, mapped, placed, scaled_box, slabs
from napari_rootseg.io.resample import convert_points, resampled
from napari_rootseg.io.volume import Shape
from napari_rootseg.nuclei.detect.blocks import BlockDetections
from napari_rootseg.nuclei.detect.candidates import Slab, label_type, moments_of
from napari_rootseg.nuclei.detect.outline import outline_shape
from napari_rootseg.nuclei.detect.peaks import FIXED_POINT, Peaks, peaks_of
from napari_rootseg.nuclei.grid import VOXEL_SIZE
from napari_rootseg.nuclei.targets import INSIDE, OFFSETS, TISSUE

# At 0.5, volumes are over a fifth too small on held-out stacks.
_INSIDE_FROM, _INSIDE_FROM_PERCENTILES = FIXED_POINT * logit([0.3, 0.35])
_SLAB_VOXELS = 1 << 21

_FARTHEST_LANDING = 0.6  # In diameters: the grid's, or those of a nucleus that is larger.
_LEAST_RADIUS = 0.15


def to_fixed_point(maps: Tensor) -> Tensor:
    return maps.clamp_(-30, 30).mul_(FIXED_POINT).short()


@dataclass(frozen=True, eq=False)
class Maps:
    """The network's `values` around a `block` of its `grid`, for a stack of `shape`.

    The network `is_local` if it sees local contrast.
    """

    values: np.ndarray
    block: Block
    grid: Shape
    shape: Shape
    is_local: bool

    def probability(self, index: int, shape: Shape) -> Any:
        """Return one map on a grid of `shape`. It can be read only in the block's core."""
        logits = resampled(placed(self.values[index], self.block.around, self.grid), shape)
        return mapped(logits, lambda values: expit(values / FIXED_POINT))

    def tissue(self) -> tuple[Box, np.ndarray] | None:
        if len(self.values) <= TISSUE:
            return None
        box = scaled_box(self.block.core, self.grid, coarse := outline_shape(self.grid))
        return box, self.probability(TISSUE, coarse)[box].astype(np.float16)

    def part(self, channels: Sequence[Any]) -> BlockDetections:
        """Give each voxel inside a nucleus to the peak that its offset lands nearest."""
        steps = 1 / (FIXED_POINT * np.reshape(VOXEL_SIZE, (3, 1, 1, 1)))
        offsets = np.multiply(self.values[OFFSETS], steps, dtype=np.float32)
        start = box_start(self.block.around)
        voxels, peaks, scores, _ = found = peaks_of(self.values)
        moments = np.zeros((len(peaks), 4 + len(channels)))
        packed = []
        numbers = np.arange(len(peaks) + 1)
        inside = resampled(placed(self.values[INSIDE], self.block.around, self.grid), self.shape)
        owners, (balls, ball_owners) = _Owners(offsets, found), self._balls(peaks + start)
        for slab in slabs(scaled_box(self.block.core, self.grid, self.shape), _SLAB_VOXELS) if len(peaks) else ():
            is_inside = inside[slab] > (_INSIDE_FROM if self.is_local else _INSIDE_FROM_PERCENTILES)
            labels = np.zeros(is_inside.shape, label_type(len(numbers)))
            flat = np.flatnonzero(is_inside)
            coords = (np.column_stack(np.unravel_index(flat, labels.shape)) + box_start(slab)).astype(np.float32)
            labels.ravel()[flat] = owners.at(convert_points(coords, self.shape, self.grid) - start.astype(np.float32))
            near = tuple((balls[own := holds(slab, balls)] - box_start(slab)).T)
            labels[near] = np.where(labels[near], labels[near], ball_owners[own])
            moments += moments_of(labels, slab, len(peaks), channels)
            packed.append(Slab.pack(slab, labels, numbers))
        keys = np.ravel_multi_index(tuple((voxels + start).T), self.grid)
        is_own = holds(self.block.core, voxels + start)
        coords = (peaks + start) * VOXEL_SIZE
        return BlockDetections(keys, is_own, scores, coords, moments, packed, self.tissue(), local=self.is_local)

    def _balls(self, peaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the voxels of a small ball around each peak, so that one too faint for an outline has a label too."""
        voxel = np.multiply(self.grid, VOXEL_SIZE) / self.shape
        reach = (_LEAST_RADIUS / voxel).astype(int)
        ball = np.argwhere(np.ones(2 * reach + 1)) - reach
        ball = ball[np.linalg.norm(ball * voxel, axis=1) <= _LEAST_RADIUS]
        centres = convert_points(peaks, self.grid, self.shape).round().clip(0, np.subtract(self.shape, 1)).astype(int)
        return (centres[:, None] + ball).reshape(-1, 3), np.repeat(np.arange(len(peaks)) + 1, len(ball))


class _Owners:
    """Most voxels land on a few grid points, so each of those is looked up once."""

    def __init__(self, offsets: np.ndarray, peaks: Peaks) -> None:
        self._offsets = offsets
        self._tree = KDTree(peaks.centres * VOXEL_SIZE)
        self._shape = offsets.shape[1:]
        self._reaches = np.r_[_FARTHEST_LANDING * np.maximum(peaks.sizes, 1), 0]
        self._known = np.full(offsets[0].size, -1, np.int32)

    def at(self, points: np.ndarray) -> np.ndarray:
        ends = (points + interpolate_at(self._offsets, points)).round().astype(int)
        landings = np.ravel_multi_index(tuple(ends.T), self._shape, "clip")
        new = np.unique(landings[self._known[landings] < 0])
        coords = np.column_stack(np.unravel_index(new, self._shape)) * VOXEL_SIZE
        distance, nearest = self._tree.query(coords, distance_upper_bound=self._reaches.max())
        self._known[new] = np.where(distance < self._reaches[nearest], nearest + 1, 0)
        return self._known[landings]
