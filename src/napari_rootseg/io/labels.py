"""Label images."""

import numpy as np

from napari_rootseg.io.volume import Shape


def resample_labels(labels: np.ndarray, shape: Shape) -> np.ndarray:
    """Return `labels` in `shape`, taking the nearest voxel."""
    nearest = (((np.arange(new) + 0.5) * old / new).astype(int) for old, new in zip(labels.shape, shape, strict=True))
    return labels[np.ix_(*nearest)]
