"""Tracing the plants in a mask."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.progress import Progress, silent
from napari_rootseg.roots.trace import plants
from napari_rootseg.roots.trace.centrelines import refine
from napari_rootseg.roots.trace.faint import fullness
from napari_rootseg.roots.trace.links import Link, Nodes, Support, branch_links, near_links, onward_links, reach_links
from napari_rootseg.roots.trace.options import ShootEnd, TraceOptions
from napari_rootseg.roots.trace.rooting import rooted, without_spurs
from napari_rootseg.roots.trace.skeleton import skeletonise
from napari_rootseg.roots.trace.strands import Strand, strands_of
from napari_rootseg.roots.trace.voxels import Voxels
from napari_rootseg.roots.tracings.alignment import frame_of
from napari_rootseg.roots.tracings.tree import Tracing
from napari_rootseg.stacks.sparse import SparseMap
from napari_rootseg.stacks.volume import Triple, Volume

_MOST_VOXELS, _MOST_PIECES = 10_000_000, 100_000
_SPECK_STEPS, _SPECK_RADII = 2.5, 4.5  # A piece whose longest strand is shorter than either is a speck.
_FULL_SUPPORT_PERCENT = 20
_FEWEST_PLANT_STEPS, _SHORTEST_FOUND_PLANT_MM = 16, 25

Box = tuple[Triple, Triple]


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
    voxels, support = _nonzero(mask), None if percent is None else SparseMap.of(percent)
    return trace_voxels(replace(voxels, values=100 * voxels.values), mask, support, exclude, progress, **options)


def trace_voxels(
    voxels: SparseMap,
    mask: Volume,
    percent: SparseMap | None,
    exclude: Sequence[Box] = (),
    progress: Progress = silent,
    **options: Any,
) -> Tracing:
    """Like `trace_roots`, where the `voxels` to trace are known already, each with its percent."""
    chosen, spacing = TraceOptions.checked(**options), np.array(mask.spacing_mm)
    _check_count(len(voxels.flat), mask)
    voxels = _outside(voxels, mask, exclude)
    indices, weights = voxels.voxels, fullness(voxels.values)
    down = -1 if chosen.shoot is ShootEnd.LAST else 1
    strands = (
        _strands(Voxels.at(indices, mask.shape, spacing, weights), chosen, mask.source, progress)
        if len(indices)
        else []
    )
    if not strands:
        return Tracing(frame=frame_of(mask, down))
    progress(0.8)
    nodes, support = Nodes(strands, spacing.max()), _support(percent, spacing)
    branches = branch_links(nodes)
    onward = onward_links(nodes, branches, chosen.max_gap, support)
    free_ends = np.setdiff1d(np.arange(len(nodes.ends)), [*branches, *np.ravel(list(onward))]).astype(int)
    crossings = {pair: link for pair, link in onward.items() if not branches.keys().isdisjoint(pair)}
    links = [*branches.values(), *(link for pair, link in onward.items() if pair not in crossings)]
    is_tube = plants.tube_nodes(nodes, links, spacing * mask.shape) & (not chosen.keep_tube)
    links += reach_links(nodes, free_ends.tolist(), chosen.max_gap, support) + near_links(nodes, chosen.max_gap)
    links = _with_crossings(nodes, links, branches, crossings)
    links = [link for link in links if is_tube[link.first] == is_tube[link.second]]
    trees = np.where(is_tube, -1, plants.groups_of(nodes, links))
    bulks, shoots = np.bincount(trees[~is_tube], nodes.radii[~is_tube], 1), []
    if _is_plant(nodes, is_main := trees == bulks.argmax(), mask, is_uncertain=percent is not None):
        down = plants.downward(nodes, links, is_main) if chosen.shoot is ShootEnd.AUTO else down
        shoots = plants.find_shoots(nodes, trees, int(bulks.argmax()), down, free_ends)
    tracing = without_spurs(
        rooted(nodes, plants.chosen_links(nodes, links, shoots), shoots, is_tube, down), chosen.min_branch
    )
    progress(1)
    return replace(tracing.moved(np.array(mask.origin_mm)), frame=frame_of(mask, down))


def root_voxels(mask: Volume, exclude: Sequence[Box]) -> np.ndarray:
    return _outside(_nonzero(mask), mask, exclude).voxels


def _nonzero(mask: Volume) -> SparseMap:
    return SparseMap.nonzero(mask.at(mask.frame_count - 1), lambda count: _check_count(count, mask))


def _check_count(count: int, mask: Volume) -> None:
    if count > _MOST_VOXELS or count > max(0.5 * np.prod(mask.shape), 100_000):
        raise RootsegError(
            f"{mask.source}: {count:,} or more of its voxels are not 0, too many for a mask of roots. "
            "Give a mask, not a scan, with 0 for soil; or raise the threshold."
        )


def _outside(voxels: SparseMap, mask: Volume, exclude: Sequence[Box]) -> SparseMap:
    for corners in exclude:
        places = voxels.voxels * mask.spacing_mm + mask.origin_mm
        voxels = voxels.where(((places < np.min(corners, 0)) | (places > np.max(corners, 0))).any(1))
    return voxels


def _strands(voxels: Voxels, options: TraceOptions, source: str, progress: Progress) -> list[Strand]:
    progress(0.25)
    skeleton = skeletonise(voxels, options.min_branch)
    if skeleton.voxel_pieces.max() > _MOST_PIECES:
        raise RootsegError(
            f"{source}: it falls into more than {_MOST_PIECES:,} pieces, like noise. Raise the threshold."
        )
    progress(0.55)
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


def _is_plant(nodes: Nodes, tree: np.ndarray, mask: Volume, is_uncertain: bool) -> bool:
    """A network takes some streaks in soil for roots, so of its masks a longer piece is asked."""
    longest = np.bincount(nodes.pieces[nodes.strand_of[tree]], minlength=1).max() * nodes.step
    wanted = _SHORTEST_FOUND_PLANT_MM if is_uncertain else _FEWEST_PLANT_STEPS * nodes.step
    return bool(longest >= min(wanted, np.multiply(mask.shape, mask.spacing_mm).max() / (2 if is_uncertain else 8)))


def _with_crossings(
    nodes: Nodes, links: list[Link], branches: dict[int, Link], crossings: dict[tuple[int, int], Link]
) -> list[Link]:
    """Where a root arrives at another and one leaves in line with it, they are one root, which only touches the other.

    Two opposite laterals look the same, but there both need the root between them to reach the shoot.
    """
    needed, spare = set(plants.chosen_links(nodes, links)), set()
    for pair, link in crossings.items():
        own = [branches[end] for end in pair if end in branches]
        if len(own) == 1 or not needed.issuperset(own):
            links.append(link)
            spare.update(own)
    return [replace(link, cost=link.cost + 4) if link in spare else link for link in links]


def _support(percent: SparseMap | None, spacing: np.ndarray) -> Support:
    def support(start: np.ndarray, end: np.ndarray) -> float:
        if percent is None:
            return 0
        line = np.linspace(start, end, 9)[1:-1, None] / spacing + np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
        values = percent.at(line.round().astype(int))
        return float(np.minimum(values.max(1) / _FULL_SUPPORT_PERCENT, 1).mean())

    return support
