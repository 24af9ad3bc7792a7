"""The grid on which the root network sees a scan."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from napari_rootseg.io.intensity import sampled_rows
from napari_rootseg.io.labels import resample_labels
from napari_rootseg.io.lazy import blank, boxes, flipped, rearranged, slabs, whole_box
from napari_rootseg.io.resample import resampled
from napari_rootseg.io.sparse import SparseMap
from napari_rootseg.io.volume import Shape, Triple, Volume, as_shape, triple
from napari_rootseg.roots.grain import native_spacing, sample_of

_FINEST_MM, _USUAL_MM = (
    0.22,
    0.27,
)  # A finer scan is averaged to the usual voxel, in which its roots are as in training.
_SQUARE = 1.15  # The sides of a voxel count as equal up to this ratio.
_SLAB_VOXELS = 1 << 22


@dataclass(frozen=True, eq=False)
class Grid:
    """The `scan` is resampled to the shape `resized`, its axes `flips` are mirrored, and all are put in `order`.

    The thickest side of a voxel comes first, as the network knows thick slices only there. The rest of the orientation
    follows from the scan's content, so the network sees the same array however the scan was flipped or transposed.
    """

    scan: Volume
    resized: Shape
    flips: tuple[int, ...]
    order: tuple[int, ...]

    @classmethod
    def of(cls, scan: Volume, frame: Any) -> Self:
        """`frame` is the time point that the grid is for."""
        spacing = _working_spacing(native_spacing(sample_of(frame), np.array(scan.spacing_mm)))
        leans = _leans(frame)
        is_thickest = spacing * _SQUARE >= spacing.max()
        order = np.lexsort((-np.abs(leans), ~is_thickest))
        # The geometry alone is kept, so that a grid is light to send to a cluster.
        bare = Volume(blank(scan.shape), scan.spacing, scan.unit, scan.origin, scan.source)
        return cls(bare, _shape_at(scan, spacing), tuple(np.flatnonzero(leans < 0).tolist()), tuple(order.tolist()))

    @classmethod
    def as_it_is(cls, shape: Shape, spacing: Triple) -> Self:
        """The grid of an image that is on a grid already."""
        # A Volume needs two voxels along each axis.
        bare = Volume(blank(np.maximum(shape, 2).tolist()), spacing, "mm")
        return cls(bare, bare.shape, (), (0, 1, 2))

    @property
    def shape(self) -> Shape:
        return as_shape(np.take(self.resized, self.order))

    @property
    def spacing(self) -> Triple:
        return triple(np.abs(self.steps).sum(1))

    @property
    def steps(self) -> np.ndarray:
        """Each row is the step from a voxel to the next along one of the grid's axes, in mm in the scan."""
        sides = np.multiply(self.scan.spacing_mm, self.scan.shape) / self.resized
        sides[list(self.flips)] *= -1
        return np.diag(sides)[list(self.order)]

    @property
    def origin(self) -> np.ndarray:
        """The centre of the grid's first voxel, in mm in the scan."""
        middle = self.scan.origin_mm + np.subtract(self.scan.shape, 1) / 2 * self.scan.spacing_mm
        return middle - np.subtract(self.shape, 1) / 2 @ self.steps

    def view(self, frame: Any) -> Any:
        """Return an array that covers the scan on the grid, to be read a part at a time."""
        return self.oriented(frame if frame.shape == self.resized else resampled(frame, self.resized))

    def from_scan(self, fine: np.ndarray) -> np.ndarray:
        """Bring labels at twice the scan's resolution to twice the grid's."""
        shape = as_shape(np.multiply(self.resized, 2))
        return np.ascontiguousarray(self.oriented(fine if fine.shape == shape else resample_labels(fine, shape)))

    def to_scan(self, voxels: np.ndarray, values: np.ndarray, lowest: int) -> SparseMap:
        """Bring the `values` of (n, 3) `voxels` at twice the grid's resolution to twice the scan's."""
        shape, wanted = (as_shape(np.multiply(each, 2)) for each in (self.resized, self.scan.shape))
        voxels = voxels[:, np.argsort(self.order)]
        flips = list(self.flips)
        voxels[:, flips] = np.take(shape, flips) - 1 - voxels[:, flips]
        found = SparseMap.of_voxels(shape, voxels, values)
        if shape == wanted:
            return found
        enlarged = resampled(found.lazy(), wanted)
        parts = []
        for slab in slabs(whole_box(wanted), _SLAB_VOXELS):
            part = SparseMap.of(enlarged[slab], lowest - 0.5)
            flat = part.flat + slab[0].start * wanted[1] * wanted[2]
            parts.append(SparseMap(wanted, flat, part.values.round().astype(np.uint8)))
        return SparseMap.joined(wanted, parts)

    def oriented(self, array: Any) -> Any:
        """Mirror and transpose an array of any shape that covers the scan."""
        return rearranged(flipped(array, self.flips), self.order)


def most_voxels(scan: Volume) -> int:
    """No time point of `scan` has more on its grid."""
    return math.prod(_shape_at(scan, _working_spacing(np.array(scan.spacing_mm))))


def _shape_at(scan: Volume, spacing: np.ndarray) -> Shape:
    return as_shape(np.maximum(np.multiply(scan.shape, scan.spacing_mm) / spacing, 2))


def _working_spacing(spacing: np.ndarray) -> np.ndarray:
    spacing = np.where(spacing < _FINEST_MM, _USUAL_MM, spacing)
    finest, middle, _ = np.argsort(spacing)
    if spacing[middle] > _SQUARE * spacing[finest]:
        spacing[middle] = spacing[finest]
    return spacing


def _leans(frame: Any) -> np.ndarray:
    """Return how the brightness leans along each axis. Mirroring one changes its sign, and nothing else."""
    low, high = np.percentile(sampled_rows(frame), [0.5, 99.5]).tolist()
    profiles = [np.zeros(size) for size in frame.shape]
    for box in boxes(frame.shape):
        part = np.clip(frame[box], low, high)
        rows = part.sum(2, dtype=float)
        profiles[0][box[0]] += rows.sum(1)
        profiles[1][box[1]] += rows.sum(0)
        profiles[2] += part.sum(0).sum(0, dtype=float)
    # A ramp that is not straight, so that a pot or a root which lies evenly about the middle still leans.
    ramps = (np.linspace(-1, 1, len(profile)) for profile in profiles)
    return np.array([profile @ (ramp + np.sin(7 * ramp) / 3) for profile, ramp in zip(profiles, ramps, strict=True)])
