"""Which tracing is open for the chosen image: a saved one, one that was just traced, or one from another program."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtWidgets import QMessageBox, QWidget

from napari_rootseg.errors import RootsegError
from napari_rootseg.gui import images
from napari_rootseg.gui.fields import reporting
from napari_rootseg.gui.image_panel import ImagePanel
from napari_rootseg.gui.tree.overlay import TreeOverlay
from napari_rootseg.gui.tree.rsml_layers import TRACING_KEY
from napari_rootseg.gui.tree.sitting import Placed, TreeSitting
from napari_rootseg.gui.views.linked import LinkedViews
from napari_rootseg.gui.worker import Start
from napari_rootseg.io.volume import Volume
from napari_rootseg.progress import Progress
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.roots.task import ROOTS
from napari_rootseg.roots.tracer.tracer import Box, trace_roots
from napari_rootseg.roots.tree.alignment import Fit, fit_to
from napari_rootseg.roots.tree.saving import TracingFile
from napari_rootseg.roots.tree.tracing import Tracing


class TreeKeeper(QObject):
    """`unplaced` is a tracing as another program gave it. `fitted` sends how that was placed, and how well.

    `traced` sends a result that has been traced, whose mask agrees with its new tree.
    """

    changed = Signal()
    fitted = Signal(object, float)
    traced = Signal(object)
    said = Signal(str)
    failed = Signal(str)

    def __init__(self, image_panel: ImagePanel, views: LinkedViews, start: Start, parent: QWidget) -> None:
        super().__init__(parent)
        self._image_panel = image_panel
        self._views = views
        self._start = start
        self.overlay = TreeOverlay(views, self)
        self.options: Callable[[], dict[str, Any]] = dict
        self.excluded: list[Box] = []
        self.unplaced: Tracing | None = None
        self._traced: RootSegmentation | None = None
        self._looked_up: tuple[Any, Any] | None = None
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self._follow_panel)
        image_panel.changed.connect(self._soon.start)
        views.main.layers.events.inserted.connect(self._on_inserted)
        self.overlay.failed.connect(self.failed)
        self.overlay.corrected.connect(self.changed)
        self._soon.start()

    @property
    def sitting(self) -> TreeSitting | None:
        return self.overlay.sitting

    @property
    def tracing(self) -> Tracing | None:
        return self.sitting.tracing if self.sitting else self.unplaced

    def follow(self, result: RootSegmentation) -> None:
        """Trace a new mask, unless that would replace the user's own work."""
        self._follow_panel()
        if self._is_users():
            self.said.emit("The tree is left as you corrected it. Press Trace in the Tree tab to replace it.")
        else:
            self.trace(result)

    def resume(self, result: RootSegmentation) -> None:
        """Show the tree of a saved result, unless the scan has corrections of its own."""
        self._follow_panel()
        if not (self.sitting and self.sitting.is_corrected):
            self._show(result.tracing)

    def with_tree(self, result: RootSegmentation) -> Callable[[Progress], RootSegmentation]:
        """Return the work that gives `result` the tree that is shown, or a new one if that is out of date."""
        if self.sitting and self.sitting.tracing is result.tracing:
            return lambda _: result
        if self.sitting and self._is_users():
            kept = replace(result, tracing=self.sitting.tracing, trace_settings={"corrected": True})
            return lambda _: kept
        traced = self._traced
        settings = self._settings()
        if traced and traced.findings == result.findings and traced.threshold == result.threshold:
            return lambda _: traced
        return lambda progress: result.traced(progress, **settings)

    def trace(self, mask: RootSegmentation | Volume) -> None:
        self._follow_panel()
        if not self._may_replace():
            return
        settings = self._settings()
        if isinstance(mask, Volume):
            self._start(
                "Tracing…", lambda progress: trace_roots(mask, progress=progress, **settings), self._show_traced
            )
        else:
            self._start("Tracing…", lambda progress: mask.traced(progress, **settings), self._show_traced)

    def adopt(self, tracing: Tracing) -> bool:
        """Lay `tracing` over the chosen image, and return whether it can be. Its traits are shown in any case."""
        self._follow_panel()
        if not self._may_replace():
            return False
        if self._image_panel.layer is None or tracing.is_flat or tracing.unit != "mm":
            self._show(None, tracing)
            return False
        scan = self._image_panel.volume(ROOTS)

        def show_fitted(fitted: tuple[Fit, float]) -> None:
            self._show(fitted[0].apply(tracing, scan), tracing)
            self.fitted.emit(*fitted)
            self.said.emit("Check how the tracing lies on the scan, and adjust its fit in the Tree tab.")

        if tracing.frame:
            self._show(tracing)
        else:
            self._start("Fitting the tracing to the scan…", lambda _: fit_to(tracing, scan), show_fitted)
        return True

    def refit(self, fit: Fit) -> None:
        if self.sitting and self.unplaced and not self.sitting.is_corrected:
            self.sitting.tracing = fit.apply(self.unplaced, self.sitting.placed.scan)
            self.changed.emit()

    def close(self) -> None:
        self._show(None)

    def _is_users(self) -> bool:
        return self.sitting is not None and (self.sitting.is_corrected or self._traced is None)

    def _settings(self) -> dict[str, Any]:
        return self.options() | {"exclude": list(self.excluded)}

    def _may_replace(self) -> bool:
        if not (self.sitting and self.sitting.is_corrected):
            return True
        question = "Replace the tree that you corrected? Its file is kept, with 'earlier' in its name."
        return bool(QMessageBox.question(self.parent(), "Replace the tree", question) == QMessageBox.StandardButton.Yes)

    def _show_traced(self, traced: RootSegmentation | Tracing) -> None:
        self._show(traced if isinstance(traced, Tracing) else traced.tracing)
        self._traced = None if isinstance(traced, Tracing) else traced
        if self._traced:
            self.traced.emit(self._traced)
        self.said.emit("Traced. The Tree tab has the traits.")

    def _show(self, tracing: Tracing | None, unplaced: Tracing | None = None, file: TracingFile | None = None) -> None:
        sitting = None
        if tracing is not None:
            scan = self._image_panel.volume(ROOTS)
            image = self._image_panel.layer
            assert image is not None
            stack = images.stack_of(image)
            self._looked_up = stack.data, stack.layout
            if self.sitting:
                self.sitting.file.set_aside()
            sitting = TreeSitting(Placed(image, scan), tracing, file or TracingFile(stack))
            for event in (image.events.translate, image.events.rotate, image.events.affine):
                event.connect(self.overlay.refresh)
        self.unplaced = unplaced
        self._traced = None
        self.overlay.show(sitting)
        self.changed.emit()

    def _follow_panel(self) -> None:
        self._soon.stop()
        stack = None if self._image_panel.layer is None else images.stack_of(self._image_panel.layer)
        if stack and self._looked_up and self._looked_up[0] is stack.data and self._looked_up[1] == stack.layout:
            return
        self._looked_up = (stack.data, stack.layout) if stack else None
        self.excluded = []
        if self.sitting:
            self._show(None)
        if (
            stack
            and stack.layout.is_complete
            and stack.layout.spacing
            and (saved := (file := TracingFile(stack)).load())
        ):
            with reporting(self.failed):
                self._show(saved, file=file)

    def _on_inserted(self, event: Any) -> None:
        layer = event.value
        layers = self._views.main.layers

        def take_over() -> None:
            try:
                if self.adopt(layer.metadata[TRACING_KEY]) and layer in layers:
                    layers.remove(layer)
            except RootsegError as error:
                self.failed.emit(str(error))

        if TRACING_KEY in layer.metadata:
            QTimer.singleShot(0, take_over)
