"""Small plots in the dock."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QVBoxLayout, QWidget

_INK = "#8a9099"  # Readable in both of napari's themes.


class Plot(QWidget):
    """matplotlib is loaded when the first plot is drawn. `clicked` sends the x of a click."""

    clicked = Signal(float)

    def __init__(self, height: int = 170) -> None:
        super().__init__()
        self._canvas: Any = None
        self.setFixedHeight(height)
        QVBoxLayout(self).setContentsMargins(0, 0, 0, 0)

    @contextmanager
    def drawing(self, columns: int = 1) -> Iterator[Any]:
        """Yield empty axes."""
        import matplotlib
        from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
        from matplotlib.figure import Figure

        if self._canvas is None:
            self._canvas = FigureCanvasQTAgg(Figure((2, 1), layout="constrained", facecolor="none"))
            self._canvas.setStyleSheet("background: transparent")
            self._canvas.mpl_connect("button_press_event", self._on_press)
            self.layout().addWidget(self._canvas)
        inked = dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), _INK)
        plain = dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False)
        with matplotlib.rc_context({"font.size": 8, "axes.facecolor": "none", **inked, **plain}):  # type: ignore[dict-item]
            self._canvas.figure.clear()
            yield self._canvas.figure.subplots(1, columns)
        self._canvas.draw_idle()

    def _on_press(self, event: Any) -> None:
        if event.xdata is not None:
            self.clicked.emit(float(event.xdata))
