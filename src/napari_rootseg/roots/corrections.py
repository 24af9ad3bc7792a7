"""A user's corrections of a root tree, as places in its scan. One that no longer finds its roots does nothing."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.corrections import Correction
from napari_rootseg.io.volume import Volume
from napari_rootseg.polylines import evenly_spaced
from napari_rootseg.roots.tree import editing
from napari_rootseg.roots.tree.alignment import frame_of
from napari_rootseg.roots.tree.scores import sample_points
from napari_rootseg.roots.tree.tracing import Tracing

DELETE, EXTEND, ADD, EXCLUDE = "delete", "extend", "add", "exclude"
CUT, JOIN, PARENT, SHOOT = "cut", "join", "parent", "shoot"

SAME_ROOT_MM = 0.7  # Two tracings of one root lie within this of each other.
_SAME_NODE_MM = 1.5
_CLICK_MM = 3
_STEP_MM = 0.25


def correction_at(kind: str, points: np.ndarray, scan: Volume) -> Correction:
    """`points` are (z, y, x) in mm."""
    return Correction.of(kind, (np.asarray(points) - scan.origin_mm) / scan.spacing_mm)


def points_of(correction: Correction, scan: Volume) -> np.ndarray:
    return np.multiply(correction.points, scan.spacing_mm) + scan.origin_mm


def deletion(tracing: Tracing, node: int, scan: Volume) -> Correction:
    """It holds the whole root, as any one place may be gone at another threshold, or lie beside another root."""
    return correction_at(DELETE, tracing.points[tracing.root_nodes[tracing.root_of[node]]], scan)


def extension(tracing: Tracing, node: int, target: np.ndarray, scan: Volume) -> Correction:
    tip = tracing.root_nodes[tracing.root_of[node]][-1]
    return correction_at(EXTEND, editing.brightest_path(tracing.points[tip], target, scan), scan)


def addition(start: np.ndarray, tip: np.ndarray, scan: Volume) -> Correction:
    return correction_at(ADD, editing.brightest_path(start, tip, scan), scan)


def node_at(tracing: Tracing, point: np.ndarray, scan: Volume) -> int:
    """Return a node of the root that a user means by `point`, in mm."""
    samples, _, nodes = sample_points(tracing, _STEP_MM)
    distance, nearest = KDTree(np.vstack([tracing.points, samples])).query(point)
    if distance > _CLICK_MM:
        raise RootsegError(f"{scan.source}: there is no root within {_CLICK_MM} mm of {point.tolist()}, in mm.")
    return int(np.r_[np.arange(len(tracing.points)), nodes][nearest])


def corrected(tracing: Tracing, corrections: Sequence[Correction], scan: Volume) -> Tracing:
    for correction in corrections:
        with contextlib.suppress(RootsegError):
            tracing = applied(tracing, correction, scan)
    return tracing


def applied(tracing: Tracing, correction: Correction, scan: Volume) -> Tracing:
    """Raises RootsegError, with the reason, where it can't be made."""
    points = points_of(correction, scan)
    if correction.kind in _ALONG_POINTS:
        return _ALONG_POINTS[correction.kind](tracing, points)
    nodes = _nodes_at(tracing, points)
    if correction.kind == SHOOT:
        axis = tracing.frame.axis if tracing.frame else 0
        down = 1 if tracing.points[:, axis].mean() >= tracing.points[nodes[0], axis] else -1
        return replace(editing.set_shoot(tracing, nodes[0]), frame=frame_of(scan, down, axis))
    return _AT_NODES[correction.kind](tracing, *nodes)


def _nodes_at(tracing: Tracing, points: np.ndarray) -> list[int]:
    distances, nodes = KDTree(tracing.points).query(points)
    if (distances > _SAME_NODE_MM).any():
        raise RootsegError("There is no root at that place.")
    return nodes.tolist()


def _deleted(tracing: Tracing, points: np.ndarray) -> Tracing:
    """Remove each root that runs along `points` for most of its length, or for most of theirs."""
    line = KDTree(evenly_spaced(points, _STEP_MM) if len(points) > 1 else points)
    distances, _ = line.query(tracing.points, distance_upper_bound=SAME_ROOT_MM)
    is_near = np.isfinite(distances)
    if not is_near.any():
        return tracing
    roots, sizes = tracing.root_of, np.bincount(tracing.root_of)
    own_fractions = np.bincount(roots, is_near) / sizes
    # A stub beside the line is another root's, so the one that lies on it most closely goes first.
    on_line = np.bincount(roots, np.maximum(1 - distances / SAME_ROOT_MM, 0))
    best = int(on_line.argmax())
    length = np.linalg.norm(np.diff(points, axis=0), axis=1).sum()
    covered = tracing.lengths[is_near & (roots == best)].sum()
    # Every parent covers the first millimetre of its lateral.
    if own_fractions[best] > 0.5 or covered > max(length / 2, 4 * SAME_ROOT_MM):
        return editing.delete_root(tracing, int(tracing.first_nodes[best]))
    stubs = np.flatnonzero(own_fractions > 0.5)
    return (
        editing.delete_root(tracing, int(tracing.first_nodes[stubs[on_line[stubs].argmax()]]))
        if len(stubs)
        else tracing
    )


def _grown(tracing: Tracing, path: np.ndarray, is_lateral: bool) -> Tracing:
    """Add what the plant lacks of `path`. It may have come to follow a part of that by itself."""
    plant = np.flatnonzero(tracing.plants >= 0)
    if not len(plant):
        return editing.grown(tracing, -1, path)
    distances, nearest = KDTree(tracing.points[plant]).query(path)
    is_traced = distances <= SAME_ROOT_MM
    if is_traced.all():
        return tracing
    last = max(int(is_traced.argmin()) - 1, 0)
    joint = int(plant[nearest[last]])
    is_tip = tracing.child_counts[joint] == 0
    if is_lateral and (not is_tip or np.linalg.norm(path[last] - path[0]) < 2 * SAME_ROOT_MM):
        return editing.grown(tracing, int(plant[nearest[0]]), path[1:])
    return editing.grown(tracing, joint, path[last + 1 :], continues=is_tip)


def _outside_box(tracing: Tracing, corners: np.ndarray) -> Tracing:
    return editing.without_nodes(
        tracing, ((tracing.points >= corners.min(0)) & (tracing.points <= corners.max(0))).all(1)
    )


_ALONG_POINTS: dict[str, Callable[[Tracing, np.ndarray], Tracing]] = {
    DELETE: _deleted,
    EXTEND: lambda tracing, path: _grown(tracing, path, is_lateral=False),
    ADD: lambda tracing, path: _grown(tracing, path, is_lateral=True),
    EXCLUDE: _outside_box,
}
_AT_NODES: dict[str, Callable[..., Tracing]] = {CUT: editing.cut, JOIN: editing.join, PARENT: editing.set_parent}
