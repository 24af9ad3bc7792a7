"""Tracks from division to division, and what is measured on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from napari_rootseg.io.corrections import Correction
from napari_rootseg.nuclei.corrections.kinds import LINK, UNLINK
from napari_rootseg.nuclei.events.timeline import Timeline, spans_of
from napari_rootseg.polylines import angle_between
from napari_rootseg.scoring import Row, rows_of


@dataclass(frozen=True, eq=False)
class Lineage:
    """`parents` has for each of the `timeline`'s points the row that it follows from, or -1."""

    timeline: Timeline
    parents: np.ndarray

    @classmethod
    def of(cls, timeline: Timeline, tracked: np.ndarray, corrections: Sequence[Correction]) -> Self:
        """A third daughter takes the place of the one that lies farther from her mother."""
        parents = tracked.copy()
        for correction in corrections:
            if correction.kind in (LINK, UNLINK) and (rows := timeline.rows_at(correction.points)).min() >= 0:
                parents[rows[-1]] = -1
                if correction.kind == LINK:
                    if len(others := np.flatnonzero(parents == rows[0])) > 1:
                        distances = np.linalg.norm(timeline.coords[others] - timeline.coords[rows[0]], axis=1)
                        parents[others[distances.argmax()]] = -1
                    parents[rows[1]] = rows[0]
        return cls(timeline, parents)

    @cached_property
    def child_counts(self) -> np.ndarray:
        return np.bincount(self.parents + 1, minlength=len(self.parents) + 1)[1:]

    @cached_property
    def tracks(self) -> np.ndarray:
        """The track of each point, from 1 in the order of their starts. A division starts two."""
        return self._numbered((self.parents < 0) | (self.child_counts[self.parents] > 1))

    @cached_property
    def families(self) -> np.ndarray:
        return self._numbered(self.parents < 0)

    @cached_property
    def spans(self) -> np.ndarray:
        """For each track, the rows of its first and its last point."""
        return spans_of(self.tracks, self.timeline.times)

    @cached_property
    def mothers(self) -> np.ndarray:
        """For each track, the number of the one that it divided from, or 0."""
        rows = self.parents[self.spans[:, 0]]
        return np.where(rows >= 0, self.tracks[rows], 0)

    @cached_property
    def velocities(self) -> np.ndarray:
        """Away from the tip, for each minute since the point before. NaN across a division."""
        along = self.timeline.distances[:, 0]
        goes_on = (self.parents >= 0) & (self.tracks == self.tracks[self.parents])
        return (along - along[self.parents]) / np.where(goes_on, self._waits, np.nan)

    def point_columns(self) -> dict[str, np.ndarray]:
        velocity = f"velocity_{self.timeline.stack.unit}_per_min"
        return {"track": self.tracks, "lineage": self.families, velocity: self.velocities}

    def figures_of(self, rows: np.ndarray) -> Row:
        """The rate is that of divisions for each nucleus and hour in which it was followed."""
        is_counted = np.isin(self.parents, rows)
        hours = float((self._waits[is_counted] / self.child_counts[self.parents[is_counted]]).sum()) / 60
        divisions = int((self.child_counts[rows] > 1).sum())
        velocities = self.velocities[rows][np.isfinite(self.velocities[rows])]
        return {
            "divisions": divisions,
            "divisions_per_nucleus_hour": divisions / hours if hours else np.nan,
            f"velocity_{self.timeline.stack.unit}_per_min": float(velocities.mean()) if len(velocities) else np.nan,
        }

    def track_rows(self) -> list[Row]:
        """A cycle runs from the first sight of a daughter to the first sight of her own daughters."""
        timeline = self.timeline
        unit = timeline.stack.unit
        first, last = self.spans.T
        minutes = timeline.minutes
        daughters = np.full((len(first), 2), -1)
        born = np.flatnonzero(self.mothers)
        pairs = born[np.argsort(self.mothers[born], kind="stable")].reshape(-1, 2)
        daughters[self.mothers[pairs[:, 0]] - 1] = first[pairs]
        divides = daughters[:, 0] >= 0
        return rows_of(
            {
                "track": np.arange(len(first)) + 1,
                "mother": np.where(self.mothers > 0, self.mothers.astype(object), None),
                "lineage": self.families[first],
                "start_t": timeline.times[first],
                "end_t": timeline.times[last],
                "start_min": minutes[first],
                "end_min": minutes[last],
                "divides": divides,
                "cycle_min": np.where(divides & (self.mothers > 0), minutes[daughters].min(1) - minutes[first], np.nan),
                "division_angle_deg": np.where(divides, self._angles(daughters), np.nan),
                f"start_from_tip_{unit}": timeline.distances[first, 0],
                f"end_from_tip_{unit}": timeline.distances[last, 0],
                f"velocity_{unit}_per_min": (timeline.distances[last, 0] - timeline.distances[first, 0])
                / np.where(last != first, minutes[last] - minutes[first], np.nan),
            }
        )

    @property
    def _waits(self) -> np.ndarray:
        """The minutes since each one's parent."""
        return self.timeline.minutes - self.timeline.minutes[self.parents]

    def _angles(self, daughters: np.ndarray) -> np.ndarray:
        """Between the line through two daughters and the root's axis: 0 is along the root."""
        timeline = self.timeline
        coords = timeline.coords[daughters] - timeline.drift[timeline.times[daughters]]
        degrees = np.degrees(angle_between(coords[:, 1] - coords[:, 0], timeline.directions[daughters[:, 0]]))
        return np.minimum(degrees, 180 - degrees)

    def _numbered(self, starts: np.ndarray) -> np.ndarray:
        """Number the `starts` in the order of time, and pass each number on."""
        numbers = np.zeros(len(starts), int)
        count = 0
        for rows in self.timeline.rows_by_time:
            new = starts[rows]
            numbers[rows] = np.where(new, count + new.cumsum(), numbers[self.parents[rows]])
            count += int(new.sum())
        return numbers
