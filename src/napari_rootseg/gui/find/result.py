"""What was found, the threshold, the outline of the tissue, and saving."""

from typing import Any

from qtpy.QtCore import Qt, QTimer, Signal
from qtpy.QtWidgets import QFormLayout, QGroupBox, QLabel, QPushButton, QSlider

from napari_rootseg.batch.reports import sentence
from napari_rootseg.gui import images
from napari_rootseg.gui.fields import TextLabel, reporting, row
from napari_rootseg.gui.overlays import Overlay
from napari_rootseg.nuclei.outline import EDITED_OUTLINE
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.stacks.companions import write_companion
from napari_rootseg.stacks.writing import write_tiff
from napari_rootseg.unet.model import HIGHEST_THRESHOLD, LOWEST_THRESHOLD
from napari_rootseg.unet.result import Result

_REDRAW_MILLISECONDS = 60
_SETTLE_MILLISECONDS = 700


class ResultPanel(QGroupBox):
    """`settled` is sent a moment after the user has left the threshold at a new value."""

    changed = Signal()
    settled = Signal()
    said = Signal(str)
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__("Result")
        self._overlay: Overlay | None = None
        self.summary, self.threshold_label = TextLabel(), QLabel()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(round(100 * LOWEST_THRESHOLD), round(100 * HIGHEST_THRESHOLD))
        self.slider.setToolTip("Lower finds more; higher keeps only what is sure. The network does not run again.")
        self.save_button = QPushButton("Save results…", toolTip="Into a folder that is named after the image.")
        self.outline_button = QPushButton("Edit the tissue", toolTip="Only nuclei inside the tissue's outline count.")
        # Dragging sends more values than a large mask can be redrawn for.
        self._redraw = QTimer(self)
        self._redraw.setSingleShot(True)
        self._redraw.setInterval(_REDRAW_MILLISECONDS)
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MILLISECONDS, timeout=self._on_settled)

        form = QFormLayout(self)
        form.addRow(self.summary)
        form.addRow("Threshold", row(self.slider, self.threshold_label, stretching=self.slider))
        form.addRow(row(self.outline_button, self.save_button))

        self.slider.valueChanged.connect(self._on_slider_moved)
        self._redraw.timeout.connect(self._apply_edits)
        self.outline_button.clicked.connect(self._edit_outline)
        self.show_overlay(None)

    def show_overlay(self, overlay: Overlay | None) -> None:
        self._apply_edits()
        self._overlay = overlay
        self.setVisible(overlay is not None)
        if overlay:
            self.outline_button.setVisible(isinstance(overlay.result, NucleiDetection))
            self.slider.setValue(round(100 * overlay.result.threshold))
            self._describe(overlay.result)
        self.changed.emit()

    def result(self) -> Result | None:
        """The result at the threshold that the slider shows."""
        self._apply_edits()
        return self._overlay.result if self._overlay else None

    def show_outline(self) -> Any:
        assert self._overlay is not None
        layer = self._overlay.show_outline()
        # Undoing a stroke sends no event but this one.
        for event in (layer.events.paint, layer.events.set_data):
            event.connect(self._redraw_soon)
        return layer

    def _edit_outline(self) -> None:
        layer = self.show_outline()
        layer.visible, layer.mode = True, "paint"
        self.said.emit("Select the tissue layer. Paint to add tissue, and erase to leave nuclei out.")

    def _redraw_soon(self, _event: Any = None) -> None:
        if not self._redraw.isActive():
            self._redraw.start()

    def _on_slider_moved(self, percent: int) -> None:
        self.threshold_label.setText(f"{percent / 100:.2f}")
        self._redraw_soon()

    def _on_settled(self) -> None:
        if self.slider.isSliderDown() or not self.isEnabled():
            self._settle.start()
        else:
            self.settled.emit()

    def _apply_edits(self) -> None:
        if not (overlay := self._overlay):
            return
        before = overlay.result
        if before.threshold != (threshold := self.slider.value() / 100):
            overlay.show(before.at_threshold(threshold))
            self._settle.start()
        if overlay.apply_outline() and isinstance(result := overlay.result, NucleiDetection):
            with reporting(self.failed):
                write_companion(
                    images.stack_of(overlay.image), EDITED_OUTLINE, lambda path: write_tiff(path, result.outline, 1)
                )
        if overlay.result is not before:
            self._describe(overlay.result)
            self.changed.emit()

    def _describe(self, result: Result) -> None:
        self.threshold_label.setText(f"{result.threshold:.2f}")
        self.summary.setText(sentence(result))
