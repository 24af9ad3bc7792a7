"""The outline of the tissue. A nucleus and a piece of debris look alike, so only their place tells them apart."""

import numpy as np
from scipy import ndimage

from napari_rootseg.stacks.volume import Shape, whole

CELL = 0.5
"""The side of the outline's voxels, in nucleus diameters."""

EDITED_OUTLINE = ".tissue.tif"
"""The ending of the file, beside a stack, in which the user's own outline is kept."""

_SURELY_TISSUE, _PERHAPS_TISSUE = 0.85, 0.4
_CLOSING = (3, 5, 5)
_LEAST_VOLUME = 20  # In cubic diameters: a few cells.
_MOST_DEBRIS_SHARE, _FEW = 2 / 3, 10


def outline_shape(grid: Shape) -> Shape:
    return whole(np.maximum(np.divide(grid, (2, 4, 4)), 2))


def outline_from(tissue: np.ndarray) -> np.ndarray | None:
    """Take the probability of tissue with cell walls to its outline, or to None if the stack shows none."""
    if (tissue >= _SURELY_TISSUE).sum() * CELL**3 < _LEAST_VOLUME:
        return None
    # The map dips at each nucleus, and in cells so large that the network sees no wall from inside them.
    in_plane = ndimage.generate_binary_structure(3, 1) & (np.arange(3) == 1)[:, None, None]
    return ndimage.binary_fill_holes(ndimage.grey_closing(tissue >= _PERHAPS_TISSUE, _CLOSING), in_plane)


def is_believable(in_tissue: np.ndarray) -> bool:
    """Where most nuclei lie outside an outline, the walls show in only a part of the tissue."""
    outside = int((~in_tissue).sum())
    return outside <= max(_FEW, _MOST_DEBRIS_SHARE * len(in_tissue))
