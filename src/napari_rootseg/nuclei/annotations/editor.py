"""Editing annotations, with undo. Every method returns once its edit is on the disk."""

from collections.abc import Callable, Iterable

import numpy as np

from napari_rootseg.nuclei.annotations.store import Store
from napari_rootseg.nuclei.annotations.table import Change
from napari_rootseg.nuclei.marks import DECIMALS, Region, new_marks
from napari_rootseg.nuclei.scores import match_points

_USUAL_RADIUS_PIXELS = 5


class Editor:
    """`radius` is that of new marks, and of those that have none.

    `watcher` hears of each edit of marks, with those marks as they were and as they are.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.table = store.table
        self.watcher: Callable[[np.ndarray, np.ndarray], None] | None = None
        self._undoing: list[Change] = []
        self._redoing: list[Change] = []
        radii = self.table.snapshot().marks["radius"]
        known = radii[~np.isnan(radii)]
        self.has_radii = len(known) > 0
        self.radius = float(f"{np.median(known) if len(known) else _USUAL_RADIUS_PIXELS * self.spacing[2]:.3g}")

    @property
    def spacing(self) -> np.ndarray:
        return np.array(self.store.layout.spacing or (1, 1, 1), float)

    @property
    def can_undo(self) -> bool:
        return bool(self._undoing)

    @property
    def edit_count(self) -> int:
        return len(self._undoing)

    @property
    def can_redo(self) -> bool:
        return bool(self._redoing)

    def radii(self, rows: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self.table.marks["radius"][rows], nan=self.radius)

    def row_at(self, point: np.ndarray) -> int | None:
        """Return the nearest mark whose sphere holds the (t, z, y, x) `point`."""
        rows = self.table.rows_at(int(point[0]))
        coords = self.table.marks["place"]
        radii = self.radii(rows)
        near = np.abs(coords[rows, 3] - point[3]) * self.spacing[2] <= radii
        rows = rows[near]
        radii = radii[near]
        offsets = coords[rows, 1:] - point[1:]
        # A small sphere may lie between two slices, and is then shown on the nearer.
        offsets[np.abs(offsets) <= 0.5] = 0
        distances = np.linalg.norm(offsets * self.spacing, axis=1)
        inside = distances <= radii
        return int(rows[inside][distances[inside].argmin()]) if inside.any() else None

    def add_at(self, point: np.ndarray, artefact: bool = False) -> np.ndarray:
        return self.add(new_marks(point, self.radius, artefact=artefact))

    def add(self, marks: np.ndarray, is_taken_over: bool = False) -> np.ndarray:
        """Return the new rows."""
        rows = self.table.row_count + np.arange(len(marks))
        self._edit(Change(rows, marks, is_taken_over=is_taken_over))
        return rows

    def unmarked(self, marks: np.ndarray) -> np.ndarray:
        """Return those of `marks` that are not there yet. Each existing mark accounts for one within its radius."""
        is_new = np.ones(len(marks), bool)
        for t in np.unique(marks["place"][:, 0]):
            if len(rows := self.table.rows_at(t)):
                offered = np.flatnonzero(marks["place"][:, 0] == t)
                new, old = (
                    each[:, 1:] * self.spacing for each in (marks["place"][offered], self.table.marks["place"][rows])
                )
                is_new[offered[match_points(new, old, float(np.median(self.radii(rows)))).pairs[:, 0]]] = False
        return marks[is_new]

    def remove(self, rows: np.ndarray) -> None:
        self._edit(Change(rows))

    def move(self, rows: np.ndarray, shift: np.ndarray) -> None:
        """Move marks by (z, y, x) voxels, or as far as keeps them all in the image."""
        marks = self.table.marks[rows]
        if len(rows) and (shift := self.allowed_shift(rows, shift)).any():
            marks["place"][:, 1:] = (marks["place"][:, 1:] + shift).round(DECIMALS)
            self._edit(Change(rows, marks))

    def allowed_shift(self, rows: np.ndarray, shift: np.ndarray) -> np.ndarray:
        coords = self.table.marks["place"][rows, 1:]
        last = np.subtract(self.store.layout.tzyx[1:], 1)
        return np.clip(shift, np.minimum(-coords.min(0), 0), np.maximum(last - coords.max(0), 0))

    def set_field(self, rows: np.ndarray, name: str, value: float | bool) -> None:
        marks = self.table.marks[rows]
        if (marks[name] != value).any():
            marks[name] = value
            self._edit(Change(rows, marks))

    def set_regions(self, regions: Iterable[Region]) -> None:
        if (regions := tuple(dict.fromkeys(regions))) != self.table.regions:
            self._edit(Change(regions=regions))

    def undo(self) -> Change | None:
        """Return the change that was made, if there was one to undo."""
        return self._step(self._undoing, self._redoing)

    def redo(self) -> Change | None:
        return self._step(self._redoing, self._undoing)

    def _step(self, source: list[Change], target: list[Change]) -> Change | None:
        if not source:
            return None
        target.append(self.store.commit(source[-1]))
        change = source.pop()
        self._tell(target[-1], change)
        return change

    def _edit(self, change: Change) -> None:
        if len(change.rows) or change.regions is not None:
            self._undoing.append(self.store.commit(change))
            self._redoing.clear()
            self._tell(self._undoing[-1], change)

    def _tell(self, undoing: Change, change: Change) -> None:
        if self.watcher and len(change.rows) and not change.is_taken_over:
            before, after = (new_marks() if each.marks is None else each.marks for each in (undoing, change))
            self.watcher(before, after)
