"""Small plots in the dock."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from qtpy.QtCore import QPoint, QRect, Signal
from qtpy.QtWidgets import QRubberBand, QVBoxLayout, QWidget

_CLICK_PIXELS = 3
_INK = "#8a9099"  # Readable in both of napari's themes.


class Drag(NamedTuple):
    """In the plot's own (x, y). `limits` are those of its two axes."""

    start: tuple[float, float]
    end: tuple[float, float]
    limits: tuple[tuple[float, float], tuple[float, float]]


class Plot(QWidget):
    """matplotlib is loaded when the first plot is drawn. `clicked` sends the x of a click."""

    clicked = Signal(float)
    dragged = Signal(object)

    def __init__(self, height: int = 170) -> None:
        super().__init__()
        self._canvas: Any = None
        self._pressed: Any = None
        self._band = QRubberBand(QRubberBand.Shape.Rectangle, self)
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
            self._canvas.mpl_connect("motion_notify_event", self._on_move)
            self._canvas.mpl_connect("button_release_event", self._on_release)
            self.layout().addWidget(self._canvas)
        inked = dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), _INK)
        plain = dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False)
        with matplotlib.rc_context({"font.size": 8, "axes.facecolor": "none", **inked, **plain}):  # type: ignore[dict-item]
            self._canvas.figure.clear()
            yield self._canvas.figure.subplots(1, columns)
        self._canvas.draw_idle()

    def _on_press(self, event: Any) -> None:
        if event.xdata is not None:
            self._pressed = event
            self.clicked.emit(float(event.xdata))

    def _on_move(self, event: Any) -> None:
        if self._pressed:
            self._band.setGeometry(QRect(self._on_widget(self._pressed), self._on_widget(event)).normalized())
            self._band.raise_()
            self._band.show()

    def _on_release(self, event: Any) -> None:
        pressed = self._pressed
        self._pressed = None
        self._band.hide()
        if pressed and max(abs(event.x - pressed.x), abs(event.y - pressed.y)) > _CLICK_PIXELS:
            axes = pressed.inaxes
            end = axes.transData.inverted().transform((event.x, event.y)).tolist()
            self.dragged.emit(Drag((pressed.xdata, pressed.ydata), tuple(end), (axes.get_xlim(), axes.get_ylim())))

    def _on_widget(self, event: Any) -> QPoint:
        ratio = self._canvas.device_pixel_ratio
        return QPoint(round(event.x / ratio), round(self.height() - event.y / ratio))
