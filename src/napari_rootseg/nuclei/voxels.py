"""Measuring the voxels of labelled nuclei."""

import numpy as np


def centroids(labels: np.ndarray) -> np.ndarray:
    """Return the (z, y, x) centroid of each label that is present, in the order of the labels."""
    voxels, owner, sizes = members(labels)
    return mean_by(owner, sizes, voxels)


def members(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the labelled voxels, the index of each one's nucleus, and the size of each nucleus."""
    voxels = np.argwhere(labels)
    _, owner, sizes = np.unique(labels[*voxels.T], return_inverse=True, return_counts=True)
    return voxels, owner, sizes


def mean_by(owner: np.ndarray, sizes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Average the rows of `values` for each nucleus."""
    return np.stack([np.bincount(owner, column) / sizes for column in values.T], 1)


def sphere_diameter(volume: np.ndarray | float) -> np.ndarray:
    return np.cbrt(6 / np.pi * np.asarray(volume))
