"""Taking over the left button of every view, and some keys."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from napari.components import ViewerModel
from qtpy.QtGui import QCursor
from qtpy.QtWidgets import QApplication, QWidget

from napari_rootseg.gui.shortcuts import Binding, Shortcuts
from napari_rootseg.gui.views import gestures
from napari_rootseg.gui.views.navigation import Navigator
from napari_rootseg.gui.views.spheres import axes_of


class Pointer:
    def __init__(self, editor: Navigator, bindings: Iterable[Binding], window: QWidget) -> None:
        self.editor = editor
        self._viewers: list[tuple[ViewerModel, list[Any]]] = []
        self._shortcuts = Shortcuts(bindings, self, window)
        editor.views.side_views_toggled.connect(self._match_views)
        self._match_views()

    def pressed(self, viewer: ViewerModel, event: Any, start: np.ndarray) -> Iterator[None]:
        """Follow a press at the (t, z, y, x) `start`, until its release."""
        raise NotImplementedError

    def pointed(self) -> tuple[np.ndarray, ViewerModel | None]:
        """Return the point under the pointer and its view, or else the crosshair."""
        viewer = self.editor.last_viewer
        under = QApplication.widgetAt(QCursor.pos())
        if not (under and under.inherits("QOpenGLWidget") and viewer.dims.ndisplay == 2 and axes_of(viewer)):
            return self.editor.crosshair, None
        # The slice may have changed since the pointer last moved.
        world = np.array(viewer.dims.point)
        shown = list(viewer.dims.displayed)
        world[shown] = np.array(viewer.cursor.position)[shown]
        return self.editor.point_of(world, viewer), viewer

    def close(self) -> None:
        self.editor.views.side_views_toggled.disconnect(self._match_views)
        self._attach([])
        self._shortcuts.close()

    def _match_views(self, *_: Any) -> None:
        self._attach(self.editor.views.viewers)

    def _attach(self, viewers: list[ViewerModel]) -> None:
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

    def _on_hover(self, viewer: ViewerModel, _event: Any) -> None:
        self.editor.last_viewer = viewer

    def _on_press(self, viewer: ViewerModel, event: Any) -> Iterator[None]:
        self.editor.last_viewer = viewer
        if event.button == gestures.LEFT and gestures.is_free(viewer, event) and axes_of(viewer):
            yield from self.pressed(viewer, event, self.editor.point_of(event.position, viewer))
