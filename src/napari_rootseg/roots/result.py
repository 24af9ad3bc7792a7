"""The roots found in a scan."""

import math
from dataclasses import dataclass, replace

import numpy as np

from napari_rootseg.stacks.volume import Volume, triple
from napari_rootseg.unet.result import Result


@dataclass(frozen=True, eq=False)
class RootSegmentation(Result):
    """Roots at twice the resolution of the scan `source`.

    Attributes
    ----------
    percent : uint8 array of shape ([t,] 2z, 2y, 2x)
        The probability of root, from 0 to 100.
    """

    percent: np.ndarray

    @property
    def mask(self) -> np.ndarray:
        """Where the probability reaches the threshold, as a new boolean array."""
        return self.percent >= self.threshold_percent

    @property
    def threshold_percent(self) -> int:
        return round(100 * self.threshold)

    @property
    def mask_volume(self) -> Volume:
        """The mask with its voxel size and its place on the scan."""
        return on_fine_grid(self.source, self.mask)

    @property
    def volumes_mm3(self) -> list[float]:
        """The volume of the mask at each time point."""
        frames = self.percent if self.source.has_time else [self.percent]
        voxel = math.prod(self.source.spacing_mm) / 8
        return [
            voxel * sum(int(np.count_nonzero(plane >= self.threshold_percent)) for plane in frame) for frame in frames
        ]


def on_fine_grid(scan: Volume, data: np.ndarray) -> Volume:
    """Place `data` so that eight of its voxels fill each voxel of `scan`."""
    spacing = np.array(scan.spacing)
    return replace(scan, data=data, spacing=triple(spacing / 2), origin=triple(scan.origin - spacing / 4))
