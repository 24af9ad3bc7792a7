"""What the tracer makes of a probability map. A root too thin for the mask still shows in it, as a faint line."""

import itertools

import numpy as np

from napari_rootseg.stacks.sparse import SparseMap

_FAINT_SHARE = 0.25  # Of the threshold.
_FLANK_SHARE = 0.5  # Of the highest value nearby.
_AROUND = np.array(
    [(z, y, x) for z, y, x in itertools.product((-1, 0, 1), (-2, 0, 2), (-2, 0, 2)) if (z, y, x).count(0) == 2]
)
_FULL_PERCENT, _POWER = 70, 1.5


def with_faint_lines(percent: SparseMap, threshold: int) -> SparseMap:
    """Return the voxels of the mask, and the fainter ones that are not merely the flank of something brighter."""
    faint = percent.where(percent.values >= _FAINT_SHARE * threshold)
    is_kept = faint.values >= threshold
    unsure = faint.where(~is_kept)
    voxels = unsure.voxels
    highest = np.max([faint.at(voxels + step) for step in _AROUND], 0)
    is_kept[~is_kept] = unsure.values >= _FLANK_SHARE * highest
    return faint.where(is_kept)


def fullness(percent: np.ndarray) -> np.ndarray:
    """How much of a voxel counts towards a root's volume, and so its radius."""
    return np.minimum(percent / _FULL_PERCENT, 1) ** _POWER
