"""The annotations in memory. A mark's row never changes, so an edit costs the same however many marks there are."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from napari_rootseg.nuclei.marks import Annotations, Region


@dataclass(frozen=True, eq=False)
class Change:
    """Either new `regions`, or `marks` to put in the `rows`, or else `rows` to empty.

    Marks that are taken over, from a file or from the detections, are not the user's verdict on a nucleus.
    """

    rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    marks: np.ndarray | None = None
    regions: tuple[Region, ...] | None = None
    is_taken_over: bool = False


class Table:
    """`counts` holds the number of nuclei at each time point."""

    def __init__(self, annotations: Annotations) -> None:
        self.marks = annotations.marks[:0]
        self.regions = annotations.regions
        self.row_count = 0
        self.counts: Counter[int] = Counter()
        # The time point of each row, or NaN for an empty one. Scanning this is ten times as fast as scanning `marks`.
        self._times = np.empty(0, np.float32)
        self.apply(Change(np.arange(len(annotations.marks)), annotations.marks))

    def rows(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self._times[: self.row_count]))

    def rows_at(self, t: int) -> np.ndarray:
        return np.flatnonzero(self._times[: self.row_count] == t)

    def snapshot(self) -> Annotations:
        return Annotations(self.marks[self.rows()], self.regions)

    def apply(self, change: Change) -> Change:
        """Make `change`, whose rows are all empty or all filled, and return the one that undoes it."""
        if change.regions is not None:
            self.regions, before = change.regions, self.regions
            return Change(regions=before)
        rows = change.rows
        self._reserve(int(rows.max(initial=-1)) + 1)
        old = None if np.isnan(self._times[rows]).any() else self.marks[rows]
        if old is not None:
            self.counts.subtract(_nucleus_times(old))
        if change.marks is None:
            self._times[rows] = np.nan
        else:
            self.marks[rows], self._times[rows] = change.marks, change.marks["place"][:, 0]
            self.counts.update(_nucleus_times(change.marks))
        return Change(rows, old, is_taken_over=change.is_taken_over)

    def _reserve(self, count: int) -> None:
        self.row_count = max(self.row_count, count)
        if count > len(self.marks):
            self.marks = np.concatenate([self.marks, np.zeros(count, self.marks.dtype)])
            self._times = np.concatenate([self._times, np.full(count, np.nan, np.float32)])


def _nucleus_times(marks: np.ndarray) -> list[int]:
    return marks["place"][~marks["artefact"], 0].astype(int).tolist()
