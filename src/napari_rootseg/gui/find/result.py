"""What was found, the threshold, the outline of the tissue or the pot, and saving."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from qtpy.QtCore import Qt, QTimer, Signal
from qtpy.QtWidgets import QFormLayout, QGroupBox, QLabel, QPushButton, QSlider

from napari_rootseg.analysis import Analysis
from napari_rootseg.engine.result import Result
from napari_rootseg.gui.fields import TextLabel, reporting, row, set_available
from napari_rootseg.gui.overlays import Overlay, outline_of
from napari_rootseg.io.companions import write_companion
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.detect.outline import EDITED_OUTLINE
from napari_rootseg.roots.pot import EDITED_POT
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.tasks import TASKS

_REDRAW_MILLISECONDS = 60
_SETTLE_MILLISECONDS = 700


class _OutlineWords(NamedTuple):
    button: str
    tip: str
    advice: str
    suffix: str


_POT = _OutlineWords(
    "Edit the pot",
    "Only roots inside the pot count.",
    "Paint to add to the pot, and erase to leave something out. A stroke goes along the whole pot.",
    EDITED_POT,
)
_TISSUE = _OutlineWords(
    "Edit the tissue",
    "Only nuclei inside the tissue's outline count.",
    "Paint to add tissue, and erase to leave nuclei out.",
    EDITED_OUTLINE,
)


def _words(result: Result) -> _OutlineWords:
    return _POT if isinstance(result, RootSegmentation) else _TISSUE


class ResultPanel(QGroupBox):
    """`settled` is sent a moment after the user has left the threshold at a new value, or edited the pot."""

    changed = Signal()
    updated = Signal()
    settled = Signal()
    said = Signal(str)
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__("Result")
        self._overlay: Overlay | None = None
        self.analysis: Analysis | None = None
        self.summary = TextLabel()
        self.threshold_label = QLabel()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setToolTip("Lower finds more; higher keeps only what is sure. The network does not run again.")
        self.save_button = QPushButton("Save results…", toolTip="Into a folder that is named after the image.")
        self.outline_button = QPushButton(_TISSUE.button, toolTip=_TISSUE.tip)
        self.undo_button = QPushButton("Undo a correction", toolTip="The last one, even if it was made on another day.")
        self.redo_button = QPushButton("Redo", toolTip="Make that correction again.")
        # Dragging sends more values than a large mask can be redrawn for.
        self._redraw = QTimer(self)
        self._redraw.setSingleShot(True)
        self._redraw.setInterval(_REDRAW_MILLISECONDS)
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MILLISECONDS, timeout=self._on_settled)

        form = QFormLayout(self)
        form.addRow(self.summary)
        form.addRow("Threshold", row(self.slider, self.threshold_label, stretching=self.slider))
        form.addRow(row(self.undo_button, self.redo_button))
        form.addRow(row(self.outline_button, self.save_button))

        self.slider.valueChanged.connect(self._on_slider_moved)
        self._redraw.timeout.connect(self._apply_edits)
        self.undo_button.clicked.connect(lambda: self._step(Analysis.undo))
        self.redo_button.clicked.connect(lambda: self._step(Analysis.redo))
        self.outline_button.clicked.connect(self._edit_outline)
        self.show_analysis(None, None)

    def show_analysis(self, analysis: Analysis | None, overlay: Overlay | None) -> None:
        """`overlay` has the layers of its result."""
        self._apply_edits()
        if self.analysis:
            self.analysis.changed.disconnect(self._show_result)
        self.analysis = analysis
        self._overlay = overlay
        if analysis:
            analysis.changed.connect(self._show_result)
        self.setVisible(overlay is not None)
        if overlay:
            words = _words(overlay.result)
            self.outline_button.setText(words.button)
            self.outline_button.setToolTip(words.tip)
            lowest, highest = overlay.result.threshold_range
            self.slider.setRange(round(100 * lowest), round(100 * highest))
            self.slider.setValue(round(100 * overlay.result.threshold))
            set_available(self.slider, lowest < highest, "A saved mask has one threshold. Find the roots again.")
            self._describe(overlay.result)
        self.changed.emit()

    def result(self) -> Result | None:
        """The result at the threshold that the slider shows."""
        self._apply_edits()
        return self.analysis.result if self.analysis else None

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
        assert self._overlay is not None
        self._overlay.select(layer)
        self.said.emit(_words(self._overlay.result).advice)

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
        if not (self.analysis and self._overlay):
            return
        with reporting(self.failed):
            if self.analysis.result.threshold != (threshold := self.slider.value() / 100):
                self.analysis.adopt(self.analysis.result.at_threshold(threshold))
                self._settle.start()
            if (outline := self._overlay.edited_outline()) is not None:
                self._apply_outline(self.analysis, outline)

    def _apply_outline(self, analysis: Analysis, outline: np.ndarray) -> None:
        result = analysis.result
        if isinstance(result, RootSegmentation):
            analysis.adopt(result.cut_to(outline))
            self._settle.start()
        else:
            analysis.adopt(result.with_outline(outline))
        edited = outline_of(analysis.result)
        write_companion(analysis.stack, _words(result).suffix, lambda path: write_tiff(path, edited, 1))

    def _show_result(self) -> None:
        assert self.analysis is not None
        assert self._overlay is not None
        result = self.analysis.result
        self._overlay.show(result)
        self.slider.setValue(round(100 * result.threshold))
        self._describe(result)
        self.changed.emit()
        self.updated.emit()

    def _step(self, step: Callable[[Analysis], None]) -> None:
        with reporting(self.failed):
            if self.analysis:
                step(self.analysis)

    def _describe(self, result: Result) -> None:
        self.threshold_label.setText(f"{result.threshold:.2f}")
        self.summary.set_alarming(bool(result.flags))
        self.summary.setText(TASKS[result.task].sentence(result))
        can_redo = bool(self.analysis and self.analysis.can_redo)
        set_available(self.undo_button, bool(result.corrections), "Nothing has been corrected.")
        set_available(self.redo_button, can_redo, "Nothing has been undone.")
        for button in (self.undo_button, self.redo_button):
            button.setVisible(bool(result.corrections) or can_redo)
