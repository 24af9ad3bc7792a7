"""The nuclei of a stack as events in a root."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.events.axis import Axis
from napari_rootseg.nuclei.events.edits import EventEdits, Point
from napari_rootseg.nuclei.events.linking import link
from napari_rootseg.nuclei.events.options import LinkOptions
from napari_rootseg.nuclei.events.root import RootFrame, root_frames
from napari_rootseg.nuclei.events.thumbnails import Thumbnails
from napari_rootseg.nuclei.marks import is_outside
from napari_rootseg.progress import Progress, portion, silent
from napari_rootseg.scoring import Row, rows_of

EVENT_COLUMNS = (
    *("event", "start_t", "end_t", "duration_frames", "missed_frames", "start_min", "end_min", "duration_min"),
    *("cut_at_start", "cut_at_end", "z", "y", "x", "z_{unit}", "y_{unit}", "x_{unit}"),
    *("from_tip_{unit}", "from_axis_{unit}"),
)

_SAME_POINT = 0.5  # Diameters. An edit holds for the point that is so near to its place.


@dataclass(frozen=True, eq=False)
class Timeline:
    """`points` are (t, z, y, x) in voxels. Other lengths are in the stack's unit.

    Attributes
    ----------
    drift : (time points, 3) array
        How far the sample has moved since the first.
    """

    stack: Volume
    points: np.ndarray
    diameter: float
    options: LinkOptions
    linked: np.ndarray
    drift: np.ndarray
    root: Sequence[RootFrame]
    edits: EventEdits

    @cached_property
    def times(self) -> np.ndarray:
        return self.points[:, 0].astype(int)

    @cached_property
    def minutes(self) -> np.ndarray:
        return self.stack.minutes[self.times]

    @cached_property
    def rows_by_time(self) -> list[np.ndarray]:
        order = np.argsort(self.times, kind="stable")
        return np.split(order, np.searchsorted(self.times[order], np.arange(1, self.stack.frame_count)))

    @cached_property
    def coords(self) -> np.ndarray:
        return self.points[:, 1:] * self.stack.spacing

    @cached_property
    def events(self) -> np.ndarray:
        """The event of each point, counted from 1 in the order of their starts."""
        events = self.linked.copy()
        for number, coords in enumerate(self.edits.links, len(events)):
            if (rows := self.rows_at(coords)).min() < 0:
                continue
            own = events == events[rows[0]]
            if len(rows) == 1:
                events[own & (self.times >= self.times[rows[0]])] = number
                continue
            other = events == events[rows[1]]
            if not np.isin(self.times[own], self.times[other]).any():
                events[own] = events[rows[1]]
        order = np.argsort(self.times, kind="stable")
        _, firsts, members = np.unique(events[order], return_index=True, return_inverse=True)
        events[order] = np.argsort(np.argsort(firsts))[members] + 1
        return events

    @cached_property
    def axes(self) -> list[Axis] | None:
        """The root's axis at each time point. One that is clicked, or seen at another time, follows the drift."""
        known = {t: frame.axis for t, frame in enumerate(self.root) if isinstance(frame.axis, Axis)}
        if len(clicks := np.reshape(self.edits.axis, (-1, 4))) > 1:
            known = {min(int(clicks[0, 0]), len(self.root) - 1): Axis.through(clicks[:, 1:] * self.stack.spacing)}
        elif 2 * len(known) < len(self.root):
            return None
        nearest = (t if t in known else min(known, key=lambda other: abs(other - t)) for t in range(len(self.root)))
        drift = self._root_drift
        return [known[other].moved(drift[t] - drift[other]) for t, other in enumerate(nearest)]

    @cached_property
    def distances(self) -> np.ndarray:
        """For each point, from the tip along the axis, and from the axis. NaN if there is no root."""
        return self._on_axes(Axis.distances, 2)

    @cached_property
    def directions(self) -> np.ndarray:
        """For each point, that of the axis beside it."""
        return self._on_axes(Axis.directions, 3)

    @cached_property
    def quiescent_centres(self) -> np.ndarray:
        """For each time point, its distance from the tip, which it keeps. NaN unless it has been set."""
        distance = np.nan
        if self.axes and (centre := self.edits.quiescent_centre):
            axis = self.axes[min(int(centre[0]), len(self.axes) - 1)]
            distance = axis.distances(np.array([centre[1:]]) * self.stack.spacing)[0, 0]
        return np.full(len(self.root), distance)

    def tissue_along(self, t: int) -> tuple[np.ndarray, float]:
        """Return the distances from the tip of even samples of the tissue, and the volume that each stands for."""
        assert self.axes is not None
        return self.axes[t].distances(self.root[t].tissue)[:, 0], self.root[t].sample_volume

    @property
    def why_no_axis(self) -> str:
        reasons = [frame.axis for frame in self.root if isinstance(frame.axis, str)]
        return "" if self.axes else max(sorted(set(reasons)), key=reasons.count)

    @cached_property
    def spans(self) -> np.ndarray:
        """For each event, the rows of its first and its last point."""
        return spans_of(self.events, self.times)

    @property
    def events_per_hour(self) -> float | None:
        """Those at the first time point began at an unknown time, and don't count."""
        if not (self.stack.interval and self.stack.frame_count > 1):
            return None
        return 60 * int((self.times[self.spans[:, 0]] > 0).sum()) / float(self.stack.minutes[-1])

    def rows_at(self, points: Sequence[Sequence[float]], reach: float = _SAME_POINT) -> np.ndarray:
        """Return for each (t, z, y, x) the row of the nearest point within `reach` diameters, or -1."""
        distances, rows = self._tree.query(np.reshape(points, (-1, 4)) * self._apart)
        return np.where(distances <= reach * self.diameter, rows, -1)

    def joined(self, first: int, second: int) -> Self:
        """Return this with two events, given by their numbers, as one."""
        times = [self.times[self.events == event] for event in (first, second)]
        if np.isin(*times).any():
            raise RootsegError(f"The events {first} and {second} share a time point, so they are two nuclei.")
        return self._edited((self._point(self.spans[first - 1, 1]), self._point(self.spans[second - 1, 0])))

    def split(self, event: int, t: int) -> Self:
        """Return this with a new event from the time point `t` on."""
        later = np.flatnonzero((self.events == event) & (self.times >= t))
        if len(later) in (0, (self.events == event).sum()):
            raise RootsegError(f"The event {event} can be split only after its first time point, and up to its last.")
        return self._edited((self._point(later[self.times[later].argmin()]),))

    def without_last_edit(self) -> Self:
        return replace(self, edits=self.edits.model_copy(update={"links": self.edits.links[:-1]}))

    def event_rows(self) -> list[Row]:
        """An event's place is its mean place; its distances are those at its start."""
        stack = self.stack
        unit = self.stack.unit
        seen = np.bincount(self.events)[1:]
        starts, ends = self.times[self.spans.T]
        means = np.column_stack([np.bincount(self.events, axis)[1:] for axis in self.points[:, 1:].T]) / seen[:, None]
        minutes = stack.minutes
        # A time point lasts until the next, and the last as long as the one before it.
        until = np.r_[minutes[1:], 2 * minutes[-1] - minutes[-2] if len(minutes) > 1 else np.nan]
        distances = self.distances[self.spans[:, 0]]
        times = (starts, ends, ends - starts + 1)
        columns = (
            np.arange(len(seen)) + 1,
            *times,
            times[2] - seen,
            *(minutes[starts], minutes[ends], until[ends] - minutes[starts]),
            *(starts == 0, ends == stack.frame_count - 1),
            *means.T,
            *(means * stack.spacing + stack.origin).T,
            *distances.T,
        )
        return rows_of(dict(zip((name.format(unit=unit) for name in EVENT_COLUMNS), columns, strict=True)))

    def time_rows(self) -> list[Row]:
        frames = self.stack.frame_count
        rows = rows_of(
            {
                "t": np.arange(frames),
                "count": np.bincount(self.times, minlength=frames),
                "time_min": self.stack.minutes,
                "new_events": np.bincount(self.times[self.spans[:, 0]], minlength=frames),
            }
        )
        return [rows[0] | {"new_events": None}, *rows[1:]]

    def point_columns(self) -> dict[str, np.ndarray]:
        unit = self.stack.unit
        timed = {"time_min": self.minutes, "event": self.events}
        columns = {f"from_tip_{unit}": self.distances[:, 0], f"from_axis_{unit}": self.distances[:, 1]}
        if self.edits.quiescent_centre:
            columns[f"from_quiescent_centre_{unit}"] = self.distances[:, 0] - self.quiescent_centres[self.times]
        return timed | columns if self.stack.has_time else columns

    @property
    def _apart(self) -> np.ndarray:
        """Takes voxels to lengths, with the time points far from each other."""
        return np.r_[10 * self.diameter, self.stack.spacing]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points * self._apart)

    @property
    def _root_drift(self) -> np.ndarray:
        """That of the points stands in only where the image shows none."""
        steps = np.diff(self.drift, axis=0, prepend=0)
        return np.cumsum(
            [step if frame.step is None else frame.step for frame, step in zip(self.root, steps, strict=True)], 0
        )

    def _on_axes(self, measure: Callable[[Axis, np.ndarray], np.ndarray], width: int) -> np.ndarray:
        values = np.full((len(self.points), width), np.nan)
        for axis, rows in zip(self.axes or (), self.rows_by_time, strict=False):
            if len(rows):
                values[rows] = measure(axis, self.coords[rows])
        return values

    def _point(self, row: int) -> Point:
        t, z, y, x = self.points[row].tolist()
        return t, z, y, x

    def _edited(self, coords: tuple[Point, ...]) -> Self:
        return replace(self, edits=self.edits.model_copy(update={"links": (*self.edits.links, coords)}))


def spans_of(groups: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return for each of the `groups`, which are numbered from 1, the rows of its first and its last time."""
    order = np.lexsort((times, groups))
    ends = np.cumsum(counts := np.bincount(groups)[1:])
    return np.column_stack([order[ends - counts], order[ends - 1]])


def find_events(
    points: np.ndarray,
    stack: Volume,
    diameter: float,
    *,
    outlines: Sequence[np.ndarray | None] = (),
    edits: EventEdits | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Timeline:
    """Link nuclei through time into events, and place them in the root.

    Parameters
    ----------
    points : (n, 4) array
        t, z, y, x in voxels: detections or annotations.
    diameter : float
        Of a nucleus, in the stack's unit.
    outlines : masks, optional
        The tissue at each time point, in voxels of any size. By default it is taken from the image.
    edits : EventEdits, optional
        Joins, splits, a clicked axis and the quiescent centre.
    **options
        `max_step`, `max_missed` and `drift`, as the flags of `rootseg events`.
    """
    chosen = LinkOptions.checked(**options)
    points = np.reshape(np.asarray(points, float), (-1, 4))
    if not 0 < diameter < np.inf:
        raise RootsegError(f"{stack.source}: the diameter must be above 0, but is {diameter}.")
    if outside := is_outside(points, (stack.frame_count, *stack.shape)).sum():
        raise RootsegError(f"{stack.source}: {outside} of the points lie outside it. Check their axes and their unit.")
    thumbnails = Thumbnails(stack, points, diameter)
    root = root_frames(stack, outlines, portion(progress, 0, 0.8))
    coords = points[:, 1:] * stack.spacing / diameter
    linked, drift = link(points[:, 0].astype(int), coords, stack.frame_count, chosen, thumbnails.shift)
    return Timeline(stack, points, diameter, chosen, linked, drift * diameter, root, edits or EventEdits())
