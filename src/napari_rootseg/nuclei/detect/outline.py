"""The outline of the tissue. A nucleus and a piece of debris look alike, so only their place tells them apart."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from napari_rootseg.io.volume import Shape, as_shape

CELL = 0.5
"""The side of the outline's voxels, in nucleus diameters."""

EDITED_OUTLINE = ".tissue.tif"
"""The ending of the file, beside a stack, in which the user's own outline is kept."""

IN_PLANE = ndimage.generate_binary_structure(3, 1) & (np.arange(3) == 1)[:, None, None]

_SURELY_TISSUE, _PERHAPS_TISSUE = 0.85, 0.4
_CLOSING = (3, 5, 5)
_LEAST_VOLUME = 20  # In cubic diameters: a few cells.
_NEIGHBOUR_DISTANCE, _PACKED_NEIGHBOURS, _FEW = 2.2, 4, 10


def outline_shape(grid: Shape) -> Shape:
    return as_shape(np.maximum(np.divide(grid, (2, 4, 4)), 2))


def outline_from(tissue: np.ndarray) -> np.ndarray | None:
    """Take the probability of tissue with cell walls to its outline, or to None if the stack shows none."""
    if (tissue >= _SURELY_TISSUE).sum() * CELL**3 < _LEAST_VOLUME:
        return None
    # The map dips at each nucleus, and in cells so large that the network sees no wall from inside them.
    likely = tissue >= _PERHAPS_TISSUE
    is_surrounded = ndimage.uniform_filter(likely.astype(np.float32), _CLOSING) > 0.45  # For dips in a corner.
    return ndimage.binary_fill_holes(closed(likely, _CLOSING) | is_surrounded, IN_PLANE)


def closed(mask: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """Fill what is narrower than `size`, but not the gap between the mask and the border."""
    filled = ndimage.grey_closing(np.pad(mask, np.c_[size, size]), tuple(size))
    return filled[tuple(slice(width, -width) for width in size)]


def is_debris(coords: np.ndarray) -> bool:
    """Debris is scattered. Where `coords` outside an outline lie as close as cells, the walls show only in part."""
    neighbours = KDTree(coords).query_ball_point(coords, _NEIGHBOUR_DISTANCE, return_length=True) - 1
    return bool(len(coords) <= _FEW or np.median(neighbours) < _PACKED_NEIGHBOURS)
