"""The analysis of each image, and the layers that show its result."""

from collections import deque
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels
from qtpy.QtCore import QObject, QTimer, Signal

from napari_rootseg.analysis import Analysis
from napari_rootseg.engine.result import Result
from napari_rootseg.gui import images
from napari_rootseg.gui.image_panel import ImagePanel
from napari_rootseg.gui.mode import EditingMode
from napari_rootseg.gui.overlays import Overlay, image_under
from napari_rootseg.gui.placement import allow_editing, forbid_editing
from napari_rootseg.gui.presenters import presenter_of
from napari_rootseg.gui.widgets.fields import reporting
from napari_rootseg.gui.work import Work
from napari_rootseg.io.companions import write_companion
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.options import CheckedOptions
from napari_rootseg.task import RunContext, Task

_REDRAW_MILLISECONDS = 60
_SETTLE_MILLISECONDS = 700

_left: WeakKeyDictionary[Image, Result] = WeakKeyDictionary()


class _Found(NamedTuple):
    analysis: Analysis
    overlay: Overlay


class Results(QObject):
    """`analysis` is that of the chosen image, once it has a result.

    `changed` is sent for another image or another result. `updated` follows it where layers may be added, and
    `settled` a moment after the user has left the threshold at a new value, or edited the pot.
    """

    changed = Signal()
    updated = Signal()
    settled = Signal()

    def __init__(self, image_panel: ImagePanel, viewer: ViewerModel, work: Work, mode: EditingMode) -> None:
        super().__init__(work)
        self._image_panel = image_panel
        self._viewer = viewer
        self._work = work
        self._mode = mode
        self._found: dict[Image, _Found] = {}
        self._shown: _Found | None = None
        self._wanted_threshold: float | None = None
        self.is_dragging = False
        self._previews: deque[Result] = deque(maxlen=1)
        self._preview: Overlay | None = None
        self._contoured: Overlay | None = None
        QTimer(self, singleShot=True, interval=0, timeout=self._take_over).start()
        # Dragging sends more values than a large mask can be redrawn for.
        self._redraw = QTimer(self, singleShot=True, interval=_REDRAW_MILLISECONDS, timeout=self._apply_edits)
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MILLISECONDS, timeout=self._on_settled)
        image_panel.changed.connect(self._follow_image)
        viewer.layers.events.removed.connect(self._on_layer_removed)
        work.worker.progressed.connect(self._show_preview)
        work.worker.busy_changed.connect(self._end_preview)

    @property
    def analysis(self) -> Analysis | None:
        return self._shown.analysis if self._shown else None

    @property
    def analyses(self) -> list[Analysis]:
        """Of all open images."""
        return [found.analysis for found in self._found.values()]

    def result(self) -> Any:
        """The result at the threshold that was last asked for."""
        self._apply_edits()
        return self.analysis.result if self.analysis else None

    def find(self, task: Task[Any], settings: CheckedOptions) -> None:
        volume = self._image_panel.volume(task)
        image = self._image_panel.image
        prepared = Analysis(images.stack_of(image), volume.channel).prepare(task, settings)
        now = round(image.world_to_data(self._viewer.dims.point)[0]) if volume.has_time else 0
        context = RunContext(first_time_point=min(max(now, 0), volume.frame_count - 1), preview=self._previews.append)

        def show(result: Result) -> None:
            if self.show(image, result):
                where = "CPU" if result.run.device == "cpu" else "GPU"
                self._work.say(f"Done in {result.run.seconds:.1f} s on the {where}. Look at the result, then save it.")

        self._work.start(f"Finding {task.name}…", lambda progress: prepared.run(progress, context), show)

    def show(self, image: Image, result: Result) -> bool:
        """Return whether the result still fits its image."""
        analysis = Analysis(images.stack_of(image), result.source.channel)
        analysis.adopt(result)
        self._forget(image)
        self._found[image] = _Found(analysis, Overlay(self._viewer, image, analysis.result))
        self._follow_image()
        outline = presenter_of(result).outline
        if self._shown and self._shown.analysis is analysis and outline and outline.is_shown_at_once(result):
            self._show_outline()
        self.updated.emit()
        return image in self._found

    def ask_for_threshold(self, threshold: float) -> None:
        self._wanted_threshold = threshold
        self._redraw_soon()

    def edit_outline(self) -> None:
        assert self._shown is not None
        outline = self._shown.overlay.presenter.outline
        assert outline is not None
        layer = self._show_outline()

        def end() -> None:
            layer.mode = "pan_zoom"
            forbid_editing(layer)

        self._mode.enter(layer, outline.advice, end)
        allow_editing(layer)
        layer.visible = True
        layer.mode = "paint"
        self._shown.overlay.select(layer)

    def close(self) -> None:
        """Save an edit of the outline that is still waiting, and leave the results for the next dock."""
        self._switch_to(None)
        _left.update({image: found.analysis.result for image, found in self._found.items()})

    def show_contours(self, shown: bool) -> None:
        if shown and self._shown:
            self._contoured = self._shown.overlay
        if self._contoured:
            self._contoured.show_contours(shown)
        if not shown:
            self._contoured = None

    def show_labels(self, shown: bool) -> None:
        if self._shown and (labels := self._shown.overlay.labels):
            labels.visible = shown

    def _take_over(self) -> None:
        for image in [layer for layer in self._viewer.layers if layer in _left]:
            with reporting(self._work.failed):
                self.show(image, _left.pop(image))

    def _show_outline(self) -> Labels:
        assert self._shown is not None
        layer = self._shown.overlay.show_outline()
        # Undoing a stroke sends no event but this one.
        for event in (layer.events.paint, layer.events.set_data):
            event.connect(self._redraw_soon)
        return layer

    def _follow_image(self) -> None:
        image = self._image_panel.layer
        found = self._found.get(image)
        if found and not images.shows(image, found.analysis.result.source):
            self._forget(image)
            found = None
            self._work.say("The image or its voxel size changed, so its result was removed. Run again.")
        self._switch_to(found)
        if found:
            result = found.analysis.result
            if (layout := images.stack_of(image).layout).interval != result.source.interval:
                source = replace(result.source, interval=layout.interval, time_stamps=layout.time_stamps)
                found.analysis.adopt(replace(result, source=source))
        self.changed.emit()

    def _switch_to(self, found: _Found | None) -> None:
        self._apply_edits()
        if found is self._shown:
            return
        if self._shown:
            self._shown.analysis.changed.disconnect(self._show_result)
            if self._shown.overlay.outline is not None:
                self._mode.leave(self._shown.overlay.outline)
        self._shown = found
        if found:
            found.analysis.changed.connect(self._show_result)
            if found.overlay.result is not found.analysis.result:  # A review changes the results of other images too.
                found.overlay.show(found.analysis.result)

    def _forget(self, image: Image) -> None:
        if found := self._found.pop(image, None):
            found.overlay.remove()
        else:  # A dock that was closed has left its result.
            for layer in [layer for layer in self._viewer.layers if image_under(layer) is image]:
                self._viewer.layers.remove(layer)

    def _redraw_soon(self, _event: Any = None) -> None:
        if not self._redraw.isActive():
            self._redraw.start()

    def _on_settled(self) -> None:
        if self.is_dragging or self._work.worker.is_busy:
            self._settle.start()
        else:
            self.settled.emit()

    def _apply_edits(self) -> None:
        threshold = self._wanted_threshold
        self._wanted_threshold = None
        if self._shown is None:
            return
        analysis, overlay = self._shown
        with reporting(self._work.failed):
            if threshold not in (None, analysis.result.threshold):
                analysis.adopt(analysis.result.at_threshold(threshold))
                self._settle.start()
            if (outline := overlay.edited_outline()) is not None:
                self._apply_outline(analysis, outline)

    def _apply_outline(self, analysis: Analysis, mask: np.ndarray) -> None:
        outline = presenter_of(analysis.result).outline
        assert outline is not None
        analysis.adopt(outline.apply(analysis.result, mask))
        self._settle.start()
        edited = outline.of(analysis.result)
        write_companion(analysis.stack, outline.suffix, lambda path: write_tiff(path, edited, 1))

    def _show_result(self) -> None:
        assert self._shown is not None
        self._shown.overlay.show(self._shown.analysis.result)
        self.changed.emit()
        self.updated.emit()

    def _show_preview(self, _done: float) -> None:
        if self._previews and (image := self._work.image) is not None:
            if self._preview:
                self._preview.show(self._previews.pop())
            else:
                self._preview = Overlay(self._viewer, image, self._previews.pop())

    def _end_preview(self, _busy: bool) -> None:
        """A part of a result must never pass for the whole."""
        self._previews.clear()
        if self._preview:
            self._preview.remove()
            self._preview = None

    def _on_layer_removed(self, event: Any) -> None:
        self._found.pop(event.value, None)
        if self._shown and event.value is self._shown.overlay.outline:
            self._mode.leave(event.value)
