"""The kinds of correction of nuclei. Their points are (t, z, y, x) in voxels."""

import numpy as np

from napari_rootseg.io.corrections import Correction
from napari_rootseg.io.volume import Volume

ADD = "add"
"""A sphere."""
OUTLINE = "outline"
"""The bright body at the point, or else a sphere."""
REMOVE = "remove"
SPLIT = "split"
"""There is a point in each part."""
MERGE = "merge"
IN_CLASS = "in class"
NOT_IN_CLASS = "not in class"
LINK = "link"
"""The second point follows from the first: it is the same nucleus later, or a daughter."""
UNLINK = "unlink"
"""A lineage starts at the point."""

ADDITIONS = (ADD, OUTLINE)
OF_SHAPES = (*ADDITIONS, REMOVE, SPLIT, MERGE)


def correction_at(kind: str, points: np.ndarray, radius: float, volume: Volume, name: str = "") -> Correction:
    """`radius` is in the volume's unit."""
    return Correction.of(kind, points, radius / volume.spacing[2], name)
