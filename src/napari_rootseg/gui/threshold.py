"""A slider for the result's threshold."""

from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import (
    QLabel,
    QSlider,
    QWidget,
)

from napari_rootseg.gui.results import Results
from napari_rootseg.gui.widgets.fields import row, set_available


class ThresholdSlider(QWidget):
    def __init__(self, results: Results) -> None:
        super().__init__()
        self._results = results
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setToolTip("Lower finds more; higher keeps only what is sure. The network does not run again.")
        self.label = QLabel()
        self.setLayout(row(self.slider, self.label, stretching=self.slider))
        self.layout().setContentsMargins(0, 0, 0, 0)
        self.slider.valueChanged.connect(self._ask)
        for signal in (self.slider.sliderPressed, self.slider.sliderReleased):
            signal.connect(self._follow_drag)
        results.changed.connect(self._show)

    def _ask(self, percent: int) -> None:
        self.label.setText(f"{percent / 100:.2f}")
        self._results.ask_for_threshold(percent / 100)

    def _follow_drag(self) -> None:
        self._results.is_dragging = self.slider.isSliderDown()

    def _show(self) -> None:
        if self._results.analysis is None or self.slider.isSliderDown():
            return
        result = self._results.analysis.result
        lowest, highest = result.threshold_range
        with QSignalBlocker(self.slider):
            self.slider.setRange(round(100 * lowest), round(100 * highest))
            self.slider.setValue(round(100 * result.threshold))
        self.label.setText(f"{result.threshold:.2f}")
        set_available(self.slider, lowest < highest, "A saved mask has one threshold. Find the roots again.")
