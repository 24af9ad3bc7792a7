"""The mouse and the keys, while the result is being corrected."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from napari.components import ViewerModel
from qtpy.QtWidgets import QWidget

from napari_rootseg.gui.correcting.editor import ResultEditor
from napari_rootseg.gui.shortcuts import CLASSING, NAVIGATION, UNDOING, Binding
from napari_rootseg.gui.views import gestures
from napari_rootseg.gui.views.pointer import Pointer
from napari_rootseg.gui.views.slice_layer import Vectors
from napari_rootseg.gui.views.spheres import axes_of

MOUSE_HELP = {
    "Click": "Select, or add a missed one",
    "Shift+click": "Select one more, or one less",
    "Shift+drag": "Select in a box",
    "Ctrl+drag": "Select with a lasso",
    "Right-click": "Move the crosshair",
}

BINDINGS = (
    Binding("Space", "Click at the pointer", {"Space": lambda on: on.editor.click(*on.pointed())}),
    Binding("Delete", "Delete", dict.fromkeys(("Del", "Backspace"), lambda on: on.editor.delete())),
    Binding("V", "Split in two", {"V": lambda on: on.editor.split()}),
    Binding("M", "Merge", {"M": lambda on: on.editor.merge()}),
    *CLASSING,
    Binding("T", "Thick slab", {"T": lambda on: on.editor.show_slab(on.editor.slab is None)}),
    *NAVIGATION,
    Binding("Ctrl+A, Esc", "Select all; none, then stop", {"Ctrl+A": lambda on: on.editor.select_all()}),
    UNDOING,
)


class ResultControls(Pointer):
    editor: ResultEditor

    def __init__(self, editor: ResultEditor, window: QWidget) -> None:
        super().__init__(editor, BINDINGS, window)

    def pressed(self, viewer: ViewerModel, event: Any, start: np.ndarray) -> Iterator[None]:
        is_lasso = "Control" in event.modifiers or "Meta" in event.modifiers
        if is_lasso or "Shift" in event.modifiers:
            corners = yield from self._draw_band(viewer, event, start, is_lasso)
            if len(corners) > 2:
                self.editor.select_inside(corners, viewer)
            else:
                self.editor.click(start, viewer, extending=True)
        elif not (yield from gestures.follow(viewer, event)):
            self.editor.click(start, viewer)

    def _draw_band(self, viewer: ViewerModel, event: Any, start: np.ndarray, is_lasso: bool) -> Any:
        """Return the corners of what was dragged out."""
        editor = self.editor
        corners = [start]
        band = Vectors("band", editor.image, "white")
        is_vertical = np.arange(4) == axes_of(viewer)[1]

        def show() -> None:
            here = editor.point_of(event.position, viewer)
            box = [np.where(is_vertical, start, here), here, np.where(is_vertical, here, start)]
            corners[1:] = [*corners[1:], here] if is_lasso else box
            if band not in viewer.layers:
                band.add_to(viewer)
            ends = np.array([editor.world_of(corner) for corner in corners])
            band.draw_lines(np.stack([ends, np.roll(ends, 1, axis=0)], 1), viewer.scene.camera.zoom / 2)

        try:
            yield from gestures.follow(viewer, event, show)
        finally:
            band.remove_from(viewer)
        return np.array(corners)
