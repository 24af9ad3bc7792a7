"""Keeping napari from crashing when a layer is removed.

It then runs a canvas's waiting OpenGL commands in whichever context is current, which may be that of the window or of
another view. Its next drawing uses the wrong shader, on buffers that are gone.
"""

from typing import Any

from napari.components import ViewerModel
from napari.qt import QtViewer
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QApplication


class ContextGuard(QObject):
    def __init__(self, viewer: ViewerModel, parent: QObject) -> None:
        super().__init__(parent)
        viewer.layers.events.removing.connect(self._make_current)
        # After several layers, napari does it once at the end. By then, side views may have removed theirs.
        viewer.layers.events.removed.connect(self._make_current, position="last")

    def _make_current(self, event: Any) -> None:
        for widget in QApplication.allWidgets():
            if isinstance(widget, QtViewer) and widget.viewer.layers is event.source:
                widget.canvas.native.makeCurrent()
