"""Which tree is shown for the chosen image: that of its result, or else a reference."""

from collections.abc import Callable, Sequence
from typing import Any

from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtWidgets import QMessageBox, QWidget

from napari_rootseg.analysis import Analysis
from napari_rootseg.errors import RootsegError
from napari_rootseg.gui import images
from napari_rootseg.gui.image_panel import ImagePanel
from napari_rootseg.gui.placement import PLACEMENT_PROPERTIES
from napari_rootseg.gui.results import Results
from napari_rootseg.gui.tree.editor import Placed, TreeEditor
from napari_rootseg.gui.tree.overlay import TreeOverlay
from napari_rootseg.gui.tree.rsml_layers import TRACING_KEY
from napari_rootseg.gui.views.linked import LinkedViews
from napari_rootseg.gui.widgets.fields import reporting
from napari_rootseg.gui.worker import Start
from napari_rootseg.io.corrections import Correction
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.volume import Volume, triple
from napari_rootseg.roots.corrections import EXCLUDE, corrected, points_of
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.roots.task import ROOTS
from napari_rootseg.roots.tracer.tracer import Box, trace_roots
from napari_rootseg.roots.tree.alignment import Fit, fit_to
from napari_rootseg.roots.tree.saving import TracingFile
from napari_rootseg.roots.tree.tracing import Tracing


class TreeController(QObject):
    """A `reference` was traced elsewhere, or from a mask of the user's. It changes no result until it is adopted.

    `unplaced` is a tracing as another program gave it. `fitted` sends how that was placed, and how well.
    """

    changed = Signal()
    fitted = Signal(object, float)
    said = Signal(str)
    failed = Signal(str)

    def __init__(
        self, image_panel: ImagePanel, views: LinkedViews, start: Start, results: Results, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self._image_panel = image_panel
        self._views = views
        self._start = start
        self._results = results
        self.overlay = TreeOverlay(views, self)
        self.options: Callable[[], dict[str, Any]] = dict
        self.reference: Tracing | None = None
        self.unplaced: Tracing | None = None
        self.own_file: TracingFile | None = None
        self._own_tracing: Tracing | None = None
        self._without_result: Analysis | None = None
        self._followed: Analysis | None = None
        self._is_refreshing = False
        self._looked_up: tuple[Any, Any] | None = None
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self.refresh)
        image_panel.changed.connect(self._soon.start)
        results.updated.connect(self.refresh)
        views.main.layers.events.inserted.connect(self._on_inserted)
        self.overlay.failed.connect(self.failed)
        self.overlay.corrected.connect(self.changed)
        self._soon.start()

    @property
    def editor(self) -> TreeEditor | None:
        return self.overlay.editor

    @property
    def tracing(self) -> Tracing | None:
        return self.editor.tracing if self.editor else self.unplaced

    @property
    def analysis(self) -> Analysis:
        """A tree of the user's own can be corrected before any roots have been found."""
        if (analysis := self._results.analysis) and analysis.task is ROOTS:
            return analysis
        if self._without_result is None:
            channel = self._image_panel.volume(ROOTS).channel
            self._without_result = Analysis(images.stack_of(self._image_panel.image), channel, ROOTS)
        return self._without_result

    @property
    def excluded(self) -> list[Box]:
        return [(triple(low), triple(high)) for low, high in self.editor.boxes] if self.editor else []

    def trace_result(self) -> None:
        """Trace the result, if a new threshold or pot has left it without a tree."""
        if isinstance(result := self._results.result(), RootSegmentation) and result.tracing is None:
            self._trace(result)

    def trace(self, mask: RootSegmentation | Volume) -> None:
        self.refresh()
        if isinstance(mask, Volume):
            settings = self.options()
            self._start(
                "Tracing…", lambda progress: trace_roots(mask, progress=progress, **settings), self._show_traced
            )
        elif self._may_replace():
            self._set_own(None)
            self.reference = None
            self._trace(self.analysis.result)

    def show_reference(self, tracing: Tracing) -> bool:
        """Lay `tracing` over the chosen image, and return whether it can be. Its traits are shown in any case."""
        self.refresh()
        if self._image_panel.layer is None or tracing.is_flat or tracing.unit != "mm":
            self.unplaced = tracing
            self.reference = None
            self._show(None)
            return False
        scan = self._image_panel.volume(ROOTS)

        def show_fitted(fitted: tuple[Fit, float]) -> None:
            self._set_reference(fitted[0].apply(tracing, scan), tracing)
            self.fitted.emit(*fitted)
            self.said.emit("Check how the tracing lies on the scan, and adjust its fit in the Correct tab.")

        if tracing.frame:
            self._set_reference(tracing)
        else:
            result = self.analysis.result
            found = result.tracing if result else None
            self._start("Fitting the tracing to the scan…", lambda _: fit_to(tracing, scan, found), show_fitted)
        return True

    def adopt_reference(self) -> bool:
        """Make it the scan's own tree, which stands in for the model's in every result. Returns whether it now is."""
        if self.reference is None or not self._may_replace(bool(self.analysis.corrections)):
            return False
        self.analysis.start_again()
        self._set_own(self.reference)
        self._set_reference(None)
        return True

    def refit(self, fit: Fit) -> None:
        if self.editor and self.unplaced:
            self._set_reference(fit.apply(self.unplaced, self.editor.placed.scan), self.unplaced)

    def step(self, step: Callable[[Analysis], None]) -> None:
        """Undo, or redo."""
        step(self.analysis)
        self._show_current()

    def close(self) -> None:
        self._soon.stop()
        self._show(None)

    def _correct(self, correction: Correction) -> None:
        """To correct a reference is to adopt it."""
        if self.reference is None or self.adopt_reference():
            self.analysis.correct(lambda earlier: (*earlier, correction))
            self._show_current()

    def _trace(self, result: RootSegmentation) -> None:
        analysis = self.analysis
        settings = self.options()

        def adopt(traced: RootSegmentation) -> None:
            analysis.adopt(traced)
            self._show_current()
            self.said.emit("Traced. The Correct tab has the traits.")

        self._start("Tracing…", lambda progress: result.traced(progress, **settings), adopt)

    def _may_replace(self, is_corrected: bool = False) -> bool:
        if self._own_tracing is None and not is_corrected:
            return True
        question = "Replace the tree that you made or corrected? Its file is kept, with 'earlier' in its name."
        return bool(QMessageBox.question(self.parent(), "Replace the tree", question) == QMessageBox.StandardButton.Yes)

    def _set_own(self, tracing: Tracing | None) -> None:
        assert self.own_file is not None
        self.own_file.set_aside()
        if tracing:
            self.own_file.save(tracing)
        self._own_tracing = tracing
        if result := self.analysis.result:
            self.analysis.adopt(result.with_own_tracing(tracing))

    def _set_reference(self, tracing: Tracing | None, unplaced: Tracing | None = None) -> None:
        self.reference = tracing
        self.unplaced = unplaced
        self._show_current()

    def _show_traced(self, tracing: Tracing) -> None:
        self._set_reference(tracing)
        self.said.emit("Traced. The Correct tab has the traits.")

    def _show_current(self) -> None:
        result = self._results.analysis and self._results.analysis.result
        if self.reference:
            self._show(self.reference)
        elif isinstance(result, RootSegmentation):
            # While the threshold is being dragged, the last tree stays.
            if result.tracing or self.overlay.editor is None:
                self._show(result.tracing, result.corrections)
        elif self._own_tracing:
            own = self.analysis.corrections
            self._show(corrected(self._own_tracing, own, self.analysis.volume_for(ROOTS)), own)
        else:
            self._show(None)

    def _show(self, tracing: Tracing | None, corrections: Sequence[Correction] = ()) -> None:
        editor = self.overlay.editor
        if tracing is None:
            editor = None
        elif editor is None:
            editor = TreeEditor(self._placed(), tracing, self._correct)
        elif editor.tracing is not tracing:
            editor.tracing = tracing
            editor.picked = None
        if editor:
            editor.boxes = [points_of(each, editor.placed.scan) for each in corrections if each.kind == EXCLUDE]
        if editor is not self.overlay.editor:
            self.overlay.show(editor)
        self.changed.emit()

    def _placed(self) -> Placed:
        scan = self._image_panel.volume(ROOTS)
        image = self._image_panel.image
        stack = images.stack_of(image)
        self._looked_up = stack.data, stack.layout
        for name in PLACEMENT_PROPERTIES:
            getattr(image.events, name).connect(self.overlay.refresh)
        return Placed(image, scan)

    def refresh(self) -> None:
        """Showing a tree completes its image's geometry, which asks for a refresh in turn."""
        if not self._is_refreshing:
            self._is_refreshing = True
            try:
                self._follow_image()
            finally:
                self._is_refreshing = False

    def _follow_image(self) -> None:
        stack = None if self._image_panel.layer is None else images.stack_of(self._image_panel.layer)
        known = self._looked_up
        is_same = bool(stack and known and known[0] is stack.data and known[1] == stack.layout)
        with reporting(self.failed):
            if not is_same and (stack or known):
                self._open(stack)
            if (analysis := self._results.analysis) is not self._followed:
                self._follow(analysis)
            if stack:
                self._show_current()
        self._soon.stop()

    def _open(self, stack: Stack | None) -> None:
        self._looked_up = (stack.data, stack.layout) if stack else None
        self.reference = self.unplaced = self._without_result = self._own_tracing = self.own_file = None
        self._show(None)
        if stack and stack.layout.is_complete and stack.layout.spacing:
            self.own_file = TracingFile(stack)
            self._own_tracing = self.own_file.load()

    def _follow(self, analysis: Analysis | None) -> None:
        """A new result takes the place of a reference, and a reopened one gets the scan's own tree."""
        self._followed = analysis
        if analysis and isinstance(result := analysis.result, RootSegmentation):
            self.reference = self.unplaced = None
            self._show(None)  # It is drawn anew, above the new layers.
            if self._own_tracing and result.own_tracing is None:
                analysis.adopt(result.with_own_tracing(self._own_tracing))

    def _on_inserted(self, event: Any) -> None:
        layer = event.value
        layers = self._views.main.layers

        def take_over() -> None:
            try:
                if self.show_reference(layer.metadata[TRACING_KEY]) and layer in layers:
                    layers.remove(layer)
            except RootsegError as error:
                self.failed.emit(str(error))

        if TRACING_KEY in layer.metadata:
            QTimer.singleShot(0, take_over)
