"""Teaching by questions."""

from collections.abc import Callable
from datetime import datetime

import numpy as np
from qtpy.QtWidgets import QLineEdit, QPushButton, QVBoxLayout, QWidget

from napari_rootseg.engine.library import unused_folder
from napari_rootseg.engine.options import ModelOptions
from napari_rootseg.gui.tabs.teach.review.asking import Asking
from napari_rootseg.gui.tabs.teach.review.audit import AuditBox
from napari_rootseg.gui.tabs.teach.review.gallery import Gallery
from napari_rootseg.gui.tabs.teach.review.pictures import Surroundings
from napari_rootseg.gui.widgets.fields import reporting, row, set_available
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.reporting.report import counted
from napari_rootseg.review import Review

_BUTTONS = {
    "R": ("Yes (R)", "There is a nucleus in the ring, or a root from ring to ring."),
    "F": ("No (F)", "There is none."),
    "N": ("Skip (N)", "You can't tell."),
}


class ReviewPanel(QWidget):
    """What was learnt is saved as a named model when the review ends, so that batches agree with the dock."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.review: Review | None = None
        self.start_button = QPushButton(
            "Start a review", toolTip="Answer a few questions on what was found in the open images."
        )
        self.name_field = QLineEdit(
            placeholderText="the model's name", toolTip="What is learnt is saved under this name."
        )
        self.undo_button = QPushButton("Undo", toolTip="Take back the last answer.")
        self.gallery_button = QPushButton("Gallery…", toolTip="Judge many at a glance.")
        self.asking = Asking(workspace, _BUTTONS)
        self.asking.body.addLayout(row(self.name_field, self.undo_button, self.gallery_button))
        self.audit = AuditBox(workspace)
        layout = QVBoxLayout(self)
        for widget in (self.start_button, self.asking, self.audit):
            layout.addWidget(widget)
        layout.addStretch()

        self.start_button.clicked.connect(self.start)
        self.asking.buttons["R"].clicked.connect(lambda: self._do(lambda review: review.answer(True)))
        self.asking.buttons["F"].clicked.connect(lambda: self._do(lambda review: review.answer(False)))
        self.asking.buttons["N"].clicked.connect(lambda: self._do(Review.skip))
        self.undo_button.clicked.connect(lambda: self._do(Review.undo))
        self.gallery_button.clicked.connect(self.open_gallery)
        self.name_field.returnPressed.connect(self.name_field.clearFocus)
        workspace.results.changed.connect(self._show_buttons)
        self._show_buttons()

    def start(self) -> None:
        results = self._workspace.results
        chosen = results.analysis
        assert chosen is not None
        model = results.result().run.model_sha256
        analyses = [chosen, *(each for each in results.analyses if each.result.run.model_sha256 == model)]
        device = self._workspace.settings.values(ModelOptions)["device"]
        self._workspace.work.start(
            "Looking at every candidate…",
            lambda progress: Review(analyses, device=device, progress=progress, start=False),
            self._begin,
        )

    def open_gallery(self) -> Gallery:
        assert self.review is not None
        gallery = Gallery(self.review, self)
        gallery.accepted.connect(lambda: self._do(lambda review: review.answer_all(gallery.answers)))
        gallery.finished.connect(gallery.deleteLater)
        gallery.open()
        return gallery

    def _begin(self, review: Review) -> None:
        self.asking.begin(
            "Reviewing: each answer corrects all that is like it.", self._end, {"Ctrl+Z": self.undo_button.click}
        )
        self.review = review
        left_out = [
            each
            for each in self._workspace.results.analyses
            if each.task is review.task and each not in review.analyses
        ]
        names = ", ".join(each.stack.name for each in left_out)
        self._workspace.work.say(f"Left out, as another model has found its result: {names}." if left_out else "")
        self._workspace.results.show_contours(True)
        self._do(Review.refresh)

    def _do(self, act: Callable[[Review], None]) -> None:
        with reporting(self._workspace.work.failed):
            if review := self.review:
                act(review)
                self._ask(review)

    def _ask(self, review: Review) -> None:
        question = review.question()
        if question is None:
            self.asking.ask("There is nothing more to ask.", None)
        else:
            analysis, point = question
            where = f" It is in {analysis.stack.name}." if len(review.analyses) > 1 else ""
            self.asking.ask(f"Is this a {review.task.noun}?{where}", Surroundings(review.sight(question)))
            if analysis is self._workspace.results.analysis:
                self._workspace.go_to(np.round(point))
        for button in self.asking.buttons.values():
            set_available(button, question is not None, "There is no question.")
        set_available(self.undo_button, len(review.counts) > 1, "Nothing has been answered.")
        where = f" in {len(review.analyses)} images" if len(review.analyses) > 1 else ""
        counts = " → ".join(f"{count:,}" for count in (review.counts[0], *review.counts[1:][-5:]))
        settled = " Further answers are unlikely to change it." if review.is_settled else ""
        if not review.has_learnt:
            settled = " It learns once it has a yes, a no and a new answer."
        self.asking.progress.setText(f"Count{where}: {counts}, from {counted(review.lesson_count, 'answer')}.{settled}")
        self._show_buttons()

    def _end(self) -> None:
        review = self.review
        self.review = None
        self._workspace.results.show_contours(False)
        with reporting(self._workspace.work.failed):
            if review and review.has_learnt:
                name = self.name_field.text().strip() or f"{datetime.now():%Y-%m-%d} {review.analyses[0].stack.name}"
                folder = review.save(unused_folder(review.task.name, name))
                self._workspace.model_chosen.emit(review.task.name, folder)
                self._workspace.work.say(f"Saved as the model {folder.name}, which Find and batches now use.")
                self.name_field.clear()
            elif review:
                self._workspace.work.say(
                    "There was too little that is new for a model. Any answers are saved as corrections."
                )
        self._show_buttons()

    def _show_buttons(self) -> None:
        self.start_button.setVisible(self.review is None)
        self.audit.setVisible(self.review is None)
        analysis = self._workspace.results.analysis
        set_available(self.start_button, bool(analysis and analysis.task and analysis.task.noun), "Press Find first.")
