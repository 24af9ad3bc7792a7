"""The census that the Measure tab shows. It follows the corrections, the classes and the settings."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from qtpy.QtCore import QObject, QTimer, Signal

from napari_rootseg.errors import RootsegError
from napari_rootseg.gui import images
from napari_rootseg.gui.widgets.fields import reporting
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.nuclei.events.edits import EventEdits
from napari_rootseg.nuclei.events.options import LinkOptions
from napari_rootseg.nuclei.events.timeline import Timeline
from napari_rootseg.nuclei.measure.census import Census
from napari_rootseg.nuclei.measure.options import MeasureOptions
from napari_rootseg.nuclei.measure.scheme import Scheme
from napari_rootseg.nuclei.result import LinkedMarks, NucleiDetection
from napari_rootseg.nuclei.task import NUCLEI
from napari_rootseg.progress import Progress


class Measuring(QObject):
    """An edit is on the disk before it is shown. A `census` that is outdated goes, and is taken again while watched.

    `measured` is the detection, or the marks, that it is of.
    """

    changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self.workspace = workspace
        self.failed = workspace.work.failed
        self.census: Census | None = None
        self.measured: Any = None
        self.uses_marks = False
        self.is_watched = False
        self._made_from: Any = None
        self._wanted_for: Any = None
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self._follow)
        for signal in (
            workspace.results.changed,
            workspace.annotator.changed,
            workspace.settings.changed,
            workspace.corrector.classes_changed,
        ):
            signal.connect(self.follow_soon)

    def follow_soon(self, *_: Any) -> None:
        if self.census or self._wanted_for is not None:
            self._soon.start()

    def measure(self) -> None:
        self._wanted_for = None
        with reporting(self.failed):
            work = self.work()
            made_from = self._sources()

            def take(progress: Progress) -> tuple[Any, Census]:
                measured = work(progress)
                return measured, measured.take_census(progress)

            def show(outcome: tuple[Any, Census]) -> None:
                self.measured, self.census = outcome
                self._made_from = made_from
                self.workspace.work.say("")
                self._follow(is_new=True)

            self.workspace.work.start("Measuring…", take, show)

    def work(self) -> Callable[[Progress], Any]:
        workspace = self.workspace
        volume = workspace.image_panel.volume(NUCLEI)
        self.uses_marks |= not workspace.corrector.has_result
        if not self.uses_marks:
            return workspace.whole_result()
        if not len(marks := workspace.annotator.open().table.snapshot().nuclei):
            raise RootsegError("There are no nuclei to measure. Press Find nuclei, or mark some in the Correct tab.")
        given = (
            workspace.settings.typed_diameter(),
            MeasureOptions(**workspace.settings.values(MeasureOptions)),
            workspace.corrector.scheme,
            workspace.corrector.analysis.corrections,
        )
        settings: dict[str, Any] = workspace.settings.values(LinkOptions) | {"edits": EventEdits.load(self._stack)}
        return lambda progress: LinkedMarks.of(marks, volume, *given, progress, **settings)

    def edit_events(self, change: Callable[[Timeline], Timeline]) -> None:
        with reporting(self.failed):
            if self.census:
                changed = change(replace(self.census.timeline, edits=EventEdits.load(self._stack)))
                changed.edits.save(self._stack)
                self.census = replace(self.census, timeline=changed)
                self.changed.emit()

    def edit_scheme(self, change: Callable[[Census], Scheme]) -> bool:
        """Return whether it could be changed."""
        with reporting(self.failed):
            if self.census:
                corrector = self.workspace.corrector
                corrector.set_scheme(change(self.census.under(corrector.scheme, self.census.corrections)))
                self.workspace.work.say("")
                self._follow()
                return True
        return False

    def highlight(self, rows: np.ndarray) -> None:
        assert self.census is not None
        marks = self.measured.marks[rows]
        radii = np.nan_to_num(marks["radius"], nan=self.census.timeline.diameter / 2)
        self.workspace.corrector.selection.set(marks["place"], radii)

    def select(self, rows: np.ndarray) -> None:
        """Also go to the first."""
        self.highlight(rows)
        if len(rows):
            self.workspace.go_to(self.workspace.corrector.selection.points[0].round())

    @property
    def selected(self) -> np.ndarray:
        rows = (
            self.census.timeline.rows_at(self.workspace.corrector.selection.points) if self.census else np.empty(0, int)
        )
        return rows[rows >= 0]

    @property
    def _stack(self) -> Any:
        return images.stack_of(self.workspace.image_panel.layer)

    def _sources(self) -> Any:
        """All that the image would have to be read again for."""
        workspace = self.workspace
        if (image := workspace.image_panel.layer) is None:
            return None
        result = workspace.results.result()
        editor = workspace.annotator.editor
        nuclei: Any = None
        if self.uses_marks:
            nuclei = editor and editor.table.snapshot().nuclei.tobytes()
        elif isinstance(result, NucleiDetection):
            nuclei = result.frames, result.threshold
        settings = [workspace.settings.values(options) for options in (LinkOptions, MeasureOptions)]
        return id(image), nuclei, self._stack.layout, settings

    def _follow(self, is_new: bool = False) -> None:
        self._soon.stop()
        workspace = self.workspace
        sources = self._sources()
        if self.census and sources != self._made_from:
            self._wanted_for = self._made_from[0]
            self.census = self.measured = self._made_from = None
            self.changed.emit()
        if self.census:
            with reporting(self.failed):
                current = workspace.corrector.scheme, workspace.corrector.analysis.corrections
                if is_new or current != (self.census.scheme, self.census.corrections):
                    self.census = self.census.under(*current)
                    self.changed.emit()
        elif not (sources and sources[0] == self._wanted_for and sources[1]):
            self._wanted_for = None
        elif self.is_watched and not workspace.work.worker.is_busy:
            self.measure()
