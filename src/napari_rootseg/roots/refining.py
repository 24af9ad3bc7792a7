"""Doubting what is too short to be a root. The network sees too little to tell noise from a piece of one."""

import numpy as np

from napari_rootseg.roots.trace.voxels import piece_boxes
from napari_rootseg.stacks.sparse import SparseMap
from napari_rootseg.stacks.volume import Triple

_LEVEL = 20
_SHORTEST_MM, _SHORTEST_AT_BORDER_MM = 10, 4  # What the border cuts may be a part of something longer.


def refined(found: SparseMap, spacing_mm: Triple) -> SparseMap:
    """Lower each short piece of a 2x map in percent that reaches 20% to just under that.

    Pieces are formed on the scan's grid, which is quicker, and steps over the smallest gaps.
    """
    likely, shape = np.flatnonzero(found.values >= _LEVEL), tuple(size // 2 for size in found.shape)
    if not len(likely):
        return found
    flat, node_of = np.unique(
        np.ravel_multi_index(tuple(found.where(likely).voxels.T // 2), shape), return_inverse=True
    )
    pieces, starts, stops = piece_boxes(np.column_stack(np.unravel_index(flat, shape)), shape)
    shortest = np.where(((starts == 0) | (stops == shape)).any(1), _SHORTEST_AT_BORDER_MM, _SHORTEST_MM)
    shortest = np.minimum(shortest, np.multiply(shape, spacing_mm).max() / 2)
    is_speck, values = np.linalg.norm((stops - starts) * spacing_mm, axis=1) < shortest, found.values.copy()
    values[likely[is_speck[pieces[node_of]]]] = _LEVEL - 1
    return SparseMap(found.shape, found.flat, values)
