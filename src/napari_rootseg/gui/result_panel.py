"""What was found, the threshold, and saving."""

from qtpy.QtCore import Qt, QTimer, Signal
from qtpy.QtWidgets import QFormLayout, QGroupBox, QLabel, QPushButton, QSlider

from napari_rootseg.batch.reports import report
from napari_rootseg.gui.fields import TextLabel, row
from napari_rootseg.gui.overlays import Overlay
from napari_rootseg.unet.model import HIGHEST_THRESHOLD, LOWEST_THRESHOLD
from napari_rootseg.unet.result import Result

_REDRAW_MILLISECONDS = 60
_SETTLE_MILLISECONDS = 700


class ResultPanel(QGroupBox):
    """`settled` is sent a moment after the user has left the threshold at a new value."""

    changed = Signal()
    settled = Signal()

    def __init__(self) -> None:
        super().__init__("Result")
        self._overlay: Overlay | None = None
        self.summary, self.threshold_label = TextLabel(), QLabel()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(round(100 * LOWEST_THRESHOLD), round(100 * HIGHEST_THRESHOLD))
        self.slider.setToolTip("Lower finds more; higher keeps only what is sure. The network does not run again.")
        self.save_button = QPushButton("Save results…")
        # Dragging sends more values than a large mask can be redrawn for.
        self._redraw = QTimer(self)
        self._redraw.setSingleShot(True)
        self._redraw.setInterval(_REDRAW_MILLISECONDS)
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MILLISECONDS, timeout=self._on_settled)

        form = QFormLayout(self)
        form.addRow(self.summary)
        form.addRow("Threshold", row(self.slider, self.threshold_label, stretching=self.slider))
        form.addRow(self.save_button)

        self.slider.valueChanged.connect(self._on_slider_moved)
        self._redraw.timeout.connect(self._apply_threshold)
        self.show_overlay(None)

    def show_overlay(self, overlay: Overlay | None) -> None:
        self._apply_threshold()
        self._overlay = overlay
        self.setVisible(overlay is not None)
        if overlay:
            self.slider.setValue(round(100 * overlay.result.threshold))
            self._describe(overlay.result)
        self.changed.emit()

    def result(self) -> Result | None:
        """The result at the threshold that the slider shows."""
        self._apply_threshold()
        return self._overlay.result if self._overlay else None

    def _on_slider_moved(self, percent: int) -> None:
        self.threshold_label.setText(f"{percent / 100:.2f}")
        if not self._redraw.isActive():
            self._redraw.start()

    def _on_settled(self) -> None:
        if self.slider.isSliderDown() or not self.isEnabled():
            self._settle.start()
        else:
            self.settled.emit()

    def _apply_threshold(self) -> None:
        if self._overlay and self._overlay.result.threshold != (threshold := self.slider.value() / 100):
            self._overlay.set_threshold(threshold)
            self._settle.start()
            self._describe(self._overlay.result)
            self.changed.emit()

    def _describe(self, result: Result) -> None:
        self.threshold_label.setText(f"{result.threshold:.2f}")
        self.summary.setText(report(result).sentence)
