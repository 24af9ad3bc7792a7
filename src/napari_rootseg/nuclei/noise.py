"""Telling a frame of pure noise. At the smallest diameters, a few stray photons look like a nucleus to the network."""

import numpy as np

from napari_rootseg.stacks.intensity import bright_level
from napari_rootseg.textures import offsets_near

_SAMPLE_VOXELS = 1_000_000
_CORRELATED, _STANDS_OUT = 4, 10  # In standard errors. Chance clusters of photons reach about 8.
_MOST_CHECKED = 50


def is_only_noise(frame: np.ndarray, centres: np.ndarray, voxel: np.ndarray) -> bool:
    """Whether neighbours are independent, and none of the best `centres` stands out. `voxel` is in diameters."""
    rows = frame[:, :: 1 + frame.size // _SAMPLE_VOXELS]
    rows = np.minimum(rows, bright_level(rows), dtype=float)
    mean, spread = rows.mean(), rows.std()
    if ((rows[..., 1:] - mean) * (rows[..., :-1] - mean)).mean() * np.sqrt(rows.size) >= _CORRELATED * spread**2:
        return False
    bodies = (frame[offsets_near(centre.round(), 0.4 / voxel, frame.shape)[0]] for centre in centres[:_MOST_CHECKED])
    return all((body.mean() - mean) * np.sqrt(body.size) < _STANDS_OUT * spread for body in bodies)
