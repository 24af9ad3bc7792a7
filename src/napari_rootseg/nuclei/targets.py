"""The five maps that the nuclei network predicts, and how labels are turned into them."""

import numpy as np

from napari_rootseg.nuclei.grid import VOXEL_SIZE
from napari_rootseg.nuclei.voxels import mean_by, members

CENTRE, INSIDE, OFFSETS = 0, 1, slice(2, 5)
"""How near a voxel is to a centre; whether it is in a nucleus; and (z, y, x) from it to that centre, in diameters."""

MAP_COUNT = 5

_PEAK_WIDTH = 0.75  # Relative to the nucleus's own spread, so that a long nucleus has one long peak.
_LEAST_VARIANCE = 0.1**2


def target_maps(labels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Return the maps for `labels` on the network's grid. `inside` is the share of each voxel in a nucleus."""
    maps = np.zeros((MAP_COUNT, *labels.shape), np.float32)
    maps[INSIDE] = inside
    voxels, owner, sizes = members(labels)
    if not len(voxels):
        return maps
    offsets = (mean_by(owner, sizes, voxels)[owner] - voxels) * VOXEL_SIZE
    products = (offsets[:, :, None] * offsets[:, None, :]).reshape(-1, 9)
    precision = np.linalg.inv(mean_by(owner, sizes, products).reshape(-1, 3, 3) + _LEAST_VARIANCE * np.eye(3))
    peaks = np.exp(-(products * precision.reshape(-1, 9)[owner]).sum(1) / (2 * _PEAK_WIDTH**2))
    heights = np.zeros(len(sizes))
    np.maximum.at(heights, owner, peaks)
    maps[CENTRE, *voxels.T] = peaks / heights[owner]
    maps[OFFSETS, *voxels.T] = offsets.T
    return maps
