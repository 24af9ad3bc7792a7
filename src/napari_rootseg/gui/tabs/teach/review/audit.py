"""The random check that gives a count with an interval."""

from collections.abc import Callable
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget

from napari_rootseg.analysis import Analysis
from napari_rootseg.gui.tabs.teach.review.asking import Asking
from napari_rootseg.gui.tabs.teach.review.pictures import Surroundings
from napari_rootseg.gui.widgets.fields import TextLabel, ask_where_to_save, reporting, set_available
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.io.files import rows_csv, write_text
from napari_rootseg.nuclei.audit import FEWEST, Audit
from napari_rootseg.nuclei.lessons import sight_of

_BUTTONS = {
    "R": ("", "For a box, a number does too."),
    "F": ("", "For a box, 0 does too."),
    "Ctrl+Z": ("Undo", "Take back the last answer."),
}
_ENOUGH = 100


class AuditBox(QWidget):
    """An audit goes on where it was left, for as long as its result stays the same."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.audit: Audit | None = None
        self._audits: WeakKeyDictionary[Analysis, Audit] = WeakKeyDictionary()
        self.start_button = QPushButton("Audit the count", toolTip="Random checks give a count with a 95% interval.")
        self.save_button = QPushButton("Save the scores…", toolTip="As a table of one row.")
        self.asking = Asking(workspace, _BUTTONS)
        self.scores = TextLabel()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.start_button, self.asking, self.scores, self.save_button):
            layout.addWidget(widget)

        self.start_button.clicked.connect(self.start)
        self.save_button.clicked.connect(self._save)
        self.asking.buttons["R"].clicked.connect(lambda: self._answer(1))
        self.asking.buttons["F"].clicked.connect(lambda: self._answer(0))
        self.asking.buttons["Ctrl+Z"].clicked.connect(lambda: self._do(Audit.undo))
        workspace.results.changed.connect(self._follow_result)
        self._follow_result()

    def start(self) -> None:
        with reporting(self._workspace.work.failed):
            results = self._workspace.results
            result = results.result()
            assert results.analysis is not None
            self.audit = self._audits[results.analysis] = self.audit or Audit(result)
            keys = {str(number): partial(self._count, number) for number in range(10)}
            self.asking.begin("Auditing: your answers change nothing.", self.start_button.show, keys)
            self.start_button.hide()
            self._do(lambda _: None)

    def _count(self, number: int) -> None:
        """A digit that is pressed twice must not answer the next question too."""
        if self.audit and self.audit.question().size:
            self._answer(number)

    def _answer(self, number: int) -> None:
        self._do(lambda audit: audit.answer(number))

    def _do(self, act: Callable[[Audit], None]) -> None:
        with reporting(self._workspace.work.failed):
            if audit := self.audit:
                act(audit)
                check = audit.question()
                is_box = check.size is not None
                question = "How many nuclei without a dot are centred in the box?" if is_box else "Is this a nucleus?"
                self.asking.ask(question, Surroundings(sight_of(audit.result, *check)))
                self.asking.buttons["R"].setText("One (R), or 2 to 9" if is_box else "Yes (R)")
                self.asking.buttons["F"].setText("None (F)" if is_box else "No (F)")
                self.asking.progress.setText(
                    f"Answers: {audit.answer_count}. Scores start at {2 * FEWEST}; give about {_ENOUGH}."
                )
                self._workspace.go_to(np.round(check.point))
                self._show_scores()

    def _follow_result(self) -> None:
        analysis = self._workspace.results.analysis
        audit = self._audits.get(analysis) if analysis else None
        if analysis and audit and audit.result is not analysis.result:
            del self._audits[analysis]
            audit = None
        if audit is not self.audit:
            self.audit = audit
            self.asking.end()
        set_available(self.start_button, self._workspace.corrector.has_result, "Press Find nuclei first.")
        self._show_scores()

    def _show_scores(self) -> None:
        scores = self.audit.scores() if self.audit else None
        self.scores.setText(scores.sentence if scores else "")
        self.save_button.setVisible(scores is not None)

    def _save(self) -> None:
        scores = self.audit.scores() if self.audit else None
        if self.audit and scores and (path := ask_where_to_save(self, "Save the audit", {"Table": ".csv"})):
            with reporting(self._workspace.work.failed):
                write_text(path, rows_csv([{"file": self.audit.result.source.source, **scores.row()}]))
                self._workspace.work.say(f"Saved {path}")
