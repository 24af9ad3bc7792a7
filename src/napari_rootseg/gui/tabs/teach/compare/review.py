"""Reviewing errors with two keys."""

from typing import Any

import numpy as np
from qtpy.QtCore import Signal
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import QGroupBox, QPushButton, QVBoxLayout

from napari_rootseg.gui.annotations.annotator import Annotator
from napari_rootseg.gui.widgets.fields import TextLabel, main_window, reporting, row, set_available
from napari_rootseg.nuclei.comparison import PointComparison
from napari_rootseg.nuclei.marks import new_marks
from napari_rootseg.nuclei.review import open_errors, settle


class ReviewBox(QGroupBox):
    """`current` holds the mark under review, if there is one. The keys work while the box shows."""

    moved = Signal()
    failed = Signal(str)

    def __init__(self, annotator: Annotator) -> None:
        super().__init__("Review")
        self._annotator = annotator
        self._errors = new_marks()
        self.current = new_marks()
        self._seen: set[bytes] = set()
        self._shortcuts: list[QShortcut] = []
        self.label = TextLabel()
        self.undo_button = QPushButton("Undo", toolTip="Take back the last decision.")
        self.buttons = {
            "N": QPushButton("Next (N)", toolTip="Go to the next disagreement."),
            "R": QPushButton("Real (R)", toolTip="There is a nucleus here."),
            "F": QPushButton("Artefact (F)", toolTip="There is no nucleus here."),
        }
        layout = QVBoxLayout(self)
        layout.addLayout(row(*self.buttons.values()))
        layout.addLayout(row(self.label, self.undo_button, stretching=self.label))
        self.buttons["N"].clicked.connect(self.go_on)
        self.buttons["R"].clicked.connect(lambda: self._settle(True))
        self.buttons["F"].clicked.connect(lambda: self._settle(False))
        self.undo_button.clicked.connect(self._undo)

    def show_errors(self, comparison: PointComparison) -> None:
        self._errors = open_errors(comparison)
        self._describe()

    def start_over(self) -> None:
        self._seen = set()
        self.current = new_marks()

    def go_on(self) -> None:
        self._seen.update(mark["place"].tobytes() for mark in self.current)
        self.current = self._unseen()[:1]
        if not len(self.current):
            self._seen.clear()
        elif self._annotator.editor:
            self._annotator.editor.go_to(self.current["place"][0])
        self._describe()
        self.moved.emit()

    def showEvent(self, _event: Any) -> None:
        self._shortcuts = self._shortcuts or [
            QShortcut(QKeySequence(key), main_window(self), autoRepeat=False, activated=button.click)
            for key, button in self.buttons.items()
        ]

    def hideEvent(self, _event: Any) -> None:
        while self._shortcuts:
            self._shortcuts[-1].setEnabled(False)
            self._shortcuts.pop().deleteLater()

    def _unseen(self) -> np.ndarray:
        return self._errors[np.array([mark["place"].tobytes() not in self._seen for mark in self._errors], bool)]

    def _settle(self, is_real: bool) -> None:
        with reporting(self.failed):
            if len(self.current) and (editor := self._annotator.editor):
                settle(editor.document, self.current, is_real)
                editor.select([])
                self.go_on()

    def _undo(self) -> None:
        if self._annotator.editor:
            self.start_over()
            self._annotator.editor.undo()

    def _describe(self) -> None:
        text = f"{len(self._unseen()):,} to review."
        if len(self.current):
            score = self.current["score"][0]
            text += " Is this one real?" + ("" if np.isnan(score) else f" Its score is {score:.2f}.")
        self.label.setText(text)
        for key in "RF":
            set_available(self.buttons[key], len(self.current) > 0, "Go to an error first.")
