"""The axes of thick roots. The network draws their outline well, but can't place an axis so far from any edge."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from napari_rootseg.io.lazy import blank
from napari_rootseg.io.sparse import SparseMap
from napari_rootseg.io.volume import Volume, as_shape
from napari_rootseg.progress import silent
from napari_rootseg.roots.cells import CELL
from napari_rootseg.roots.grid import Grid
from napari_rootseg.roots.tracer.evidence import Evidence
from napari_rootseg.roots.tracer.masks.evidence import mask_evidence

_THICK_VOXELS = 3.2  # A radius, in widths of the grid's voxels. Up to it, the network tells touching roots apart.
_FULL = 0.85
_RIM = (3, 5, 5)  # In cells, around those that are full.
_POOLED = (1, 2, 2)  # Thick roots need no finer voxels than these blocks of the mask's.


def with_thick_roots(evidence: Evidence, mask_voxels: np.ndarray, grid: Grid) -> Evidence:
    """Replace the `evidence` inside thick roots by their skeleton. `mask_voxels` are at twice the resolution."""
    voxels = _around_full_cells(mask_voxels) // _POOLED
    if not len(voxels):
        return evidence
    shape = as_shape(2 * np.divide(grid.shape, _POOLED))
    flat, counts = np.unique(np.ravel_multi_index(tuple(voxels.T), shape), return_counts=True)
    percent = SparseMap(shape, flat, (100 * counts // np.prod(_POOLED)).astype(np.uint8))
    pooled = Volume(blank(grid.shape), grid.spacing, "mm", name=grid.scan.name).covered_by(percent.lazy())
    least_radius = _THICK_VOXELS * grid.spacing[2]
    skeleton = mask_evidence(percent, pooled, 2 * least_radius, silent)
    thick = skeleton.where(skeleton.radii >= least_radius)
    to_scan = grid.steps / np.array(grid.spacing)[:, None]
    thick = replace(
        thick,
        points=grid.origin + thick.points @ to_scan,
        directions=thick.directions @ to_scan,
        log_odds=np.minimum(thick.log_odds, evidence.field.table.max()),
    )
    return evidence.where(~thick.holds(evidence.points)).plus(thick)


def _around_full_cells(voxels: np.ndarray) -> np.ndarray:
    if not len(voxels):
        return voxels
    fine_cell = np.multiply(CELL, 2)
    cells = voxels // fine_cell
    cells -= cells.min(0)
    shape = cells.max(0) + 1
    flat, cell_of, counts = np.unique(np.ravel_multi_index(tuple(cells.T), shape), False, True, True)
    is_full = np.zeros(shape, bool)
    is_full.flat[flat[counts >= _FULL * fine_cell.prod()]] = True
    return voxels[ndimage.maximum_filter(is_full, _RIM).flat[flat][cell_of]]
