"""What the root network sees of a scan: the normalised image on its grid, and any extra input channels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import ndimage

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.catalogue import FORMATS
from napari_rootseg.io.reading import read_volume
from napari_rootseg.io.registration import aligned
from napari_rootseg.io.volume import Volume
from napari_rootseg.roots.grain import sharpened, sharpening_kernels
from napari_rootseg.roots.grid import Grid
from napari_rootseg.roots.normalise import Scale
from napari_rootseg.roots.pot import Pot, find_pot

LATER, DEPTH, AXIS = "later scan", "depth", "distance to the axis"

_DEPTH_MM, _AXIS_MM = 100, 30  # The distances at which those inputs are 1.


def place_inputs(depth: np.ndarray, y: np.ndarray, x: np.ndarray) -> dict[str, np.ndarray]:
    """Take mm below the first slice, and from the pot's axis."""
    return {DEPTH: (depth / _DEPTH_MM).astype(np.float32), AXIS: (np.hypot(y, x) / _AXIS_MM).astype(np.float32)}


@dataclass(frozen=True, eq=False)
class Survey:
    """What must be known of a whole time point before the network sees any part of it."""

    grid: Grid
    pot: Pot
    scale: Scale
    kernels: tuple[np.ndarray | None, ...]

    @classmethod
    def of(cls, scan: Volume, frame: Any) -> Self:
        grid = Grid.of(scan, frame)
        pot, soil = find_pot(scan, frame)
        on_grid = grid.view(frame)
        kernels = sharpening_kernels(on_grid, np.less(grid.shape, np.take(scan.shape, grid.order)))
        scale = Scale.of(sharpened(on_grid, kernels), None if soil is None else grid.oriented(soil))
        return cls(grid, pot, scale, kernels)

    def view(self, frame: Any) -> Any:
        """Return the time point on the grid, with any smoothing undone, to be read a part at a time."""
        return sharpened(self.grid.view(frame), self.kernels)


def network_input(
    scan: Volume, t: int, frame: Any, survey: Survey, extra_inputs: Sequence[str] = (), later: Volume | None = None
) -> np.ndarray:
    """Return the network's input as (channel, z, y, x), for the time point `t`, which is `frame`."""
    grid = survey.grid
    image = survey.scale.applied(survey.view(frame))
    if not extra_inputs:
        return image[None]
    extras = {name: grid.oriented(np.broadcast_to(values, grid.resized)) for name, values in _coords(survey).items()}
    if LATER in extra_inputs:
        later_frame = _later_frame(scan, t, later)
        extras[LATER] = Survey.of(scan, later_frame).scale.applied(survey.view(later_frame))
    return np.stack([image, *(extras[name] for name in extra_inputs)])


def _coords(survey: Survey) -> dict[str, np.ndarray]:
    """The pot's axis is taken to run along z."""
    region = survey.pot.region
    shape = survey.grid.resized
    extent = np.multiply(region.shape, region.spacing_mm)
    middle = (np.array(ndimage.center_of_mass(region.data)) + 0.5) / region.shape * shape - 0.5
    offsets = zip(np.ogrid[tuple(map(slice, shape))], (0, *middle[1:]), extent / shape, strict=True)
    return place_inputs(*((index - origin) * step for index, origin, step in offsets))


def _later_frame(scan: Volume, t: int, later: Volume | None) -> np.ndarray:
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
    return aligned(later, replace(scan, data=scan.at(t))).frame(0)
