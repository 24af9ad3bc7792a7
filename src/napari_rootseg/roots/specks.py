"""Doubting what is too short to be a root. The network sees too little to tell noise from a piece of one."""

import numpy as np
from scipy import ndimage

from napari_rootseg.stacks.volume import Triple

LEVEL, SHORTEST_MM = 30, 6.0


def doubt_specks(percent: np.ndarray, spacing_mm: Triple, level: int = LEVEL, shortest: float = SHORTEST_MM) -> None:
    """Lower, in place, each piece of a 2x map that reaches `level` but spans less than `shortest` to just under that.

    Pieces are formed on the scan's grid, which is eight times as quick, and steps over the smallest gaps.
    """
    shortest = min(shortest, float(np.multiply(percent.shape, spacing_mm).max()) / 4)
    pieces, _ = ndimage.label(largest_of_eight(percent) >= level, np.ones((3, 3, 3)))
    boxes = np.reshape([[side.stop - side.start for side in box] for box in ndimage.find_objects(pieces)], (-1, 3))
    is_speck = np.r_[False, np.linalg.norm(boxes * spacing_mm, axis=1) < shortest]
    held = np.flatnonzero(pieces)
    z, y, x = np.unravel_index(held[is_speck[pieces.ravel()[held]]], pieces.shape)
    blocks = percent.reshape(len(pieces), 2, -1, 2, pieces.shape[2], 2)
    blocks[z, :, y, :, x] = np.minimum(blocks[z, :, y, :, x], level - 1)


def largest_of_eight(fine: np.ndarray) -> np.ndarray:
    """Return the largest value in each voxel of the scan."""
    fine = np.maximum(fine[::2], fine[1::2])
    fine = np.maximum(fine[:, ::2], fine[:, 1::2])
    return np.maximum(fine[..., ::2], fine[..., 1::2])
