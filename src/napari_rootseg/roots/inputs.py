"""What the root network sees of a scan: its grid, the normalised image, and any extra input channels."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from napari_rootseg.errors import RootsegError
from napari_rootseg.roots.normalise import normalise, soil_statistics
from napari_rootseg.stacks.labels import resample_labels
from napari_rootseg.stacks.reading import FORMATS, read_volume
from napari_rootseg.stacks.volume import Volume, triple, whole
from napari_rootseg.unet.resample import resample, resampled_slabs

LATER, DEPTH, AXIS = "later scan", "depth", "distance to the axis"

_FINEST_MM = 0.15  # Finer scans are averaged to this, so that roots are no thicker in voxels than in training.
_PADDED_SHARE = 0.05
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

    @property
    def spacing(self) -> tuple[float, float, float]:
        order = [0, 1, 2]
        order[0], order[self._thickest] = self._thickest, 0
        return triple(self._spacing[order])

    def frame(self, t: int) -> np.ndarray:
        return self._swapped(resample(self._scan.frame(t), self._shape))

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

    def on_scan(self, percent: np.ndarray) -> np.ndarray:
        """Bring the network's output to twice the scan's resolution."""
        percent, shape = self._swapped(percent), whole(np.multiply(self._scan.shape, 2))
        if percent.shape == shape:
            return percent
        enlarged = np.empty(shape, np.uint8)
        for slices, slab in resampled_slabs(percent, shape):
            enlarged[slices] = slab.round()
        return enlarged

    def _swapped(self, array: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(array.swapaxes(0, self._thickest))

    def _later_frame(self, t: int, later: Volume | None) -> np.ndarray:
        scan = self._scan
        if later is None and scan.has_time:
            return self.frame(min(t + 1, scan.frame_count - 1))
        if later is None:
            beside = [scan.path.with_name(f"{scan.name}.later{suffix}") for suffix in FORMATS] if scan.path else []
            if not (path := next((path for path in beside if path.exists()), None)):
                raise RootsegError(
                    f"{scan.source}: this model needs a later scan of the same pot. Put it beside the scan, "
                    f"as {scan.name}.later.tif."
                )
            later = read_volume(path, axes=scan.file_axes, spacing=scan.spacing, unit=scan.unit, channel=scan.channel)
        if later.data.shape != scan.data.shape:
            raise RootsegError(
                f"{later.source}: its shape {later.data.shape} is not that of {scan.name}, {scan.data.shape}. "
                "Align the two scans, and crop them alike."
            )
        return self._swapped(resample(later.frame(t), self._shape))


def _normalised(frame: np.ndarray) -> np.ndarray:
    level, noise = soil_statistics(frame)
    # The corner between soil and a padding of zeros would look like a straight root.
    if level > noise and np.mean(frame[:, ::3, ::3] == 0) > _PADDED_SHARE:
        frame[frame == 0] = level
        level, noise = soil_statistics(frame)
    return normalise(frame, level, noise)
