"""Reading maps between their voxels."""

import numpy as np
import torch
from torch.nn import functional


def interpolate_at(maps: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the values of float32 (map, z, y, x) `maps` at (n, 3) voxel coordinates, as (n, map)."""
    unit = (2 * points + 1) / np.array(maps.shape[1:], np.float32) - 1
    where = torch.from_numpy(unit[:, ::-1].astype(np.float32)).view(1, 1, 1, -1, 3)
    values = functional.grid_sample(torch.from_numpy(maps)[None], where, padding_mode="border", align_corners=False)
    return values.view(len(maps), -1).T.numpy()
