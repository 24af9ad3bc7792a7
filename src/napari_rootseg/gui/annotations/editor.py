"""One image's annotations while they are open: what is selected, and all that the user can do."""

import functools
from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image
from qtpy.QtCore import Signal

from napari_rootseg.errors import RootsegError
from napari_rootseg.gui import images
from napari_rootseg.gui.views.linked import LinkedViews
from napari_rootseg.gui.views.navigation import Navigator
from napari_rootseg.gui.views.spheres import Cut, axes_of
from napari_rootseg.nuclei.annotations.editor import Editor
from napari_rootseg.nuclei.annotations.table import Change
from napari_rootseg.nuclei.marks import Region
from napari_rootseg.nuclei.spheres import bright_centre

NO_ROWS = np.empty(0, int)


class Tool(Enum):
    NUCLEUS = "Nucleus"
    ARTEFACT = "Not a nucleus"
    BOX = "Complete box"


def action(method: Callable[..., None]) -> Callable[..., None]:
    """Show the outcome of `method`, or why it could not be saved."""

    @functools.wraps(method)
    def act(self: "AnnotationEditor", *arguments: Any, **options: Any) -> None:
        try:
            method(self, *arguments, **options)
        except RootsegError as error:
            self.failed.emit(str(error))
        self.revision += 1
        self.views.redraw_soon()

    return act


class AnnotationEditor(Navigator):
    """Places are (t, z, y, x) in the image's voxels. `revision` grows with every change to what is drawn."""

    failed = Signal(str)

    def __init__(self, document: Editor, image: Image, views: LinkedViews) -> None:
        super().__init__(image, views)
        self.document = document
        self.table = document.table
        self.tool = Tool.NUCLEUS
        self.snaps = False
        self.shows_ghosts = False
        self.revision = 0
        self.drag = np.zeros(3)
        self.band: Region | None = None
        self.other_undos: list[tuple[int, Callable[[], None]]] = []
        """For each edit that was not of the marks: how many of theirs came before it, and what takes it back."""
        self._selected = NO_ROWS
        self._open_box: tuple[Region, int] | None = None

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.document.store.layout.tzyx

    @property
    def selected(self) -> np.ndarray:
        """Rows at other time points drop out, so that no key changes what is not on the screen."""
        self._selected = self._selected[self.table.marks["place"][self._selected, 0] == self.t]
        return self._selected

    @property
    def is_complete(self) -> bool:
        return Region(self.t) in self.table.regions

    def seen_in(self, box: Region, viewer: ViewerModel) -> np.ndarray:
        """Return the rows in `box` that the slice of `viewer` shows."""
        rows = self.table.rows_at(box.t)
        cut = Cut.of(viewer, self.image)
        coords = self.table.marks["place"][rows]
        return rows[
            box.contains(coords) & cut.sees(coords[:, cut.normal], self.document.radii(rows), self.document.spacing)
        ]

    @action
    def select(self, rows: Any) -> None:
        self._selected = np.unique(rows).astype(int)

    @action
    def show_row(self, row: int, staying: ViewerModel | None = None) -> None:
        self.go_to(self.table.marks["place"][row], staying)
        self._selected = np.array([row])

    @action
    def mark(self, point: np.ndarray, viewer: ViewerModel | None = None, anyway: bool = False) -> None:
        """Add a mark, or select the one that is already there."""
        if not self.is_on_image(point):
            return
        is_artefact = self.tool is Tool.ARTEFACT
        row = None if anyway else self.document.row_at(point)
        if row is None and self.snaps and not anyway:
            point = np.r_[
                point[0], bright_centre(self._frame(), point[1:], self.document.radius, self.document.spacing)
            ]
            row = self.document.row_at(point)
        if row is None:
            row = int(self.document.add_at(point, is_artefact)[0])
        elif is_artefact:
            self.document.set_field(np.array([row]), "artefact", True)
        self.show_row(row, viewer)

    @action
    def add(self, marks: np.ndarray) -> None:
        self.document.add(marks, is_taken_over=True)

    @action
    def delete(self) -> None:
        self.document.remove(self.selected)
        self._selected = NO_ROWS

    @action
    def preview(self, drag: np.ndarray | None = None, band: Region | None = None) -> None:
        self.drag = np.zeros(3) if drag is None else drag
        self.band = band

    @action
    def move(self, shift: np.ndarray, viewer: ViewerModel | None = None) -> None:
        self.document.move(self.selected, shift)
        if len(self.selected) == 1:
            self.show_row(self.selected[0], viewer)

    def nudge(self, normal: int, down: int, right: int) -> None:
        """Move the selection, or else the crosshair, by voxels in the view that was used last."""
        shift = np.zeros(4)
        if axes := axes_of(self.last_viewer):
            shift[axes] = normal, down, right
        if len(self.selected):
            self.move(shift[1:], None if normal else self.last_viewer)
        else:
            self.go_to(self.crosshair + shift)

    @action
    def toggle_artefact(self) -> None:
        self.document.set_field(self.selected, "artefact", not self.table.marks["artefact"][self.selected].all())

    @action
    def set_radius(self, radius: float) -> None:
        self.document.radius = radius
        self.document.set_field(self.selected, "radius", radius)

    @action
    def set_ghosts(self, shown: bool) -> None:
        self.shows_ghosts = shown

    @action
    def set_complete(self, complete: bool) -> None:
        self.document.set_regions(
            [each for each in self.table.regions if each != Region(self.t)] + [Region(self.t)] * complete
        )

    @action
    def add_box(self, box: Region, normal: int) -> None:
        """A box goes right through the stack, until the next one that is drawn in another view limits its depth."""
        regions, (last, last_normal) = list(self.table.regions), self._open_box or (None, normal)
        self._open_box = box, normal
        if last in regions and last.t == box.t and last_normal != normal and (both := last.overlap(box)):
            regions.remove(last)
            box = both
            self._open_box = None
        self.document.set_regions([*regions, box])

    @action
    def remove_box(self, point: np.ndarray) -> None:
        boxes = [region for region in self.table.regions if region.low and region.contains(point)]
        self.document.set_regions(region for region in self.table.regions if region not in boxes[-1:])

    @action
    def undo(self) -> None:
        if self.other_undos and self.other_undos[-1][0] == self.document.edit_count:
            self.other_undos.pop()[1]()
        else:
            self._show_change(self.table.regions, self.document.undo())

    @action
    def redo(self) -> None:
        self._show_change(self.table.regions, self.document.redo())

    def step_point(self, step: int) -> None:
        if len(rows := self.table.rows_at(self.t)):
            index = int(np.searchsorted(rows, self.selected[0])) + step if len(self.selected) else min(step, 0)
            self.show_row(rows[index % len(rows)])

    def _show_change(self, regions_before: tuple[Region, ...], change: Change | None) -> None:
        """Go to where an edit was undone, which may be at another time point."""
        if change is None:
            return
        for region in set(regions_before) ^ set(self.table.regions):
            self.go_to_time(region.t)
        if len(change.rows) == 1:
            self.go_to(self.table.marks["place"][change.rows[0]])
        self._selected = NO_ROWS if change.marks is None else change.rows
        if len(change.rows) > 1 and self.t not in (times := self.table.marks["place"][change.rows, 0]):
            self.go_to_time(int(times[0]))

    def _frame(self) -> Any:
        stack = images.stack_of(self.image)
        channel = images.channel_of(self.image)
        data = stack.channel_data(stack.default_channel() if channel is None else channel)
        return data[self.t] if data.ndim == 4 else data
