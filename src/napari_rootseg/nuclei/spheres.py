"""The geometry of spheres in a stack. Places are (z, y, x) in voxels; radii are physical."""

from typing import Any

import numpy as np
from scipy import ndimage

from napari_rootseg.random_fields import offsets_near

_SNAP_BLUR, _SNAP_STEPS = 0.25, 20


def sections(depths: np.ndarray, radii: np.ndarray, plane: int, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Cut spheres with the slice `plane`. `depths` are their centres along its normal, where a voxel is `step` long.

    Returns the radius of each circle, which is 0 for a sphere that is missed, and whether this is its centre slice.
    """
    offsets = depths - plane
    return np.sqrt(np.maximum(radii**2 - (offsets * step) ** 2, 0)), (offsets >= -0.5) & (offsets < 0.5)


def bright_centre(frame: Any, point: np.ndarray, radius: float, spacing: np.ndarray) -> np.ndarray:
    """Return the middle of the bright body at `point`, at most `radius` away. `frame` may be lazy."""
    box, offsets = offsets_near(point, 2 * radius / spacing + 1, frame.shape)
    light = ndimage.gaussian_filter(np.nan_to_num(np.asarray(frame[box], np.float32)), _SNAP_BLUR * radius / spacing)
    points = np.stack(np.broadcast_arrays(*offsets), -1).reshape(-1, 3) * spacing
    # Only light above the surroundings counts, and a brighter neighbour counts no more than the body itself.
    dark = np.percentile(light, 25)
    bright = light.ravel()[np.linalg.norm(points / spacing, axis=1).argmin()]
    light = np.clip(light.ravel() - dark, 0, 1.5 * max(bright - dark, 0))
    shift = np.zeros(3)
    for _ in range(_SNAP_STEPS):
        weights = light * np.maximum(1 - ((points - shift) ** 2).sum(1) / (1.2 * radius) ** 2, 0)
        if not weights.any():
            break
        shift = weights @ points / weights.sum()
    return point + shift / max(1, np.linalg.norm(shift) / radius) / spacing
