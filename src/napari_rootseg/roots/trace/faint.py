"""What the tracer makes of a probability map. A root too thin for the mask still shows in it, as a faint line."""

import itertools

import numpy as np

from napari_rootseg.roots.trace.voxels import piece_boxes
from napari_rootseg.roots.tracings.tree import LEFT_OUT, Tracing, last_reached
from napari_rootseg.stacks.sparse import SparseMap
from napari_rootseg.stacks.volume import Triple, Volume

_FAINT_SHARE = 0.25  # Of the threshold.
_FLANK_SHARE = 0.5  # Of the highest value nearby.
_AROUND = np.array(
    [(z, y, x) for z, y, x in itertools.product((-1, 0, 1), (-2, 0, 2), (-2, 0, 2)) if (z, y, x).count(0) == 2]
)
_SHORTEST_MM = 2.5
_NEUTRAL_SHARE = 0.8  # Of the threshold. A millimetre at e times this is a unit of evidence.
_LATERAL_EVIDENCE = 0.5
_FULL_PERCENT, _POWER = 70, 1.5


def with_faint_lines(percent: SparseMap, threshold: int, spacing: Triple) -> SparseMap:
    """Return the voxels of the mask, and the fainter ones that are not merely the flank of something brighter."""
    faint = percent.where(percent.values >= _FAINT_SHARE * threshold)
    is_kept = faint.values >= threshold
    unsure = faint.where(~is_kept)
    voxels = unsure.voxels
    highest = np.max([faint.at(voxels + step) for step in _AROUND], 0)
    is_kept[~is_kept] = unsure.values >= _FLANK_SHARE * highest
    if not (faint := faint.where(is_kept)).flat.size:
        return faint
    # Noise leaves thousands of faint specks, which would take most of the tracer's time.
    pieces, starts, stops = piece_boxes(faint.voxels, faint.shape)
    is_long = np.linalg.norm((stops - starts) * spacing, axis=1) >= _SHORTEST_MM
    return faint.where((is_long | (np.bincount(pieces, faint.values >= threshold) > 0))[pieces])


def without_unsupported(tracing: Tracing, percent: SparseMap, threshold: int, mask: Volume) -> Tracing:
    """Drop the tips, laterals and loose pieces for which the map, summed along them, gives too little evidence."""
    voxels = ((tracing.points - mask.origin_mm) / mask.spacing_mm).round().astype(int)
    values = percent.at(voxels[:, None] + np.vstack([_AROUND, [0, 0, 0]])).max(1)
    neutral, is_lateral = _NEUTRAL_SHARE * threshold, ~tracing.continues & (tracing.parents >= 0)
    gains = tracing.lengths * np.log(np.maximum(values, neutral / 2) / neutral)
    # A lateral starts inside its parent, which says nothing for it.
    gains[is_lateral] = np.minimum(gains[is_lateral], 0) - _LATERAL_EVIDENCE
    worth, parents = gains.tolist(), tracing.parents.tolist()
    for node in reversed(range(len(parents))):
        if parents[node] >= 0:
            worth[parents[node]] += max(worth[node], 0)
    bases = last_reached(tracing.parents)
    is_cut = np.less(worth, 0) | ((tracing.plants == LEFT_OUT) & ~np.isin(bases, bases[values >= threshold]))
    is_kept = ~is_cut[last_reached(np.where(is_cut, -1, tracing.parents))]
    return tracing.taken(np.flatnonzero(is_kept))


def fullness(percent: np.ndarray) -> np.ndarray:
    """How much of a voxel counts towards a root's volume, and so its radius."""
    return np.minimum(percent / _FULL_PERCENT, 1) ** _POWER
