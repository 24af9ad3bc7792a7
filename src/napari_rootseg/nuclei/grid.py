"""The grid on which the network sees every stack, whatever the microscope."""

import numpy as np

from napari_rootseg.io.volume import Shape, Triple, as_shape

VOXEL_SIZE: Triple = (1 / 4, 1 / 8, 1 / 8)
"""The grid's voxel size, in nucleus diameters."""


def grid_shape(shape: Shape, spacing: Triple, diameter: float | np.ndarray) -> Shape:
    return as_shape(np.multiply(shape, spacing) / np.multiply(diameter, VOXEL_SIZE))
