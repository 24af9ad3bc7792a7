"""The pot as it is painted: seen along its axis, so that one stroke serves hundreds of slices."""

import numpy as np

from napari_rootseg.roots.pot import thickest_axis
from napari_rootseg.roots.result import RootSegmentation


class PotPlan:
    """`data` covers the scan at every time point, with a single voxel along the pot's axis."""

    def __init__(self, result: RootSegmentation) -> None:
        scan = result.source
        pot = result.findings[-1].pot
        axis = pot.axis if pot.axis is not None else thickest_axis(scan) or 0
        self._region = pot.region.data
        self._shadow = self._region.any(axis, keepdims=True)
        self.data = np.broadcast_to(self._shadow, (*scan.data.shape[:-3], *self._shadow.shape)).astype(np.uint8)

    def repeat_edit(self, painted: np.ndarray, before: np.ndarray) -> None:
        """Give all time points of `painted` the one that was changed."""
        if painted.ndim == 4:
            painted[:] = painted[(painted != before).any((1, 2, 3)).argmax()].copy()

    def pot(self, painted: np.ndarray) -> np.ndarray:
        """Return the 3D pot. Where the plan is as it was, so is the pot."""
        plan = painted.reshape(-1, *self._shadow.shape)[0] != 0
        return np.where(plan == self._shadow, self._region, plan)
