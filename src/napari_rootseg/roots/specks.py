"""Doubting what is too short to be a root. The network sees too little to tell noise from a piece of one."""

import numpy as np
from scipy import ndimage

from napari_rootseg.stacks.volume import Triple

_LEVEL = 20
_SHORTEST_MM, _SHORTEST_AT_BORDER_MM = 10, 4  # What the border cuts may be a part of something longer.


def doubt_specks(percent: np.ndarray, spacing_mm: Triple) -> None:
    """Lower, in place, each short piece of a 2x map that reaches 20% to just under that.

    Pieces are formed on the scan's grid, which is eight times as quick, and steps over the smallest gaps.
    """
    pieces, _ = ndimage.label(largest_of_eight(percent) >= _LEVEL, np.ones((3, 3, 3)))
    boxes = np.reshape([[(side.start, side.stop) for side in box] for box in ndimage.find_objects(pieces)], (-1, 3, 2))
    starts, stops = boxes[..., 0], boxes[..., 1]
    shortest = np.where(((starts == 0) | (stops == pieces.shape)).any(1), _SHORTEST_AT_BORDER_MM, _SHORTEST_MM)
    shortest = np.minimum(shortest, np.multiply(pieces.shape, spacing_mm).max() / 2)
    is_speck = np.r_[False, np.linalg.norm((stops - starts) * spacing_mm, axis=1) < shortest]
    held = np.flatnonzero(pieces)
    z, y, x = np.unravel_index(held[is_speck[pieces.ravel()[held]]], pieces.shape)
    blocks = percent.reshape(len(pieces), 2, -1, 2, pieces.shape[2], 2)
    blocks[z, :, y, :, x] = np.minimum(blocks[z, :, y, :, x], _LEVEL - 1)


def largest_of_eight(fine: np.ndarray) -> np.ndarray:
    """Return the largest value in each voxel of the scan."""
    fine = np.maximum(fine[::2], fine[1::2])
    fine = np.maximum(fine[:, ::2], fine[:, 1::2])
    return np.maximum(fine[..., ::2], fine[..., 1::2])
