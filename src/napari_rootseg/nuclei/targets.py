"""The maps that the nuclei network predicts, and how labels are turned into them."""

import numpy as np

from napari_rootseg.nuclei.grid import VOXEL_SIZE
from napari_rootseg.nuclei.voxels import mean_by, members, sphere_diameter

CENTRE, INSIDE, OFFSETS, TISSUE, LOG_SIZE = 0, 1, slice(2, 5), 5, 6
"""How near a voxel is to a centre; whether it is in a nucleus; (z, y, x) from it to that centre, in diameters; whether
it is in tissue with cell walls; and the logarithm of that nucleus's own diameter. A model may lack the last two."""

MAP_COUNT = 7
CENTRE_WEIGHTS, INSIDE_WEIGHTS, TISSUE_WEIGHTS = range(MAP_COUNT, MAP_COUNT + 3)
"""In training, these follow the maps. They are 0 where the truth is unknown."""

_PEAK_WIDTH = 0.75  # Relative to the nucleus's own spread, so that a long nucleus has one long peak.
_LEAST_VARIANCE = 0.1**2
_SIZE_WEIGHTS = (0.35, 2.5)  # A large nucleus has many voxels, but counts only once.


def target_maps(labels: np.ndarray, inside: np.ndarray, whole_sizes: np.ndarray) -> np.ndarray:
    """Return the maps and weights for a crop of `labels` on the grid.

    `inside` is the share of each voxel in a nucleus, and `whole_sizes` counts each label's voxels before cropping.
    """
    maps = np.zeros((TISSUE_WEIGHTS + 1, *labels.shape), np.float32)
    maps[INSIDE], maps[MAP_COUNT:] = inside, 1
    voxels, owner, sizes = members(labels)
    if not len(voxels):
        return maps
    offsets = (mean_by(owner, sizes, voxels)[owner] - voxels) * VOXEL_SIZE
    products = (offsets[:, :, None] * offsets[:, None, :]).reshape(-1, 9)
    diameters = sphere_diameter(whole_sizes * np.prod(VOXEL_SIZE))[labels[*voxels.T]]
    precision = np.linalg.inv(mean_by(owner, sizes, products).reshape(-1, 3, 3) + _LEAST_VARIANCE * np.eye(3))
    peaks = np.exp(-(products * precision.reshape(-1, 9)[owner]).sum(1) / (2 * _PEAK_WIDTH**2))
    heights = np.zeros(len(sizes))
    np.maximum.at(heights, owner, peaks)
    maps[CENTRE, *voxels.T] = peaks / heights[owner]
    maps[OFFSETS, *voxels.T] = offsets.T
    maps[LOG_SIZE, *voxels.T] = np.log(diameters)
    maps[CENTRE_WEIGHTS, *voxels.T] = np.clip(diameters**-1.2, *_SIZE_WEIGHTS)
    return maps
