"""The mouse and the keys, while annotating is switched on."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from napari.components import ViewerModel
from qtpy.QtGui import QCursor, QKeySequence, QShortcut
from qtpy.QtWidgets import QApplication, QWidget

from napari_rootseg.gui.annotations.editor import AnnotationEditor, Tool
from napari_rootseg.gui.views import gestures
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


class Binding(NamedTuple):
    label: str
    meaning: str
    actions: dict[str, Callable[["Controls"], None]]
    repeats: bool = False


BINDINGS = (
    Binding("Space", "Add at the pointer or crosshair", {"Space": lambda on: on.mark_at_pointer()}),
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
    Binding(
        "W, S",
        "Previous, next slice",
        {"W": lambda on: on.editor.step_slice(-1), "S": lambda on: on.editor.step_slice(1)},
        repeats=True,
    ),
    Binding(
        "A, D",
        "Previous, next time point",
        {
            "A": lambda on: on.editor.go_to_time(on.editor.t - 1),
            "D": lambda on: on.editor.go_to_time(on.editor.t + 1),
        },
        repeats=True,
    ),
    Binding(
        "Q, E",
        "Previous, next point",
        {"Q": lambda on: on.editor.step_point(-1), "E": lambda on: on.editor.step_point(1)},
        repeats=True,
    ),
    Binding(
        "Ctrl+A, Esc",
        "Select all; none, then stop",
        {
            "Ctrl+A": lambda on: on.editor.select(on.editor.table.rows_at(on.editor.t)),
        },
    ),
    Binding(
        "Ctrl+Z, Ctrl+Y",
        "Undo, redo",
        {
            "Ctrl+Z": lambda on: on.editor.undo(),
            **dict.fromkeys(("Ctrl+Y", "Ctrl+Shift+Z"), lambda on: on.editor.redo()),
        },
        repeats=True,
    ),
)


class Controls:
    """Qt shortcuts are used because napari's key bindings miss Space, and work only while a canvas has the focus."""

    def __init__(self, editor: AnnotationEditor, window: QWidget) -> None:
        self.editor: AnnotationEditor = editor
        self._viewers: list[tuple[ViewerModel, list[Any]]] = []
        self._shortcuts = []
        for binding in BINDINGS:
            for key, act in binding.actions.items():
                shortcut = QShortcut(QKeySequence(key), window, autoRepeat=binding.repeats)
                shortcut.activated.connect(lambda act=act: act(self))
                self._shortcuts.append(shortcut)
        self.attach(editor.views.viewers)
        QApplication.instance().focusChanged.connect(self._follow_focus)

    def attach(self, viewers: list[ViewerModel]) -> None:
        for viewer, double_clicks in self._viewers:
            viewer.mouse_drag_callbacks.remove(self._on_press)
            viewer.mouse_move_callbacks.remove(self._on_hover)
            viewer.mouse_double_click_callbacks.extend(double_clicks)
        self._viewers = [(viewer, list(viewer.mouse_double_click_callbacks)) for viewer in viewers]
        for viewer in viewers:
            viewer.mouse_drag_callbacks.append(self._on_press)
            viewer.mouse_move_callbacks.append(self._on_hover)
            viewer.mouse_double_click_callbacks.clear()  # A hasty second click would zoom.
        self.editor.last_viewer = self.editor.views.main
        self.editor.views.left_click_moves = not viewers

    def close(self) -> None:
        self.attach([])
        QApplication.instance().focusChanged.disconnect(self._follow_focus)
        for shortcut in self._shortcuts:
            shortcut.setEnabled(False)
            shortcut.deleteLater()

    def mark_at_pointer(self) -> None:
        editor = self.editor
        viewer = self.editor.last_viewer
        under = QApplication.widgetAt(QCursor.pos())
        if under and under.inherits("QOpenGLWidget") and viewer.dims.ndisplay == 2 and axes_of(viewer):
            # The slice may have changed since the pointer last moved.
            world = np.array(viewer.dims.point)
            shown = list(viewer.dims.displayed)
            world[shown] = np.array(viewer.cursor.position)[shown]
            editor.mark(editor.point_of(world, viewer), viewer)
        else:
            editor.mark(editor.crosshair)

    def _follow_focus(self, _before: QWidget | None, now: QWidget | None) -> None:
        """In napari's list of layers, Ctrl+A and Delete are meant for the layers."""
        for shortcut in self._shortcuts:
            shortcut.setEnabled(not (now and now.inherits("QListView")))

    def _on_hover(self, viewer: ViewerModel, _event: Any) -> None:
        self.editor.last_viewer = viewer

    def _on_press(self, viewer: ViewerModel, event: Any) -> Iterator[None]:
        editor = self.editor
        editor.last_viewer = viewer
        if event.button != gestures.LEFT or not gestures.is_free(viewer, event) or not axes_of(viewer):
            return
        start = editor.point_of(event.position, viewer)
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
