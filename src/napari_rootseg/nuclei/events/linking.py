"""Linking points through time: optimal assignment from frame to frame, then across gaps. Lengths are in diameters."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.nuclei.events.options import LinkOptions
from napari_rootseg.nuclei.scores import match_points

SeenShift = Callable[[int], np.ndarray | None]
"""How far the image moved up to a time point from the one before, if it shows that."""

_AGREEING, _VOTING = 0.4, 0.25
_CONVINCING = 3  # Fewer pairs that move alike may be chance, so the image is asked.
_VOTERS, _NEIGHBOURS = 100, 200


def link(
    times: np.ndarray, coords: np.ndarray, frames: int, options: LinkOptions, seen_shift: SeenShift
) -> tuple[np.ndarray, np.ndarray]:
    """Return the event of each point, and how far the sample has drifted at each time point."""
    events = np.arange(len(times))
    drift = np.zeros((frames, 3))
    step = np.zeros(3)
    order = np.argsort(times, kind="stable")
    ends = np.empty(0, int)  # The last point of each event that may still go on.
    for t, rows in enumerate(np.split(order, np.searchsorted(times[order], np.arange(1, frames)))):
        ends = ends[times[ends] >= t - 1 - options.max_missed]
        still = coords[ends] - drift[times[ends]]
        if t and options.drift:
            step = _step(still + drift[t - 1], coords[rows], step, lambda t=t: seen_shift(t))  # type: ignore[misc]
            drift[t] = drift[t - 1] + step
        free = rows
        is_open = np.ones(len(ends), bool)
        for age in range(1, options.max_missed + 2):
            waiting = np.flatnonzero(times[ends] == t - age)
            if len(waiting) and len(free):
                matching = match_points(coords[free] - drift[t], still[waiting], options.max_step)
                new, old = matching.pairs.T
                events[free[new]], is_open[waiting[old]] = events[ends[waiting[old]]], False
                free = free[matching.false_positives]
        ends = np.r_[ends[is_open], rows]
    return events, drift


def _step(before: np.ndarray, now: np.ndarray, last: np.ndarray, seen: Callable[[], np.ndarray | None]) -> np.ndarray:
    """Return the shift that pairs most points. Between equals, the image counts most, and then standing still."""
    tree = KDTree(before)

    def misses(shift: np.ndarray) -> np.ndarray:
        distances, nearest = tree.query(now - shift, distance_upper_bound=_AGREEING)
        return now[np.isfinite(distances)] - shift - before[nearest[np.isfinite(distances)]]

    guesses = [np.zeros(3), last, *_voted(tree, now)]
    if max(len(misses(guess)) for guess in guesses) < _CONVINCING and (shift := seen()) is not None:
        guesses = [shift]
    best = max(guesses, key=lambda guess: len(misses(guess)))
    return best + np.median(misses(best), 0) if len(misses(best)) else best


def _voted(tree: KDTree, now: np.ndarray) -> list[np.ndarray]:
    """Every pair of an old and a new point votes for its shift. The true one gets a vote from each nucleus."""
    if min(tree.n, len(now)) < 2:
        return []
    voters = now[:: 1 + len(now) // _VOTERS]
    shifts = (voters[:, None] - tree.data[tree.query(voters, min(tree.n, _NEIGHBOURS))[1]]).reshape(-1, 3)
    votes = KDTree(shifts).query_ball_point(shifts, _VOTING, return_length=True)
    return [shifts[votes.argmax()]] if votes.max() > 1 else []
