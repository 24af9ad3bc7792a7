"""The network expects the thickest side of a voxel along z. A stack whose voxel size says otherwise is turned."""

from dataclasses import replace
from typing import Any

import numpy as np

from napari_rootseg.io.lazy import rearranged
from napari_rootseg.io.volume import Triple, Volume, triple

UNCHANGED = (0, 1, 2)

_CLEARLY_THICKER = 1.05


def upright_order(spacing: Triple) -> tuple[int, int, int]:
    """Return a swap of two axes, or of none. It is its own inverse."""
    _, second, thickest = np.argsort(spacing, kind="stable")
    if spacing[thickest] < _CLEARLY_THICKER * max(spacing[0], spacing[second]):
        return UNCHANGED
    return (1, 0, 2) if thickest == 1 else (2, 1, 0)


def upright(volume: Volume) -> Volume:
    """Nothing is read. A worker that opens the file anew must turn it itself."""
    if (order := upright_order(volume.spacing)) == UNCHANGED:
        return volume

    def swapped(data: Any) -> Any:
        return rearranged(data, (0, *(axis + 1 for axis in order)) if data.ndim == 4 else order)

    others = {number: swapped(data) for number, data in volume.other_channels.items()}
    spacing, origin = (triple(np.take(each, order)) for each in (volume.spacing, volume.origin))
    return replace(volume, data=swapped(volume.data), spacing=spacing, origin=origin, other_channels=others)
