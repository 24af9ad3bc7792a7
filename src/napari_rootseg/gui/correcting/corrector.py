"""What corrects the chosen image's nuclei: clicks on the result, edits of marks, and classes that are set by hand."""

from collections.abc import Sequence

import numpy as np
from qtpy.QtCore import QObject, Signal
from qtpy.QtWidgets import QWidget

from napari_rootseg.analysis import Analysis
from napari_rootseg.errors import RootsegError
from napari_rootseg.gui import images
from napari_rootseg.gui.annotations.annotator import Annotator
from napari_rootseg.gui.correcting.controls import ResultControls
from napari_rootseg.gui.correcting.editor import ResultEditor
from napari_rootseg.gui.correcting.selection import Selection
from napari_rootseg.gui.image_panel import ImagePanel
from napari_rootseg.gui.mode import EditingMode
from napari_rootseg.gui.results import Results
from napari_rootseg.gui.widgets.fields import main_window, reporting
from napari_rootseg.io.corrections import Correction
from napari_rootseg.nuclei.annotations.verdicts import after_edit, following_marks
from napari_rootseg.nuclei.correcting import classing
from napari_rootseg.nuclei.corrections.kinds import IN_CLASS, NOT_IN_CLASS, correction_at
from napari_rootseg.nuclei.measure.scheme import Scheme
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.nuclei.task import NUCLEI

_ADVICE = "Correcting nuclei: a click selects one, or adds a missed one."


class Corrector(QObject):
    """`editor` is there while the result is being corrected. `classes_changed` is also sent for gates and links."""

    changed = Signal()
    classes_changed = Signal()
    said = Signal(str)
    failed = Signal(str)

    def __init__(
        self, image_panel: ImagePanel, results: Results, annotator: Annotator, mode: EditingMode, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self._image_panel = image_panel
        self._results = results
        self._annotator = annotator
        self._mode = mode
        self.selection = Selection(image_panel, annotator.views, self)
        self.editor: ResultEditor | None = None
        self._controls: ResultControls | None = None
        self._after_marks: tuple[Correction, ...] | None = None
        results.changed.connect(self._follow_result)
        annotator.edited.connect(self._follow_marks)
        annotator.classed.connect(self._class_marks)

    @property
    def has_result(self) -> bool:
        return self._results.analysis is not None and self._results.analysis.task is NUCLEI

    @property
    def analysis(self) -> Analysis:
        """Marks can be given classes and links before any nuclei have been found."""
        if self._results.analysis and self.has_result:
            return self._results.analysis
        channel = self._image_panel.volume(NUCLEI).channel
        return Analysis(images.stack_of(self._image_panel.image), channel, NUCLEI)

    @property
    def scheme(self) -> Scheme:
        """That of the image's folder, or else the one that a reopened result brings."""
        stored = Scheme.beside(images.stack_of(self._image_panel.image))
        return stored or (self.analysis.result.scheme if self.has_result else Scheme())

    def set_scheme(self, scheme: Scheme) -> None:
        scheme.save_beside(images.stack_of(self._image_panel.image))
        self.classes_changed.emit()

    def start(self) -> None:
        if not self.has_result:
            raise RootsegError("There are no detections yet. Press Find nuclei first.")
        if self.editor is None:
            self._mode.enter(self, _ADVICE, self._end, self.selection.clear)
            self.editor = ResultEditor(self.analysis, self._image_panel.image, self._annotator.views, self.selection)
            self.editor.history = self
            self.editor.failed.connect(self.failed)
            self.editor.classed.connect(self._class_selection)
            self.editor.slab_toggled.connect(self.changed)
            self._controls = ResultControls(self.editor, main_window(self.parent()))
            self._results.show_contours(True)
        self.changed.emit()

    def stop(self) -> None:
        self._mode.leave(self)

    @property
    def can_redo(self) -> bool:
        editor = self._annotator.editor
        is_mark = self._is_in_step and editor is not None and editor.document.can_redo
        return is_mark or bool(self._results.analysis and self._results.analysis.can_redo)

    def undo(self) -> None:
        """A correction that came from a mark is undone with that mark."""
        if self._is_in_step and (editor := self._annotator.editor) and editor.document.can_undo:
            editor.undo()
        elif self._results.analysis:
            self._results.analysis.undo()

    def redo(self) -> None:
        if self._is_in_step and (editor := self._annotator.editor) and editor.document.can_redo:
            editor.redo()
        elif self._results.analysis:
            self._results.analysis.redo()

    def add(self, corrections: Sequence[Correction]) -> None:
        """Store verdicts on classes or links."""
        self.analysis.correct(lambda earlier: classing(earlier, corrections))
        self.classes_changed.emit()

    @property
    def _is_in_step(self) -> bool:
        return self.has_result and self.analysis.result.corrections == self._after_marks

    def _end(self) -> None:
        assert self.editor is not None
        assert self._controls is not None
        self.editor.show_slab(False)
        self._controls.close()
        self.editor = self._controls = None
        self.selection.clear()
        self._results.show_contours(False)
        self.changed.emit()

    def _follow_result(self) -> None:
        if self.editor and self.editor.analysis is not self._results.analysis:
            self.stop()
        self.changed.emit()

    def _follow_marks(self, before: np.ndarray, after: np.ndarray) -> None:
        with reporting(self.failed):
            if len(before) == len(after):
                self.analysis.correct(lambda earlier: following_marks(earlier, before, after))
            if isinstance(result := self._results.result(), NucleiDetection):
                self.analysis.correct(lambda earlier: after_edit(earlier, before, after, result))
                self._after_marks = self.analysis.result.corrections
                self._results.changed.emit()

    def _class_selection(self, number: int, is_member: bool) -> None:
        assert self.editor is not None
        self._set_class(self.editor.selected, number, is_member)

    def _class_marks(self, number: int, is_member: bool) -> None:
        if editor := self._annotator.editor:
            before = self.analysis.corrections
            self._set_class(editor.table.marks["place"][editor.selected], number, is_member)

            def undo() -> None:
                self.analysis.correct(lambda _: before)
                self.classes_changed.emit()

            if self.analysis.corrections != before:
                editor.other_undos.append((editor.document.edit_count, undo))

    def _set_class(self, points: np.ndarray, number: int, is_member: bool) -> None:
        with reporting(self.failed):
            names = list(self.scheme.classes)
            if number > len(names):
                raise RootsegError(f"There is no class {number}. Name it under Classes, in the Measure tab.")
            if not len(points):
                raise RootsegError("Select a nucleus first.")
            volume = self.analysis.volume_for(NUCLEI)
            kind = IN_CLASS if is_member else NOT_IN_CLASS
            self.add([correction_at(kind, point, 0, volume, names[number - 1]) for point in points])
            self.said.emit(f"{'In' if is_member else 'Not in'} {names[number - 1]}: the {len(points):,} selected.")
