"""Tracing plants: the cheapest paths from each shoot through the evidence, and the branches that pay for themselves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_rootseg.engine.model import HIGHEST_THRESHOLD, LOWEST_PERCENT
from napari_rootseg.io.sparse import SparseMap
from napari_rootseg.io.volume import Triple, Volume
from napari_rootseg.progress import Progress, portion, silent
from napari_rootseg.roots.pot import Pot, thickest_axis
from napari_rootseg.roots.tracer import plants, shaping
from napari_rootseg.roots.tracer.evidence import Evidence
from napari_rootseg.roots.tracer.forest import Forest, Paths
from napari_rootseg.roots.tracer.links import links_of
from napari_rootseg.roots.tracer.masks.evidence import check_count, mask_evidence
from napari_rootseg.roots.tracer.options import ShootEnd, TraceOptions
from napari_rootseg.roots.tracer.pruning import Pruning
from napari_rootseg.roots.tree.alignment import frame_of
from napari_rootseg.roots.tree.tracing import LEFT_OUT, TUBE, Frame, Tracing, last_reached

Box = tuple[Triple, Triple]

_NEUTRAL = np.array([0.5])
_THRESHOLDS = np.arange(LOWEST_PERCENT, round(100 * HIGHEST_THRESHOLD) + 1) / 100
_PIECE_EVIDENCE, _PLANT_EVIDENCE = 20.0, 60.0  # Soil has streaks that earn less.
_BRIDGED_FRACTION = 0.45  # Of a segment. It is not a half, which its samples often give exactly.
_SMALL_SCAN_EVIDENCE_PER_MM = 1.2  # A plant needs no more than this for each mm of the scan's longest side.


def trace_roots(
    mask: Volume,
    *,
    percent: np.ndarray | None = None,
    exclude: Sequence[Box] = (),
    progress: Progress = silent,
    **options: Any,
) -> Tracing:
    """Trace a rooted tree for each plant in `mask`, or in its last time point.

    Parameters
    ----------
    mask : Volume
        Root is where it is not 0.
    percent : uint8 array of the shape of one time point, optional
        The probability of root, which guides the bridging of gaps.
    exclude : pairs of (z, y, x), optional
        The opposite corners of boxes to leave out, in mm.
    **options
        `max_gap` and `min_branch` in mm, `shoot` ("auto", "first" or "last") and `keep_tube`.
    """
    chosen = TraceOptions.checked(**options)
    voxels = _nonzero(mask, exclude)
    guide = None if percent is None else SparseMap.of(percent)
    sure = replace(voxels, values=100 * voxels.values)
    evidence = mask_evidence(sure, mask, chosen.min_branch, portion(progress, 0, 0.8), guide)
    tracing = shaping.at_threshold(trace_evidence(evidence, mask, None, chosen), 0.5)
    progress(1)
    return tracing


def trace_evidence(evidence: Evidence, scan: Volume, pot: Pot | None, options: TraceOptions) -> Tracing:
    """Return all that stays at the lowest threshold, each node with its confidence. A mask has no `pot`."""
    evidence = evidence.without_buried()
    is_outside = ~pot.holds(evidence.points) if pot else np.zeros(len(evidence.points), bool)
    tracer = _Tracer(evidence.where(~is_outside), scan, options)
    axis = pot.axis if pot and pot.axis is not None else thickest_axis(scan)
    if axis is None:
        axis = plants.main_axis(tracer.pieces)
    if not (options.keep_tube or (pot and pot.is_shown)):
        # In a scan that soil fills, only the corners could be outside a pot.
        is_tube = plants.tube_nodes(tracer.pieces, axis, *_bounds(scan), least_offset=1 if pot else 0.5)
        if is_tube.any():
            is_outside = tracer.evidence_at(is_tube).holds(evidence.points)
            tracer = _Tracer(evidence.where(~is_outside), scan, options)
    frame = tracer.frame(axis)
    if options.keep_tube and is_outside.any():  # It counts, but says nothing of which way is down.
        tracer = _Tracer(evidence, scan, options)
        is_outside = np.zeros_like(is_outside)
    inside = tracer.tracing(frame, tracer.shoots(frame))
    outside = _Tracer(evidence.where(is_outside), scan, options).tracing(frame, [])
    return inside.plus(replace(outside, plants=np.full(len(outside.parents), TUBE)))


def outside_boxes(points: np.ndarray, boxes: Sequence[Box]) -> np.ndarray:
    is_outside = np.ones(len(points), bool)
    for corners in boxes:
        is_outside &= ((points < np.min(corners, 0)) | (points > np.max(corners, 0))).any(1)
    return is_outside


def root_voxels(mask: Volume, exclude: Sequence[Box]) -> np.ndarray:
    return _nonzero(mask, exclude).voxels


@dataclass
class _Tracer:
    """`pieces` are the trees that pay at a neutral threshold, each from its thickest point, before any is a plant."""

    evidence: Evidence
    scan: Volume
    options: TraceOptions

    def __post_init__(self) -> None:
        evidence = self.evidence
        self._links = links_of(evidence, self.options.max_gap)
        self._paths = Paths(evidence, self._links)
        longest_side = np.multiply(self.scan.shape, self.scan.spacing_mm).max()
        self._plant_evidence = min(_PLANT_EVIDENCE, _SMALL_SCAN_EVIDENCE_PER_MM * longest_side)
        self._piece_evidence = min(_PIECE_EVIDENCE, self._plant_evidence)
        # A tree's likeliest part is found from any base, and is then weighed from inside.
        forest = self._paths.forest(np.argsort(-evidence.radii * evidence.log_odds, kind="stable"))
        worth = self._pruning(forest, _NEUTRAL).below[:, 0]
        best_first = np.argsort(-worth, kind="stable")
        forest = self._paths.forest(forest.nodes[best_first[worth[best_first] >= self._piece_evidence]])
        pruning = self._pruning(forest, _NEUTRAL)
        is_kept = pruning.kept(np.zeros(forest.generations[0].stop), from_inside=True)[:, 0]
        self._pieces = forest.where(is_kept)
        self._worth = pruning.below[is_kept, 0]
        rough = shaping.with_one_way_on(self._as_tracing(self._pieces))
        smooth = shaping.smoothed(rough)
        # The roots may be ordered wrongly as yet, and must not be thinned by that.
        self.pieces = replace(smooth, radii=np.maximum(rough.radii, smooth.radii))
        self._plants = np.flatnonzero((self.pieces.parents < 0) & (self._worth >= self._plant_evidence))

    def evidence_at(self, nodes: np.ndarray) -> Evidence:
        """Return the evidence at those `nodes` of `pieces`."""
        return self.evidence.where(self._pieces.nodes[nodes])

    def frame(self, axis: int) -> Frame:
        """Return how the pot lies."""
        down = -1 if self.options.shoot is ShootEnd.LAST else 1
        if len(self._plants) and self.options.shoot is ShootEnd.AUTO:
            down = plants.downward(self.pieces, self._plants[0], axis, *_bounds(self.scan))
        return frame_of(self.scan, down, axis)

    def shoots(self, frame: Frame) -> list[int]:
        """Return the shoots among the nodes of `pieces`."""
        if not len(self._plants):
            return []
        depths = replace(self.pieces, frame=frame).depths
        return plants.find_shoots(self.pieces, depths, self._plants, self.evidence.cell[frame.axis])

    def tracing(self, frame: Frame, shoots: Sequence[int]) -> Tracing:
        """Pieces without a shoot are left out, and start from their highest end."""
        pieces = self.pieces
        nodes = self._pieces.nodes
        ends = np.flatnonzero(pieces.is_end)
        ends = ends[np.argsort(replace(pieces, frame=frame).depths[ends], kind="stable")]
        shoot_points = nodes[list(shoots)].tolist()
        forest = self._paths.forest([*shoot_points, *nodes[ends]], apart=shoot_points)
        is_plant = np.isin(forest.nodes[forest.generations[0]], shoot_points)
        least = np.where(is_plant, 0, self._piece_evidence)
        forest = forest.where(self._pruning(forest, _THRESHOLDS[:1]).kept(least)[:, 0])
        levels = self._pruning(forest, _THRESHOLDS).kept(least).cumprod(1).sum(1)
        numbers = np.full(len(self.evidence.points), LEFT_OUT)
        numbers[shoot_points] = np.arange(len(shoots))
        tracing = replace(
            self._as_tracing(forest),
            plants=numbers[forest.nodes[last_reached(forest.parents)]],
            confidence=_THRESHOLDS[levels - 1],
            frame=frame,
        )
        tracing = shaping.without_long_gaps(
            tracing, self._gaps(forest), self.options.max_gap + self.evidence.cell.max() / 2
        )
        tracing = shaping.subdivided(shaping.with_one_way_on(tracing), self.evidence.cell.max())
        return shaping.without_spurs(shaping.smoothed(tracing), self.options.min_branch)

    def _pruning(self, forest: Forest, thresholds: np.ndarray) -> Pruning:
        return Pruning(forest, self.evidence, self._links, thresholds)

    def _gaps(self, forest: Forest) -> np.ndarray:
        """How much of the segment to each node is more likely soil than root."""
        has_link = forest.parents >= 0
        gaps = np.zeros(len(forest.nodes))
        links = self._links.where(forest.links[has_link])
        gaps[has_link] = np.maximum(links.gaps, links.seen * (self.evidence.log_odds[forest.nodes[has_link]] < 0))
        return gaps

    def _as_tracing(self, forest: Forest) -> Tracing:
        points = self.evidence.points[forest.nodes]
        radii = self.evidence.radii[forest.nodes]
        count = len(forest.nodes)
        tracing = Tracing(
            points, radii, forest.parents, np.zeros(count, bool), np.zeros(count, bool), np.zeros(count, int)
        )
        return replace(tracing, bridged=self._gaps(forest) > _BRIDGED_FRACTION * tracing.lengths)


def _bounds(scan: Volume) -> tuple[np.ndarray, np.ndarray]:
    low = scan.origin_mm - np.divide(scan.spacing_mm, 2)
    return low, low + np.multiply(scan.shape, scan.spacing_mm)


def _nonzero(mask: Volume, exclude: Sequence[Box]) -> SparseMap:
    voxels = SparseMap.nonzero(mask.at(mask.frame_count - 1), lambda count: check_count(count, mask))
    return voxels.where(outside_boxes(voxels.voxels * mask.spacing_mm + mask.origin_mm, exclude)) if exclude else voxels
