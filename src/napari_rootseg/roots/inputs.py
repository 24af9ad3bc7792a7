"""What the root network sees of a scan: its grid, the normalised image, and any extra input channels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

from napari_rootseg.errors import RootsegError
from napari_rootseg.roots.normalise import Scale
from napari_rootseg.roots.refining import refined
from napari_rootseg.stacks.catalogue import FORMATS
from napari_rootseg.stacks.labels import resample_labels
from napari_rootseg.stacks.lazy import rearranged, slabs, whole_box
from napari_rootseg.stacks.reading import read_volume
from napari_rootseg.stacks.registration import aligned
from napari_rootseg.stacks.resample import resample, resampled
from napari_rootseg.stacks.sparse import SparseMap
from napari_rootseg.stacks.volume import Volume, triple, whole
from napari_rootseg.unet.model import LOWEST_PERCENT

LATER, DEPTH, AXIS = "later scan", "depth", "distance to the axis"

_FINEST_MM = 0.15  # Finer scans are averaged to this, so that roots are no thicker in voxels than in training.
_SLAB_VOXELS = 1 << 22
_DEPTH_MM, _AXIS_MM = 100, 30  # The distances at which those inputs are 1.


def place_inputs(depth: np.ndarray, y: np.ndarray, x: np.ndarray) -> dict[str, np.ndarray]:
    """Take mm below the first slice, and from the pot's axis."""
    return {DEPTH: (depth / _DEPTH_MM).astype(np.float32), AXIS: (np.hypot(y, x) / _AXIS_MM).astype(np.float32)}


class Grid:
    """The network knows thick slices only along its first axis, so the scan's thickest is swapped there."""

    def __init__(self, scan: Volume) -> None:
        self._scan, spacing = scan, scan.spacing_mm
        self._thickest = int(np.argmax(spacing)) if max(spacing) > 1.25 * spacing[0] else 0
        self._shape = whole(scan.shape * np.minimum(np.divide(spacing, _FINEST_MM), 1))
        self._spacing = np.multiply(spacing, scan.shape) / self._shape
        self._order = [0, 1, 2]
        self._order[0], self._order[self._thickest] = self._thickest, 0
        self.spacing, self.shape = triple(self._spacing[self._order]), whole(np.take(self._shape, self._order))
        self.fine_shape = whole(np.multiply(self.shape, 2))

    def view(self, t: int) -> Any:
        """Return a time point on the grid, to be read a part at a time."""
        return rearranged(resampled(self._scan.view(t), self._shape), self._order)

    def frame(self, t: int) -> np.ndarray:
        return np.ascontiguousarray(self.view(t))

    def image(self, t: int, extra_inputs: Sequence[str] = (), later: Volume | None = None) -> np.ndarray:
        """Return the network's input for one time point, as (channel, z, y, x)."""
        image = _normalised(self.frame(t))
        if not extra_inputs:
            return image[None]
        # The pot's axis is taken to run along z, through the middle of all that is as bright as soil.
        soil = self._swapped(image).mean(0) > -0.5
        axis = ndimage.center_of_mass(soil) if soil.any() else np.subtract(soil.shape, 1) / 2
        offsets = zip(np.ogrid[tuple(map(slice, self._shape))], (0, *axis), self._spacing, strict=True)
        places = place_inputs(*((index - origin) * step for index, origin, step in offsets))
        extras = {name: self._swapped(np.broadcast_to(values, self._shape)) for name, values in places.items()}
        if LATER in extra_inputs:
            extras[LATER] = _normalised(self._later_frame(t, later))
        return np.stack([image, *(extras[name] for name in extra_inputs)])

    def from_scan(self, fine: np.ndarray) -> np.ndarray:
        """Bring labels at twice the scan's resolution to the network's output grid."""
        shape = whole(np.multiply(self._shape, 2))
        return self._swapped(fine if fine.shape == shape else resample_labels(fine, shape))

    def finished(self, found: SparseMap) -> SparseMap:
        """Refine the network's output, and bring it to twice the scan's resolution."""
        shape = whole(np.multiply(self._scan.shape, 2))
        found = refined(found, self.spacing)
        if self._thickest:
            swapped = whole(np.multiply(self._shape, 2))
            flat = np.ravel_multi_index(tuple(found.voxels[:, self._order].T), swapped)
            found = SparseMap.joined(swapped, [SparseMap(swapped, flat, found.values)])
        if found.shape == shape:
            return found
        enlarged, parts = resampled(found.lazy(), shape), []
        for slab in slabs(whole_box(shape), _SLAB_VOXELS):
            part = SparseMap.of(enlarged[slab].round().astype(np.uint8), LOWEST_PERCENT)
            parts.append(SparseMap(shape, part.flat + slab[0].start * shape[1] * shape[2], part.values))
        return SparseMap.joined(shape, parts)

    def _swapped(self, array: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(array.swapaxes(0, self._thickest))

    def _later_frame(self, t: int, later: Volume | None) -> np.ndarray:
        scan = self._scan
        if later is None and scan.has_time:
            later = replace(scan, data=scan.at(min(t + 1, scan.frame_count - 1)))
        if later is None:
            beside = [scan.path.with_name(f"{scan.name}.later{suffix}") for suffix in FORMATS] if scan.path else []
            if not (path := next((path for path in beside if path.exists()), None)):
                raise RootsegError(
                    f"{scan.source}: this model needs a later scan of the same pot. Put it beside the scan, "
                    f"as {scan.name}.later.tif."
                )
            later = read_volume(path, axes=scan.file_axes, spacing=scan.spacing, unit=scan.unit, channel=scan.channel)
        later = replace(later, data=later.at(min(t, later.frame_count - 1)))
        return self._swapped(resample(aligned(later, replace(scan, data=scan.at(t))).data, self._shape))


def _normalised(frame: np.ndarray) -> np.ndarray:
    return Scale.of(frame).applied(frame)
