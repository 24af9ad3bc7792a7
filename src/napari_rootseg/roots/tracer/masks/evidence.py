"""What a mask, or a map of probabilities, says of the axes of its roots."""

import itertools

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.sparse import SparseMap
from napari_rootseg.io.volume import Volume
from napari_rootseg.polylines import unit
from napari_rootseg.progress import Progress
from napari_rootseg.roots.tracer.evidence import Evidence, Field
from napari_rootseg.roots.tracer.masks.centrelines import refine
from napari_rootseg.roots.tracer.masks.skeleton import skeletonise
from napari_rootseg.roots.tracer.masks.strands import Strand, strands_of
from napari_rootseg.roots.tracer.masks.voxels import Voxels, piece_boxes

_MOST_VOXELS, _MOST_PIECES = 10_000_000, 100_000
_SPECK_STEPS, _SPECK_RADII = 2.5, 4.5  # A piece whose longest strand is shorter than either is a speck.
_FAINT_PERCENT, _FLANK_FRACTION = 12, 0.5  # A root too thin for the mask still shows as a faint line.
_FULL_PERCENT, _POWER = 70, 1.5  # How much of a voxel counts towards a root's volume, and so its radius.
_AROUND = np.array([step for step in itertools.product((-1, 0, 1), (-2, 0, 2), (-2, 0, 2)) if step.count(0) >= 2])
_LOG_ODDS = np.interp(np.arange(256), (0, 5, 30, 90, 100), (-3, -1.5, 0, 3, 6))  # For each percent.


def mask_evidence(
    voxels: SparseMap, grid: Volume, min_branch: float, progress: Progress, guide: SparseMap | None = None
) -> Evidence:
    """`voxels` holds the percent of root on the voxels of `grid`. A `guide` like it says more of the gaps."""
    check_count(len(voxels.flat), grid)
    spacing = np.array(grid.spacing_mm)
    origin = np.array(grid.origin_mm)
    strands = _strands(_without_flanks(voxels, spacing), grid, min_branch, progress)
    points = np.vstack([np.empty((0, 3)), *(strand.points for strand in strands)])
    directions = np.vstack([np.empty((0, 3)), *(np.gradient(strand.points, axis=0) for strand in strands)])
    radii = np.concatenate([np.empty(0), *(strand.radii for strand in strands)])
    percent = voxels.at(np.rint(points / spacing).astype(int)[:, None] + _AROUND).max(1)
    everywhere = SparseMap.joined(voxels.shape, [voxels, guide]) if guide else voxels
    field = Field(everywhere, _LOG_ODDS, origin, np.diag(spacing))
    return Evidence(points + origin, unit(directions), radii, _LOG_ODDS[percent], np.full(3, spacing.max()), field)


def check_count(count: int, mask: Volume) -> None:
    if count > _MOST_VOXELS or count > max(0.5 * np.prod(mask.shape), 100_000):
        raise RootsegError(
            f"{mask.source}: {count:,} or more of its voxels are not 0, too many for a mask of roots. "
            "Give a mask, not a scan, with 0 for soil."
        )


def _without_flanks(percent: SparseMap, spacing: np.ndarray) -> SparseMap:
    """Keep the voxels that are likely root, and the fainter ones that are not merely beside something brighter."""
    faint = percent.where(percent.values >= _FAINT_PERCENT)
    if (is_kept := faint.values >= 50).all():
        return faint
    unsure = faint.where(~is_kept)
    voxels = unsure.voxels
    is_kept[~is_kept] = unsure.values >= _FLANK_FRACTION * np.max([faint.at(voxels + step) for step in _AROUND], 0)
    faint = faint.where(is_kept)
    # Noise leaves thousands of faint specks, which would take most of the time.
    pieces, starts, stops = piece_boxes(faint.voxels, faint.shape)
    is_long = np.linalg.norm((stops - starts) * spacing, axis=1) >= 2 * _SPECK_STEPS * spacing.max()
    return faint.where((is_long | (np.bincount(pieces, faint.values >= 50) > 0))[pieces])


def _strands(percent: SparseMap, grid: Volume, min_branch: float, progress: Progress) -> list[Strand]:
    if not len(percent.flat):
        return []
    fullness = np.minimum(percent.values / _FULL_PERCENT, 1) ** _POWER
    voxels = Voxels.at(percent.voxels, grid.shape, np.array(grid.spacing_mm), fullness)
    progress(0.3)
    skeleton = skeletonise(voxels, min_branch)
    if skeleton.voxel_pieces.max() > _MOST_PIECES:
        raise RootsegError(
            f"{grid.source}: it falls into more than {_MOST_PIECES:,} pieces, like noise. Give a mask of roots."
        )
    progress(0.7)
    strands = strands_of(skeleton, voxels.step)
    pieces = {
        strand.piece
        for strand in strands
        if np.linalg.norm(np.ptp(strand.points, axis=0))
        >= max(_SPECK_STEPS * voxels.step, _SPECK_RADII * np.median(strand.radii))
    }
    strands = [strand for strand in strands if strand.piece in pieces]
    if strands:
        refine(strands, voxels, np.isin(skeleton.voxel_pieces, list(pieces)))
    return strands
