"""Comparing a root mask with the truth, voxel by voxel and within a tolerance (Zhao 2019, 6.3.2)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.labels import resample_labels
from napari_rootseg.io.volume import Volume, as_shape, triple
from napari_rootseg.roots.drawing import draw_roots
from napari_rootseg.roots.tracer.tracer import Box, root_voxels
from napari_rootseg.roots.tree.alignment import placed_on
from napari_rootseg.roots.tree.tracing import Tracing
from napari_rootseg.scoring import FALSE_NEGATIVE, FALSE_POSITIVE, TRUE_POSITIVE, Row, rates, tally

MOST_STEPS = 14


class MaskComparison:
    """Distances are known for root voxels only, so every tolerance is a look-up. Time-lapses give their last frames."""

    def __init__(self, found: Volume, truth: Volume, exclude: Sequence[Box] = ()) -> None:
        self.grid, truth = _on_one_grid(found, truth)
        self._voxels = [root_voxels(mask, exclude) for mask in (self.grid, truth)]
        self._flat = [np.ravel_multi_index(each.T, self.grid.shape) for each in self._voxels]
        self._known: dict[bool, list[np.ndarray]] = {}

    def scores(self, steps: int, millimetres: float) -> Row:
        found, true = self._distances(in_mm=False)
        plain = tally(int((found == 0).sum()), int((found > 0).sum()), int((true > 0).sum()))
        tolerant = {f"tolerant_{name}": value for name, value in self._rates(steps, False).items()}
        physical = {f"mm_{name}": value for name, value in self._rates(millimetres, True).items()}
        return plain | {"steps": steps, **tolerant, "tolerance_mm": millimetres, **physical}

    def curve(self) -> list[Row]:
        return [{"steps": steps, **self._rates(steps, False)} for steps in range(MOST_STEPS + 1)]

    def curve_mm(self) -> list[Row]:
        return [{"tolerance_mm": quarters / 4, **self._rates(quarters / 4, True)} for quarters in range(13)]

    def classes(self, tolerance: float, in_mm: bool = False) -> np.ndarray:
        """Return a volume in which a found voxel is true or false, and a true one far from any is a false negative."""
        volume, (found, true) = np.zeros(self.grid.shape, np.uint8), self._distances(in_mm)
        volume.ravel()[self._flat[1][true > tolerance + 1e-9]] = FALSE_NEGATIVE
        volume.ravel()[self._flat[0]] = np.where(found <= tolerance + 1e-9, TRUE_POSITIVE, FALSE_POSITIVE)
        return volume

    def notes(self) -> list[str]:
        notes = ("The mask is empty, so there is no precision.", "The truth is empty, so there is no recall.")
        return [note for note, voxels in zip(notes, self._voxels, strict=True) if not len(voxels)]

    def _rates(self, tolerance: float, in_mm: bool) -> Row:
        found, true = (each <= tolerance + 1e-9 for each in self._distances(in_mm))
        return rates(found.sum(), len(found), true.sum(), len(true))

    def _distances(self, in_mm: bool) -> list[np.ndarray]:
        """From each found voxel to the truth, and from each true one to what was found."""
        if in_mm not in self._known:
            scale, self._known[in_mm] = self.grid.spacing_mm if in_mm else 1, []
            for own, other in ((0, 1), (1, 0)):
                distances = np.zeros(len(self._flat[own]))
                apart = ~np.isin(self._flat[own], self._flat[other], assume_unique=True, kind="sort")
                tree = KDTree(self._voxels[other] * scale, 32, balanced_tree=False)
                distances[apart] = tree.query(self._voxels[own][apart] * scale, p=2 if in_mm else 1, workers=-1)[0]
                self._known[in_mm].append(distances)
        return self._known[in_mm]


def drawn_like(tracing: Tracing, mask: Volume) -> Volume:
    """Return a tracing as a mask on the grid of `mask`. Another program's tracing is fitted to it first."""
    if np.isnan(tracing.radii).all():
        raise RootsegError("The tracing gives no diameters, so it can't be drawn as a mask. Use a mask instead.")
    spacing = np.array(mask.spacing_mm)
    roots = placed_on(tracing, mask).moved(-(mask.origin_mm + spacing / 2)).polylines()
    drawn = draw_roots(roots, as_shape(np.ceil(np.divide(mask.shape, 2))), triple(2 * spacing)).mask
    return replace(mask, data=drawn[tuple(map(slice, mask.shape))])


def _on_one_grid(found: Volume, truth: Volume) -> list[Volume]:
    """The coarser of the two, if one is, takes the finer one's grid."""
    fine, coarse = sorted((found, truth), key=lambda mask: -mask.shape[0])
    extents = [np.multiply(mask.shape, mask.spacing_mm) for mask in (fine, coarse)]
    corners = [mask.origin_mm - np.divide(mask.spacing_mm, 2) for mask in (fine, coarse)]
    # A mask that records no origin starts a quarter of a scan's voxel off.
    is_shifted = (np.abs(np.subtract(*corners)) > 0.55 * np.array(coarse.spacing_mm)).any()
    if (
        fine.shape not in (coarse.shape, as_shape(np.multiply(coarse.shape, 2)))
        or not np.allclose(extents[0], extents[1], 0.01)
        or is_shifted
    ):
        raise RootsegError(
            f"{found.source} ({found.shape}, {found.description}) and {truth.source} "
            f"({truth.shape}, {truth.description}) don't lie on one scan. "
            "Give masks with the same origin, at the scan's resolution or at twice that."
        )
    frames = (np.asarray(mask.data[-1] if mask.has_time else mask.data) for mask in (found, truth))
    return [
        replace(fine, data=frame if frame.shape == fine.shape else resample_labels(frame, fine.shape))
        for frame in frames
    ]
