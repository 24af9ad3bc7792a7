"""Finding the pot: the soil that stands out from the air around it. Lengths are in mm."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.morphology import convex_hull_image

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.resample import resample
from napari_rootseg.io.volume import Volume, as_shape

EDITED_POT = ".pot.tif"
"""The ending of the file, beside a scan, in which the user's own pot is kept."""

_MOST_LABELS, _MOST_DISTORTION = 16, 1.25
_VOXEL_MM, _MOST_VOXELS = 1.0, 4e6
_WIDEST_TUBE_MM = 13  # Whatever is narrower is a tube or a root, and no pot.
_MARGIN_MM = 1.0  # A root that runs along the wall is inside.
_SLABS = 7  # A pot may taper, lean, or be dry at one end. Its outline is that of its widest slab.
_EDGE = 0.3  # Of the step from air to soil.
_MOST_UNEVENNESS, _LEAST_SHARPNESS = 0.25, 0.4  # Air is even, and a wall is sharp; a wet patch in dry soil is neither.
_ROUND = 0.9  # A round outline fills at most so much of its box.


@dataclass(frozen=True, eq=False)
class Pot:
    """The `region` is a coarse mask that covers the scan. `axis` is the scan's axis along which the pot stands.

    Where no wall shows, the axis is None and the region is the whole scan.
    """

    region: Volume
    axis: int | None = None
    is_edited: bool = False

    @classmethod
    def everything(cls, scan: Volume) -> Self:
        return cls(scan.covered_by(np.ones(_coarse_shape(scan), bool)))

    @property
    def is_shown(self) -> bool:
        """Whether anything is known of where the pot ends."""
        return self.axis is not None or self.is_edited

    def edited(self, mask: Any) -> Self:
        return replace(self, region=self.region.covered_by(np.asarray(mask) != 0), is_edited=True)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Which of the (n, 3) `points` lie inside."""
        region = self.region
        voxels = np.rint((points - region.origin_mm) / region.spacing_mm).astype(int)
        return region.data.ravel()[np.ravel_multi_index(tuple(voxels.T), region.shape, "clip")]


def find_pot(scan: Volume, frame: Any) -> tuple[Pot, np.ndarray | None]:
    """Return the pot in one time point, and a coarse mask of where its soil shows, if that stands out at all."""
    coarse = scan.covered_by(resample(frame, _coarse_shape(scan)))
    values = np.minimum(coarse.data, np.percentile(coarse.data, 99.5))
    spacing = np.array(coarse.spacing_mm)
    plans = [_Plan.of(values, spacing, axis) for axis in range(3)]
    if not (found := [plan for plan in plans if plan]):
        return Pot.everything(scan), None
    thickest = thickest_axis(scan)
    walled = [plan for plan in found if plan.axis == thickest or plan.is_enclosed]
    plan = max(walled or found, key=lambda plan: plan.fit)
    inside = np.broadcast_to(np.expand_dims(plan.outline, plan.axis), values.shape)
    # Dry layers, and the air above the soil, are inside too.
    soil = ndimage.minimum_filter(inside, 5) & (ndimage.uniform_filter(values, 5) > plan.edge)
    return Pot(coarse.covered_by(inside.copy()), plan.axis) if walled else Pot.everything(scan), soil


def read_pot(path: Path, scan: Volume) -> np.ndarray:
    """Read a mask of where roots count, which covers `scan` with any number of voxels."""
    stack = read_stack(path)
    mask = np.asarray(stack.data)
    layout = stack.layout
    if mask.ndim != 3 or min(mask.shape) < 2 or len(np.unique(mask)) > _MOST_LABELS:
        raise RootsegError(f"{path}: a pot must be a 3D mask, with 0 outside it and 1 inside. Choose another file.")
    if not mask.any():
        raise RootsegError(f"{path}: this pot is empty. Delete the file to have the pot found, or choose another.")
    if layout.spacing:
        # Only the proportions are compared, since the scan's voxel size may have been corrected since.
        ratios = np.multiply(mask.shape, layout.spacing) / np.multiply(scan.shape, scan.spacing)
        if ratios.max() > _MOST_DISTORTION * ratios.min():
            raise RootsegError(
                f"{path}: this pot has other proportions than {scan.source}. Delete it, or choose another."
            )
    return mask


def thickest_axis(volume: Volume) -> int | None:
    """Slices are usually cut across the pot, and are thicker than their pixels are wide."""
    _, middle, thickest = np.argsort(volume.spacing)
    return int(thickest) if volume.spacing[thickest] > 1.25 * volume.spacing[middle] else None


def _coarse_shape(scan: Volume) -> tuple[int, int, int]:
    extent = np.multiply(scan.shape, scan.spacing_mm)
    side = max(_VOXEL_MM, (extent.prod() / _MOST_VOXELS) ** (1 / 3))
    return as_shape(np.clip(extent / side, 2, scan.shape))


@dataclass(frozen=True, eq=False)
class _Plan:
    """The pot as seen along `axis`. Soil is brighter than `edge`, and its outline explains the variance `fit`."""

    axis: int
    outline: np.ndarray
    edge: float
    fit: float

    @classmethod
    def of(cls, values: np.ndarray, spacing: np.ndarray, axis: int) -> Self | None:
        slabs = resample(values, as_shape(np.where(np.arange(3) == axis, _SLABS, values.shape)))
        view = slabs.max(axis)
        sides = np.delete(spacing, axis)
        # A scan may be padded around its air, so first look among what is not padding.
        for shown in (view > view.min(), np.ones(view.shape, bool)):
            if found := _outline(view, shown, sides):
                outline, edge = found
                means = values.mean(axis)
                fraction = outline.mean()
                return cls(
                    axis,
                    outline,
                    edge,
                    fraction * (1 - fraction) * (means[outline].mean() - means[~outline].mean()) ** 2,
                )
        return None

    @property
    def is_enclosed(self) -> bool:
        """A wet layer of soil, seen from the side, is neither round nor clear of the scan's border."""
        box = self.outline[ndimage.find_objects(self.outline.view(np.uint8))[0]]
        return bool(box.mean() < _ROUND or self.outline[1:-1, 1:-1].sum() == self.outline.sum())


def _outline(view: np.ndarray, shown: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, float] | None:
    """Return the pot's outline in a `view`, and the brightness at its edge."""
    broad = ndimage.grey_opening(view, tuple(2 * (0.35 * _WIDEST_TUBE_MM / sides).astype(int) + 1), mode="nearest")
    if not shown.any() or np.ptp(broad[shown]) <= 1e-4 * np.abs(view).max():
        return None
    is_bright = broad > threshold_otsu(broad[shown])
    air = np.median(view[shown & ~is_bright])
    soil = np.median(view[is_bright])
    for _ in range(2):  # Dim soil may have been taken for air at first.
        edge = air + _EDGE * (soil - air)
        outline = _hull_of_broad(view > edge, view < 2 * soil - air, sides)
        distances = ndimage.distance_transform_edt(~outline, sides)
        if not outline.any() or len(outside := view[shown & (distances > 2 * _MARGIN_MM)]) < 0.02 * view.size:
            return None
        air = np.median(outside)
        soil = np.median(view[outline])
    rim = view[outline & (ndimage.distance_transform_edt(outline, sides) <= 3 * sides.max())]
    unevenness = 2 * (air - np.percentile(outside, 10))  # Only the dark side, because a tube is bright.
    if unevenness >= _MOST_UNEVENNESS * (soil - air) or np.median(rim) - air < _LEAST_SHARPNESS * (soil - air):
        return None
    return distances <= _MARGIN_MM + sides.max() / 4, float(edge)


def _hull_of_broad(mask: np.ndarray, is_dim: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Return the convex hull of those parts of `mask` that are wider than a tube, with their corners that are dim."""
    radius = _WIDEST_TUBE_MM / 2
    core = ndimage.distance_transform_edt(mask, sides) > radius
    if mask.all() or not core.any():
        return core | mask.all()
    distances = ndimage.distance_transform_edt(~core, sides)
    broad = distances <= radius
    with_corners = ndimage.binary_propagation(broad, mask=broad | (mask & is_dim & (distances <= 1.42 * radius)))
    return convex_hull_image(with_corners)
