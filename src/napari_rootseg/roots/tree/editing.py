"""Editing a tracing. Each function takes nodes by their indices, and returns a new tracing."""

from dataclasses import replace

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph
from skimage.graph import MCP_Geometric

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.volume import Volume
from napari_rootseg.polylines import evenly_spaced
from napari_rootseg.roots.tree.tracing import LEFT_OUT, Tracing, last_reached

_DETOUR_MM = 4  # How far a path may leave the box around its ends.
_MOST_PATH_VOXELS = 5e6
_USUAL_RADIUS_MM = 0.3


def delete_root(tracing: Tracing, node: int) -> Tracing:
    """Remove the root through `node`, with its laterals."""
    return tracing.taken(np.flatnonzero(~tracing.below(tracing.first_nodes[tracing.root_of[node]])))


def cut(tracing: Tracing, node: int) -> Tracing:
    """Leave out all from `node` on. It can be joined again."""
    plants = np.where(tracing.below(node), LEFT_OUT, tracing.plants)
    return _relinked(replace(tracing, plants=plants), node, -1)


def join(tracing: Tracing, first: int, second: int) -> Tracing:
    """Attach a piece that was left out, by its nearer end. At a root's tip it continues that root."""
    if (tracing.plants[first] >= 0) == (tracing.plants[second] >= 0):
        raise RootsegError(
            "Join takes one root of a plant and one piece that is left out. To move a root, cut it first."
        )
    anchor, loose = (first, second) if tracing.plants[first] >= 0 else (second, first)
    ends = tracing.root_nodes[tracing.root_of[loose]][[0, -1]]
    end = int(ends[np.linalg.norm(tracing.points[ends] - tracing.points[loose], axis=1).argmin()])
    tip = int(tracing.root_nodes[tracing.root_of[anchor]][-1])
    # A click is never exactly on the last node.
    if np.linalg.norm(tracing.points[tip] - tracing.points[anchor]) <= np.fmax(1.5, 2 * tracing.radii[tip]):
        anchor = tip
    return _relinked(_turned_to(tracing, end), end, anchor, continues=anchor == tip)


def set_parent(tracing: Tracing, node: int, parent: int) -> Tracing:
    """Make the root through `node` a lateral that leaves at `parent`."""
    first = int(tracing.first_nodes[tracing.root_of[node]])
    if tracing.below(first)[parent]:
        raise RootsegError("A root can't branch from itself, or from one of its own laterals.")
    return _relinked(tracing, first, parent)


def set_shoot(tracing: Tracing, node: int) -> Tracing:
    """Let the tree that holds `node` grow from there. A piece that was left out becomes a plant."""
    turned = _turned_to(tracing, node)
    plant = tracing.plants[node]
    plants = np.where(
        last_reached(turned.parents) == node, plant if plant >= 0 else max(tracing.plants.max(), -1) + 1, turned.plants
    )
    return _sorted(replace(turned, plants=plants))


def grown(tracing: Tracing, parent: int, points: np.ndarray, continues: bool = False) -> Tracing:
    """Add a root through `points` that leaves at `parent`, or `continues` from there. With -1, it is a new plant."""
    count = len(points)
    known = tracing.radii[np.isfinite(tracing.radii)]
    radius = float(np.median(known)) if len(known) else _USUAL_RADIUS_MM
    if parent >= 0:
        radius = tracing.radii[parent] if continues else np.fmin(radius, tracing.radii[parent])
    plant = tracing.plants[parent] if parent >= 0 else tracing.plants.max(initial=-1).clip(-1) + 1
    is_inner = np.arange(count) > 0
    added = Tracing(points, np.full(count, radius), np.arange(count) - 1, is_inner, is_inner, np.full(count, plant))
    return _relinked(tracing.plus(added), len(tracing.parents), parent, continues)


def without_nodes(tracing: Tracing, is_gone: np.ndarray) -> Tracing:
    """What loses its path to the shoot is left out, and can be joined again."""
    rest = tracing.taken(kept := np.flatnonzero(~is_gone))
    is_cut_off = (tracing.parents[kept] >= 0)[last_reached(rest.parents)]
    return replace(rest, plants=np.where(is_cut_off & (rest.plants >= 0), LEFT_OUT, rest.plants))


def brightest_path(start: np.ndarray, end: np.ndarray, volume: Volume) -> np.ndarray:
    """All points are in mm."""
    spacing = np.array(volume.spacing_mm)
    origin = np.array(volume.origin_mm)
    ends = ((np.array([start, end]) - origin) / spacing).round().clip(0, np.subtract(volume.shape, 1)).astype(int)
    reach = np.ceil(_DETOUR_MM / spacing).astype(int)
    low = np.maximum(ends.min(0) - reach, 0)
    high = ends.max(0) + reach + 1
    if np.prod(high - low) > _MOST_PATH_VOXELS:
        raise RootsegError("Those two points are too far apart. Draw the root in shorter steps.")
    frame = volume.data[-1] if volume.has_time else volume.data
    light = ndimage.gaussian_filter(np.nan_to_num(np.asarray(frame[tuple(map(slice, low, high))], np.float32)), 0.7)
    dark, bright = np.percentile(light, [50, 99.8])
    paths = MCP_Geometric(
        1 / (0.15 + np.clip((light - dark) / max(bright - dark, 1e-9), 0, 1)) ** 2, sampling=tuple(spacing)
    )
    paths.find_costs([ends[0] - low], [ends[1] - low])
    voxels = np.array(paths.traceback(ends[1] - low), float) + low
    path = ndimage.gaussian_filter1d(voxels, 2, axis=0, mode="nearest") * spacing + origin
    return evenly_spaced(np.vstack([start, path[2:-2], end]), spacing.max())


def _turned_to(tracing: Tracing, node: int) -> Tracing:
    """Reverse the path from `node` to its base. The nodes keep their indices, so they are out of order."""
    parents, continues, bridged = (getattr(tracing, name).copy() for name in ("parents", "continues", "bridged"))
    path = [node]
    while parents[path[-1]] >= 0:
        path.append(int(parents[path[-1]]))
    if len(path) > 1:
        continues[np.isin(parents, path)] = False
        parents[path], bridged[path], continues[path[1:]] = [-1, *path[:-1]], [False, *bridged[path[:-1]]], True
        continues[node] = False
    return replace(tracing, parents=parents, continues=continues, bridged=bridged)


def _relinked(tracing: Tracing, node: int, parent: int, continues: bool = False) -> Tracing:
    fields = {name: getattr(tracing, name).copy() for name in ("parents", "continues", "bridged")}
    fields["parents"][node], fields["continues"][node], fields["bridged"][node] = parent, continues, parent >= 0
    return _sorted(replace(tracing, plants=tracing.plants[last_reached(fields["parents"])], **fields))


def _sorted(tracing: Tracing) -> Tracing:
    """Put each node after its parent again."""
    count = len(tracing.parents)
    parents = np.where(tracing.parents < 0, count, tracing.parents)
    links = sparse.csr_array((np.ones(count), (parents, np.arange(count))), (count + 1, count + 1))
    return tracing.taken(csgraph.breadth_first_order(links, count, return_predecessors=False)[1:])
