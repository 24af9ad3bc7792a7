"""From a forest of points to smooth roots, each of which goes on into one branch at a fork."""

from dataclasses import replace

import numpy as np

from napari_rootseg.polylines import angle_between, subdivisions
from napari_rootseg.roots.tree.tracing import LEFT_OUT, SURE, Tracing, last_reached

_ARM_MM = 3.5
_SMOOTHING_PASSES, _RADIUS_PASSES = 2, 6


def with_one_way_on(tracing: Tracing) -> Tracing:
    """Let each root go on into exactly one child: the one that is in line, thick, long and sure."""
    count = len(tracing.parents)
    sureness = np.minimum(np.nan_to_num(tracing.confidence, nan=1) / SURE, 1) ** 4
    parents = tracing.parents.tolist()
    weights = (tracing.lengths * tracing.radii * sureness).tolist()
    heights = [0.0] * count
    main_children = list(range(count))
    for node in reversed(range(count)):
        heights[node] += weights[node]
        if parents[node] >= 0 and heights[node] > heights[parents[node]]:
            heights[parents[node]], main_children[parents[node]] = heights[node], node
    above = np.where(tracing.parents < 0, np.arange(count), tracing.parents)
    ahead = _walked(tracing, np.arange(count), np.array(main_children, int))
    behind = _walked(tracing, above, above)
    turns = angle_between(tracing.starts - tracing.points[behind], tracing.points[ahead] - tracing.starts)
    merits = 1.5 * np.log(tracing.radii[ahead]) + 0.5 * np.log(np.add(heights, 0.1)) - 1.5 * turns + 3 * sureness
    return _going_on_by(tracing, merits - 0.5 * tracing.bridged)


def at_threshold(tracing: Tracing, threshold: float) -> Tracing:
    """Return what has at least that confidence. A root whose way on is gone goes on into its lateral there."""
    kept = tracing.taken(np.flatnonzero(tracing.confidence >= threshold - 1e-6))
    # A base is no root by itself.
    kept = kept.taken(np.flatnonzero((kept.parents >= 0) | (kept.child_counts > 0)))
    return _going_on_by(kept, kept.confidence + kept.continues)


def subdivided(tracing: Tracing, step: float) -> Tracing:
    """Cut the segments that are much longer than `step`, which are those across gaps."""
    counts = np.maximum(np.floor(tracing.lengths / step), 1).astype(int)
    nodes, middles = subdivisions(counts)
    lasts = counts.cumsum() - 1
    is_first = np.diff(nodes, prepend=-1) > 0
    joints = np.where(tracing.parents < 0, -1, lasts[tracing.parents])
    fractions = middles + 0.5 / counts[nodes]
    return replace(
        tracing.taken(nodes),
        points=tracing.starts[nodes] + fractions[:, None] * (tracing.points - tracing.starts)[nodes],
        parents=np.where(is_first, joints[nodes], np.arange(len(nodes)) - 1),
        continues=tracing.continues[nodes] | ~is_first,
        bridged=tracing.bridged[nodes],
    )


def smoothed(tracing: Tracing) -> Tracing:
    """Even out the scatter of points and radii along each root, which would add to its length. Its ends stay."""
    after = _next_nodes(tracing)
    inner = np.flatnonzero((after != np.arange(len(after))) & (tracing.parents >= 0))
    before = tracing.parents[inner]
    points = tracing.points.copy()
    back = tracing.lengths[inner, None]
    forth = tracing.lengths[after[inner], None]
    fractions = back / np.maximum(back + forth, 1e-9)
    for _ in range(_SMOOTHING_PASSES):
        on_chord = points[before] + fractions * (points[after[inner]] - points[before])
        points[inner] = (points[inner] + on_chord) / 2
    return replace(tracing, points=points, radii=evened(tracing, tracing.radii, _RADIUS_PASSES))


def evened(tracing: Tracing, values: np.ndarray, passes: int) -> np.ndarray:
    """Average each node's value with those of its two neighbours on the same root, so many times."""
    before = np.where(tracing.continues, tracing.parents, np.arange(len(values)))
    after = _next_nodes(tracing)
    for _ in range(passes):
        values = (values[before] + values + values[after]) / 3
    return values


def _next_nodes(tracing: Tracing) -> np.ndarray:
    """Where each node's root goes on. A tip is its own."""
    after = np.arange(len(tracing.parents))
    after[tracing.parents[tracing.continues]] = np.flatnonzero(tracing.continues)
    return after


def without_spurs(tracing: Tracing, min_branch: float) -> Tracing:
    """Lower each lateral's confidence to the highest threshold at which it stands out `min_branch` from its parent.

    One that bears a lateral which does so stays for that one's sake.
    """
    joints = tracing.parents[tracing.first_nodes]
    needed = np.where(joints < 0, 0, min_branch + tracing.radii[joints])
    is_clear = (
        _summed_from_base(tracing.lengths, np.where(tracing.continues, tracing.parents, -1)) >= needed[tracing.root_of]
    )
    highest = np.zeros(len(joints))
    np.maximum.at(highest, tracing.root_of[is_clear], tracing.confidence[is_clear])
    for root in np.flatnonzero(joints >= 0)[::-1].tolist():
        parent = tracing.parent_roots[root]
        highest[parent] = max(highest[parent], highest[root])
    confidence = np.minimum(tracing.confidence, highest[tracing.root_of])
    return replace(tracing, confidence=confidence).taken(np.flatnonzero(confidence > 0))


def without_long_gaps(tracing: Tracing, gaps: np.ndarray, max_gap: float) -> Tracing:
    """Leave out all beyond a run of segments whose `gaps` add up to more than `max_gap`."""
    runs = last_reached(np.where((gaps > 0) & (gaps[tracing.parents] > 0), tracing.parents, -1))
    is_too_far = _summed_from_base(gaps, np.where(gaps > 0, tracing.parents, -1)) > max_gap
    is_cut = np.isin(runs, runs[is_too_far])
    if not is_cut.any():
        return tracing
    kept = tracing.taken(np.flatnonzero(~is_cut))
    is_beyond = (tracing.parents[~is_cut] >= 0)[last_reached(kept.parents)]
    return replace(kept, plants=np.where(is_beyond, LEFT_OUT, kept.plants))


def _summed_from_base(values: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Return the sum of `values` from each node back to where `parents` end, by doubling the stride."""
    sums = np.r_[values, 0]
    above = np.r_[parents, -1]
    while (above >= 0).any():
        sums = sums + sums[above]
        above = above[above]
    return sums[:-1]


def _walked(tracing: Tracing, nodes: np.ndarray, onward: np.ndarray) -> np.ndarray:
    """Follow `onward` from `nodes`, which lie at or beside a fork, until clear of that fork or at an end."""
    reach = _ARM_MM + 2 * tracing.radii[np.maximum(tracing.parents, 0)]
    nodes = nodes.copy()
    moving = np.arange(len(nodes))
    while len(moving):
        is_near = np.linalg.norm(tracing.points[nodes[moving]] - tracing.starts[moving], axis=1) < reach[moving]
        moving = moving[is_near & (onward[nodes[moving]] != nodes[moving])]
        nodes[moving] = onward[nodes[moving]]
    return nodes


def _going_on_by(tracing: Tracing, merits: np.ndarray) -> Tracing:
    best_first = np.argsort(-merits, kind="stable")
    continues = np.zeros(len(merits), bool)
    continues[best_first[np.unique(tracing.parents[best_first], return_index=True)[1]]] = True
    return replace(tracing, continues=continues & (tracing.parents >= 0))
