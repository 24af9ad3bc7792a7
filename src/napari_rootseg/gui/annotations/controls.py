"""The mouse and the keys, while annotating is switched on."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from napari.components import ViewerModel
from qtpy.QtWidgets import QWidget

from napari_rootseg.gui.annotations.editor import AnnotationEditor, Tool
from napari_rootseg.gui.shortcuts import CLASSING, NAVIGATION, UNDOING, Binding
from napari_rootseg.gui.views import gestures
from napari_rootseg.gui.views.pointer import Pointer
from napari_rootseg.gui.views.spheres import axes_of
from napari_rootseg.io.volume import triple
from napari_rootseg.nuclei.marks import Region

MOUSE_HELP = {
    "Click": "Add, or select the sphere there",
    "Ctrl+click": "Add inside another sphere",
    "Drag a sphere": "Move the selection",
    "Shift+click or drag": "Select several",
    "Right-click": "Move the crosshair",
}


BINDINGS = (
    Binding("Space", "Add at the pointer or crosshair", {"Space": lambda on: on.editor.mark(*on.pointed())}),
    Binding("Delete", "Delete", dict.fromkeys(("Del", "Backspace"), lambda on: on.editor.delete())),
    Binding("X", "Nucleus, or not", {"X": lambda on: on.editor.toggle_artefact()}),
    Binding(
        "Arrows",
        "Nudge by a voxel",
        {
            "Left": lambda on: on.editor.nudge(0, 0, -1),
            "Right": lambda on: on.editor.nudge(0, 0, 1),
            "Up": lambda on: on.editor.nudge(0, -1, 0),
            "Down": lambda on: on.editor.nudge(0, 1, 0),
        },
        repeats=True,
    ),
    Binding(
        "Shift+Up, Down",
        "Nudge by a slice",
        {"Shift+Up": lambda on: on.editor.nudge(-1, 0, 0), "Shift+Down": lambda on: on.editor.nudge(1, 0, 0)},
        repeats=True,
    ),
    *CLASSING,
    *NAVIGATION,
    Binding(
        "Ctrl+A, Esc",
        "Select all; none, then stop",
        {
            "Ctrl+A": lambda on: on.editor.select(on.editor.table.rows_at(on.editor.t)),
        },
    ),
    UNDOING,
)


class Controls(Pointer):
    editor: AnnotationEditor

    def __init__(self, editor: AnnotationEditor, window: QWidget) -> None:
        super().__init__(editor, BINDINGS, window)

    def pressed(self, viewer: ViewerModel, event: Any, start: np.ndarray) -> Iterator[None]:
        editor = self.editor
        row = editor.document.row_at(start)
        anyway = "Control" in event.modifiers or "Meta" in event.modifiers
        if editor.tool is Tool.BOX:
            if box := (yield from self._draw_band(viewer, event, start)):
                editor.add_box(box, axes_of(viewer)[0])
            else:
                editor.remove_box(start)
        elif "Shift" in event.modifiers:
            if band := (yield from self._draw_band(viewer, event, start)):
                editor.select(np.r_[editor.selected, editor.seen_in(band, viewer)])
            elif row is not None:
                editor.select(np.setxor1d(editor.selected, [row]))
        elif row is not None and not anyway:
            if not (yield from self._drag(viewer, event, start, row)):
                editor.mark(start, viewer)
        elif not (yield from gestures.follow(viewer, event)):
            editor.mark(start, viewer, anyway)

    def _drag(self, viewer: ViewerModel, event: Any, start: np.ndarray, row: int) -> Any:
        editor = self.editor
        if row not in editor.selected:
            editor.select([row])

        def show() -> None:
            if len(editor.selected):
                shift = editor.point_of(event.position, viewer) - start
                editor.preview(drag=editor.document.allowed_shift(editor.selected, shift[1:]))

        dragged = yield from gestures.follow(viewer, event, show)
        shift = editor.drag
        editor.preview()
        if dragged:
            editor.move(shift, viewer)
        return dragged

    def _draw_band(self, viewer: ViewerModel, event: Any, start: np.ndarray) -> Any:
        """Return the box that was dragged out, which goes right through the stack, or None for a click."""
        editor = self.editor
        normal = axes_of(viewer)[0]

        def show() -> None:
            corners = np.sort([start, editor.point_of(event.position, viewer)], axis=0)
            corners[:, normal] = -np.inf, np.inf
            low, high = corners.clip(-0.5, np.subtract(editor.shape, 0.5)).round(1)[:, 1:]
            editor.preview(band=Region(int(start[0]), triple(low), triple(high)) if (low < high).all() else None)

        yield from gestures.follow(viewer, event, show)
        band = editor.band
        editor.preview()
        return band
