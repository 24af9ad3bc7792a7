"""The widget that holds the XZ and the YZ view."""

from typing import Any

from napari.components import ViewerModel
from napari.qt import QtViewer
from qtpy.QtCore import QCoreApplication, QSize, Qt, Signal
from qtpy.QtWidgets import QHBoxLayout, QSplitter, QWidget

from napari_rootseg.gui.views.contexts import ContextGuard

# The axis that each pane steps through, then its vertical and its horizontal one, counted from the last.
ORDERS = {"XZ": (-2, -3, -1), "YZ": (-1, -3, -2)}


class Panes(QWidget):
    shown = Signal(bool)

    def __init__(self) -> None:
        super().__init__()
        # Without this, floating the dock aborts the process.
        QCoreApplication.setAttribute(Qt.ApplicationAttribute.AA_ShareOpenGLContexts)
        self.viewers = {name: ViewerModel(title=name) for name in ORDERS}
        self.widgets = {name: QtViewer(viewer) for name, viewer in self.viewers.items()}
        splitter = QSplitter()
        for name, widget in self.widgets.items():
            ContextGuard(self.viewers[name], self)
            label = self.viewers[name].canvas.overlays.text
            label.text, label.visible = name, True
            # The main view has the sliders, and the crosshair sets these views' slices.
            widget.dims.hide()
            widget.setAcceptDrops(False)
            splitter.addWidget(widget)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(splitter)

    def sizeHint(self) -> QSize:
        return QSize(600, 190)

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 120)

    def showEvent(self, event: Any) -> None:
        if not event.spontaneous():
            self.shown.emit(True)

    def hideEvent(self, event: Any) -> None:
        if not event.spontaneous():
            self.shown.emit(False)

    def dispose(self) -> None:
        for widget in self.widgets.values():
            widget.close()
        self.deleteLater()
