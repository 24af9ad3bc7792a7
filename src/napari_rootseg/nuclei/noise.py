"""Telling a frame of pure noise. At the smallest diameters, a few stray photons look like a nucleus to the network."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from napari_rootseg.stacks.intensity import bright_level, sampled_rows
from napari_rootseg.textures import offsets_near

_CORRELATED, _STANDS_OUT = 4, 10  # In standard errors. Chance clusters of photons reach about 8.
_MOST_CHECKED = 50


@dataclass(frozen=True)
class Noise:
    mean: float
    spread: float

    @classmethod
    def of(cls, frame: Any) -> Self | None:
        """Return None if neighbours are alike, as in any image of something."""
        rows = sampled_rows(frame)
        rows = np.minimum(rows, bright_level(rows), dtype=float)
        mean, spread = float(rows.mean()), float(rows.std())
        likeness = ((rows[..., 1:] - mean) * (rows[..., :-1] - mean)).mean() * np.sqrt(rows.size)
        return None if likeness > _CORRELATED * spread**2 else cls(mean, spread)

    def explains(self, frame: Any, centres: np.ndarray, voxel: np.ndarray) -> bool:
        """Whether none of the best `centres` stands out. `voxel` is in diameters."""
        near = (offsets_near(centre.round(), 0.4 / voxel, frame.shape)[0] for centre in centres[:_MOST_CHECKED])
        bodies = (body for box in near if (body := frame[box]).size)
        return all((body.mean() - self.mean) * np.sqrt(body.size) <= _STANDS_OUT * self.spread for body in bodies)
