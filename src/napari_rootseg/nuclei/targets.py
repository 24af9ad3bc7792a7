"""The five maps that the nuclei network predicts, and how labels are turned into them."""

import numpy as np

from napari_rootseg.nuclei.grid import VOXEL_SIZE

CENTRE, INSIDE, OFFSETS = 0, 1, slice(2, 5)
"""How near a voxel is to a centre; whether it is in a nucleus; and (z, y, x) from it to that centre, in diameters."""

MAP_COUNT = 5

_PEAK_WIDTH = 0.75  # Relative to the nucleus's own spread, so that a long nucleus has one long peak.
_LEAST_VARIANCE = 0.1**2


def centroids(labels: np.ndarray) -> np.ndarray:
    """Return the (z, y, x) centroid of each label that is present, in the order of the labels."""
    voxels, owner, sizes = _members(labels)
    return _mean_by(owner, sizes, voxels)


def target_maps(labels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Return the (5, z, y, x) maps for `labels` on the network's grid. `inside` is the share of each voxel in a nucleus."""
    maps = np.zeros((MAP_COUNT, *labels.shape), np.float32)
    maps[INSIDE] = inside
    voxels, owner, sizes = _members(labels)
    if not len(voxels):
        return maps
    offsets = (_mean_by(owner, sizes, voxels)[owner] - voxels) * VOXEL_SIZE
    products = (offsets[:, :, None] * offsets[:, None, :]).reshape(-1, 9)
    precision = np.linalg.inv(_mean_by(owner, sizes, products).reshape(-1, 3, 3) + _LEAST_VARIANCE * np.eye(3))
    peaks = np.exp(-(products * precision.reshape(-1, 9)[owner]).sum(1) / (2 * _PEAK_WIDTH**2))
    heights = np.zeros(len(sizes))
    np.maximum.at(heights, owner, peaks)
    maps[CENTRE, *voxels.T] = peaks / heights[owner]
    maps[OFFSETS, *voxels.T] = offsets.T
    return maps


def _members(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the labelled voxels, the index of each one's nucleus, and the size of each nucleus."""
    voxels = np.argwhere(labels)
    _, owner, sizes = np.unique(labels[*voxels.T], return_inverse=True, return_counts=True)
    return voxels, owner, sizes


def _mean_by(owner: np.ndarray, sizes: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.stack([np.bincount(owner, column) / sizes for column in values.T], 1)
