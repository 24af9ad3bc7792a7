"""Making the mask agree with the tree: every traced root is in it, and nothing else."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.io.sparse import SparseMap
from napari_rootseg.io.volume import Volume
from napari_rootseg.roots.tracer.balls import best_balls, held_by_balls
from napari_rootseg.roots.tracer.shaping import evened
from napari_rootseg.roots.tree.scores import sample_points
from napari_rootseg.roots.tree.tracing import TUBE, Tracing, last_reached

_REACH_MM, _REACH_RADII = 1.0, 2  # Further from every axis, a voxel belongs to no root.
_LEAST_PERCENT, _PARENT_RADII, _RADIUS_PASSES = 15, 1.5, 16
_THICKEST_DRAWN_MM = 0.4
_SIZE_STEP = 1.3  # Balls whose radii differ by less are drawn together.
_MOST_TESTS = 1 << 21


def agreeing_map(percent: SparseMap, tracing: Tracing, grid: Volume) -> SparseMap:
    """Return the network's `percent`, on the voxels of `grid`, made to agree with `tracing` at every threshold.

    A voxel is at most as sure as its root, and a root that is too thin for the network's mask is drawn in.
    """
    if not len(tracing.parents):
        return percent.where(np.empty(0, int))
    levels = np.where(tracing.plants == TUBE, 0, np.rint(100 * tracing.confidence)).astype(np.uint8)
    # A doubtful twig must not take the voxels of the surer root in which it starts.
    hosts = tracing.parents[last_reached(np.where(levels == levels[tracing.parents], tracing.parents, -1))]
    free = (hosts < 0) | ~_lies_in(tracing, hosts)
    owners, is_near = _nearest_roots(percent, grid, tracing.points[free], tracing.radii[free])
    values = np.minimum(percent.values, levels[free][owners] * is_near)
    capped = SparseMap(percent.shape, percent.flat, values).where(values > 0)
    return SparseMap.joined(percent.shape, [capped, _drawn(tracing, levels, grid)])


def following(percent: SparseMap, before: Tracing, after: Tracing, grid: Volume, tolerance: float) -> SparseMap:
    """Return a map that agrees with `before`, changed only where `after` has lost or gained a root.

    A node that has moved by no more than `tolerance`, in mm, is neither.
    """
    is_lost = KDTree(after.points).query(before.points)[0] > tolerance
    is_new = KDTree(before.points).query(after.points)[0] > tolerance
    if is_lost.any():
        points = percent.voxels * grid.spacing_mm + grid.origin_mm
        # Where a lateral leaves its parent, the parent keeps its voxels.
        kept = np.flatnonzero(~is_lost)
        stays = ~is_lost[best_balls(points, before.points, before.radii)]
        stays[held_by_balls(points, before.points[kept], before.radii[kept])[1]] = True
        percent = percent.where(stays)
    if not is_new.any():
        return percent
    drawable = replace(after, radii=np.minimum(np.nan_to_num(after.radii, nan=np.inf), 0.99 * _THICKEST_DRAWN_MM))
    return SparseMap.joined(percent.shape, [percent, _drawn(drawable, (100 * is_new).astype(np.uint8), grid)])


def with_mask_radii(tracing: Tracing, percent: SparseMap, grid: Volume) -> Tracing:
    """Widen each root to hold the volume that the network's mask has around it.

    The network's own guess at a radius is good for roots that are thinner than a voxel, and too small for others.
    """
    likely = percent.where(percent.values >= _LEAST_PERCENT)
    joints = tracing.parents[tracing.first_nodes][tracing.root_of]
    # The base of a lateral lies in its parent, and must not take that one's voxels.
    free = np.flatnonzero(((joints < 0) | ~_lies_in(tracing, joints)) & (tracing.confidence >= 0.5))
    if not len(free):
        return tracing
    owners, is_near = _nearest_roots(likely, grid, tracing.points[free], tracing.radii[free])
    weights = is_near * likely.values / 100 * np.prod(grid.spacing_mm)
    volumes = np.bincount(free[owners], weights, len(joints))
    # An end also holds all that lies beyond it, and a lateral's first segment reaches into its parent.
    is_inner = np.isin(np.arange(len(joints)), free) & ~tracing.is_end & tracing.continues
    lengths = (
        tracing.lengths
        + np.bincount(tracing.parents[tracing.continues], tracing.lengths[tracing.continues], len(joints))
    ) / 2
    volume, length = (evened(tracing, each * is_inner, _RADIUS_PASSES) for each in (volumes, lengths))
    return replace(tracing, radii=np.maximum(tracing.radii, np.sqrt(volume / np.pi / np.maximum(length, 1e-9))))


def _lies_in(tracing: Tracing, hosts: np.ndarray) -> np.ndarray:
    """Whether each node lies inside the root at its node of `hosts`, or on it."""
    return np.linalg.norm(tracing.points - tracing.points[hosts], axis=1) < _PARENT_RADII * tracing.radii[hosts]


def _nearest_roots(
    percent: SparseMap, grid: Volume, centres: np.ndarray, radii: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the node that each voxel belongs to best, and whether it is near enough to belong to any."""
    points = percent.voxels * grid.spacing_mm + grid.origin_mm
    owners = best_balls(points, centres, radii)
    return owners, np.linalg.norm(points - centres[owners], axis=1) <= _REACH_MM + _REACH_RADII * radii[owners]


def _drawn(tracing: Tracing, levels: np.ndarray, grid: Volume) -> SparseMap:
    """Return the voxels that an axis passes, and those whose centres lie within its root's radius."""
    spacing = np.array(grid.spacing_mm)
    shape = grid.shape
    points, _, nodes = sample_points(tracing, spacing.min())
    points = np.vstack([points, tracing.points])
    nodes = np.r_[nodes, np.arange(len(levels))]
    points = ((points - grid.origin_mm) / spacing)[levels[nodes] > 0]
    nodes = nodes[levels[nodes] > 0]
    parts = [SparseMap.of_voxels(shape, np.rint(points).astype(int).clip(0, np.subtract(shape, 1)), levels[nodes])]
    # The network draws thick roots well, and knows their outline better than a cylinder would.
    is_thin = tracing.radii[nodes] < _THICKEST_DRAWN_MM
    points = points[is_thin]
    nodes = nodes[is_thin]
    sizes = np.ceil(np.log(tracing.radii[nodes]) / np.log(_SIZE_STEP))
    for size in np.unique(sizes):
        offsets = _offsets_within(_SIZE_STEP**size, spacing)
        own = np.flatnonzero(sizes == size)
        for chunk in np.array_split(own, 1 + len(own) * len(offsets) // _MOST_TESTS):
            middles = np.rint(points[chunk])
            shifts = (middles - points[chunk]) * spacing
            steps = offsets * spacing
            squares = (shifts**2).sum(1)[:, None] + 2 * shifts @ steps.T + (steps**2).sum(1)
            balls, inside = np.nonzero(squares <= tracing.radii[nodes[chunk], None] ** 2)
            voxels = middles[balls].astype(int) + offsets[inside]
            is_in_scan = ((voxels >= 0) & (voxels < shape)).all(1)
            parts.append(SparseMap.of_voxels(shape, voxels[is_in_scan], levels[nodes[chunk]][balls[is_in_scan]]))
    return SparseMap.joined(shape, parts)


def _offsets_within(radius: float, spacing: np.ndarray) -> np.ndarray:
    """Return the steps from a voxel to all whose centres a ball of `radius` around a point in it may hold."""
    reach = np.floor(radius / spacing + 0.5).astype(int)
    offsets = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    return offsets[np.linalg.norm(np.maximum(np.abs(offsets) - 0.5, 0) * spacing, axis=1) <= radius]
