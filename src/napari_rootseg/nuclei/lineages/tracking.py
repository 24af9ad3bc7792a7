"""Which nucleus each follows from. laptrack links them and closes gaps. Lengths are in diameters."""

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.errors import RootsegError
from napari_rootseg.nuclei.events.timeline import Timeline
from napari_rootseg.nuclei.scores import match_points

MOST_AT_A_TIME = 10_000
_NEIGHBOURS = 12
_SYMMETRY = 0.9  # A second daughter lies so near to the mirror image of the first.
_FARTHEST_SISTER = 1.9


def track(timeline: Timeline) -> np.ndarray:
    """Return for each point the row of the one that it follows from, or -1."""
    frames = timeline.rows_by_time
    if (most := max(map(len, frames))) > MOST_AT_A_TIME:
        raise RootsegError(
            f"{timeline.stack.source}: lineages are made of up to {MOST_AT_A_TIME:,} nuclei in a time point, "
            f"but there are {most:,}. Crop the stack."
        )
    coords = (timeline.coords - timeline.drift[timeline.times]) / timeline.diameter
    parents = np.full(len(coords), -1)
    flow = np.zeros_like(coords)
    # The tissue's own flow is learnt from a first round, and taken out in a second.
    for t in range(1, len(frames)):
        before, now = frames[t - 1], frames[t]
        if len(before) and len(now):
            followed = before[parents[before] >= 0]
            flow[before] = _flow(coords[before], coords[followed], flow[parents[followed]])
            for _ in range(2):
                old, new = _links(coords[before] + flow[before], coords[now], timeline.options.max_step).T
                flow[before] = _flow(coords[before], coords[before[old]], coords[now[new]] - coords[before[old]])
            parents[now[new]] = before[old]
    _close_gaps(parents, coords, flow, timeline)
    _add_daughters(parents, coords, flow, timeline)
    return parents


def _links(before: np.ndarray, now: np.ndarray, reach: float) -> np.ndarray:
    from laptrack import LapTrack

    tracker = LapTrack(cutoff=reach**2, gap_closing_cutoff=False, track_start_cost=reach**2, track_end_cost=reach**2)
    return np.reshape([(old[1], new[1]) for old, new in tracker.predict([before, now]).edges], (-1, 2)).astype(int)


def _flow(coords: np.ndarray, known: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return at `coords` the median of the nearest of the `steps`, which start at the `known` points."""
    if len(known) < _NEIGHBOURS:
        return np.zeros_like(coords)
    return np.median(steps[KDTree(known).query(coords, _NEIGHBOURS)[1]], axis=1)


def _close_gaps(parents: np.ndarray, coords: np.ndarray, flow: np.ndarray, timeline: Timeline) -> None:
    frames = timeline.rows_by_time
    is_continued = np.isin(np.arange(len(parents)), parents)
    for age in range(2, timeline.options.max_missed + 2):
        for before, now in zip(frames, frames[age:], strict=False):
            ends, starts = before[~is_continued[before]], now[parents[now] < 0]
            if len(ends) and len(starts):
                old, new = _links(coords[ends] + age * flow[ends], coords[starts], timeline.options.max_step).T
                parents[starts[new]] = ends[old]
                is_continued[ends[old]] = True


def _add_daughters(parents: np.ndarray, coords: np.ndarray, flow: np.ndarray, timeline: Timeline) -> None:
    """Sisters part evenly from their mother. laptrack would take the nearest nucleus for her, often wrongly."""
    for t, now in enumerate(timeline.rows_by_time):
        linked = now[parents[now] >= 0]
        linked = linked[timeline.times[parents[linked]] == t - 1]
        starts = now[parents[now] < 0]
        mothers = coords[parents[linked]] + flow[parents[linked]]
        new, first = match_points(coords[starts], 2 * mothers - coords[linked], _SYMMETRY).pairs.T
        is_near = np.linalg.norm(coords[starts[new]] - coords[linked[first]], axis=1) < _FARTHEST_SISTER
        parents[starts[new[is_near]]] = parents[linked[first[is_near]]]
