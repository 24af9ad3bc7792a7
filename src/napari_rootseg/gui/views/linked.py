"""The main view and the two side views, with one crosshair and one zoom."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import napari
import numpy as np
from napari.components import ViewerModel
from qtpy.QtCore import QObject, Qt, QTimer, Signal

from napari_rootseg.gui.views import gestures
from napari_rootseg.gui.views.contexts import ContextGuard
from napari_rootseg.gui.views.mirror import Mirror
from napari_rootseg.gui.views.panes import ORDERS, Panes
from napari_rootseg.gui.views.slice_layer import SliceLayer, Vectors

_GAP_PIXELS = 14  # The crosshair leaves free what it points at.
_SEEN_FRACTION = 0.45  # Of a pane's size, from its middle. Beyond that, the pane follows the crosshair.


class LinkedViews(QObject):
    """`point` is the crosshair, in the world. `changed` is sent once for all that happened since the last one."""

    changed = Signal()
    side_views_toggled = Signal(bool)

    def __init__(self, main: napari.Viewer, parent: QObject) -> None:
        super().__init__(parent)
        self.main = main
        ContextGuard(main, self)
        self.point = np.array(main.dims.point)
        self.panes: Panes | None = None
        self.left_click_moves = True
        self._mirrors: list[Mirror] = []
        self._crosshairs: dict[int, Vectors] = {}
        self._is_syncing = False
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self.redraw)
        self._restart = QTimer(self, singleShot=True, interval=0, timeout=self._start_over)
        main.dims.events.point.connect(self._on_dims)
        main.dims.events.range.connect(self._on_range)
        for event in (main.dims.events.order, main.dims.events.ndisplay):
            event.connect(self.redraw_soon)
        main.scene.camera.events.zoom.connect(self._on_zoom)

    @property
    def side_viewers(self) -> list[ViewerModel]:
        return list(self.panes.viewers.values()) if self.panes and self._mirrors else []

    @property
    def viewers(self) -> list[ViewerModel]:
        return [self.main, *self.side_viewers]

    def show_side_views(self, shown: bool) -> None:
        if self.panes is None and shown:
            self.panes = Panes()
            self.panes.shown.connect(self._link)
            for viewer in self.panes.viewers.values():
                viewer.dims.events.point.connect(self._on_dims)
                viewer.scene.camera.events.zoom.connect(self._on_zoom)
        if self.panes is None:
            return
        if self.panes.parentWidget():
            self.panes.parentWidget().setVisible(shown)
        elif shown:
            frame = self.main.window.add_dock_widget(
                self.panes, name="Side views", area="bottom", add_vertical_stretch=False
            )
            # The panes lie under the main view only, so that the docks beside it keep their height.
            frame.parentWidget().setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
            frame.parentWidget().setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)

    def close(self) -> None:
        if self.panes:
            self._link(False)
            panes = self.panes
            self.panes = None
            if panes.parentWidget():
                self.main.window.remove_dock_widget(panes)
            panes.dispose()

    def move_to(self, point: np.ndarray) -> None:
        """`point` may leave out leading axes."""
        ranges = np.array(self.main.dims.range)
        self.point = np.clip(np.r_[self.point[: len(self.point) - len(point)], point], ranges[:, 0], ranges[:, 1])
        with self._syncing():
            self._set_slices(self.main)
        self.redraw_soon()

    def bring_into_view(self, viewer: ViewerModel) -> None:
        if viewer.dims.ndisplay == 2 and viewer.dims.ndim == len(self.point):
            camera = viewer.scene.camera
            wanted = self.point[list(viewer.dims.displayed)]
            centre = np.array(camera.center[-2:])
            is_far = np.abs(wanted - centre) * camera.zoom > _SEEN_FRACTION * np.array(viewer.canvas.size)
            if is_far.any():
                camera.center = (0, *np.where(is_far, wanted, centre))

    def redraw_soon(self, _event: Any = None) -> None:
        """Dragging a slider sends more events than three views can be drawn for."""
        self._soon.start()

    def redraw(self) -> None:
        self._soon.stop()
        with self._syncing():
            for viewer, order in zip(self.side_viewers, ORDERS.values(), strict=False):
                if (ndim := viewer.dims.ndim) >= 3 and ndim == len(self.point):
                    if viewer.dims.order != (wanted := (*range(ndim - 3), *(ndim + axis for axis in order))):
                        viewer.dims.order = wanted
                        viewer.reset_view()
                    self._set_slices(viewer)
                    viewer.scene.camera.zoom = self.main.scene.camera.zoom
            for viewer in self.viewers if self._mirrors else ():
                self._draw_crosshair(viewer)
        self.changed.emit()

    def _link(self, shown: bool) -> None:
        if self.panes is None or shown == bool(self._mirrors):
            return
        with self._syncing():
            if shown:
                self._mirrors = [Mirror(self.main, viewer) for viewer in self.panes.viewers.values()]
                for viewer in self.viewers:
                    viewer.mouse_drag_callbacks.append(self._on_press)
            else:
                self._remove_crosshairs()
                for viewer in self.viewers:
                    viewer.mouse_drag_callbacks.remove(self._on_press)
                while self._mirrors:
                    self._mirrors.pop().close()
        self.side_views_toggled.emit(shown)
        self.redraw_soon()

    def _set_slices(self, viewer: ViewerModel) -> None:
        """Only a view whose slice has changed is touched, because napari then reads and draws all its layers."""
        dims = viewer.dims
        point = np.array(viewer.dims.point)
        for axis in dims.not_displayed:
            start, _, step = dims.range[axis]
            point[axis] = start + step * round((self.point[axis] - start) / step)
        if not np.allclose(point, dims.point, 0, 1e-9):
            dims.point = tuple(point)

    def _on_dims(self, event: Any) -> None:
        if self._is_syncing:
            return
        if len(self.point) != self.main.dims.ndim:
            self.point = np.array(self.main.dims.point)
        if event.source.ndim == len(self.point):
            stepped = list(event.source.not_displayed)
            self.point[stepped] = np.array(event.source.point)[stepped]
            self.move_to(self.point)
            for viewer in self.side_viewers:
                self.bring_into_view(viewer)

    def _on_range(self, _event: Any) -> None:
        """Another image or voxel size: start from the middle."""
        if not self._is_syncing:
            dims = self.main.dims
            self.point = np.array(dims.point)
            self.point[list(dims.displayed)] = np.array(dims.range)[list(dims.displayed), :2].mean(1)
            self._restart.start()

    def _start_over(self) -> None:
        with self._syncing():
            self._remove_crosshairs()
            for viewer in self.side_viewers:
                viewer.reset_view()
        self.redraw()

    def _on_zoom(self, event: Any) -> None:
        # napari fits a pane's camera to its first layer, which must not move the main view.
        source = next((viewer for viewer in self.viewers if viewer.scene.camera is event.source), None)
        if self._is_syncing or source is None:
            return
        if source is self.main or (self.panes and self.panes.widgets[source.title].underMouse()):
            with self._syncing():
                for viewer in self.viewers:
                    if viewer is not source:
                        viewer.scene.camera.zoom = event.source.zoom
                        self.bring_into_view(viewer)
        self.redraw_soon()

    def _on_press(self, viewer: ViewerModel, event: Any) -> Iterator[None]:
        def move() -> None:
            self.move_to(np.array(event.position))
            for other in self.viewers:
                if other is not viewer:
                    self.bring_into_view(other)

        if not gestures.is_free(viewer, event):
            return
        if event.button == gestures.RIGHT:
            move()
            yield from gestures.follow(viewer, event, move)
        elif self.left_click_moves and not (yield from gestures.follow(viewer, event)):
            move()

    def _draw_crosshair(self, viewer: ViewerModel) -> None:
        dims = viewer.dims
        layers = [layer for layer in viewer.layers if not isinstance(layer, SliceLayer)]
        if not layers or not 3 <= dims.ndim == len(self.point):
            return
        if id(viewer) not in self._crosshairs:
            self._crosshairs[id(viewer)] = Vectors("crosshair", max(layers, key=lambda layer: layer.ndim), "#c8d0d8")
            self._crosshairs[id(viewer)].add_to(viewer)
        centre = np.array(dims.point)
        zoom = viewer.scene.camera.zoom
        lines = []
        centre[list(dims.displayed)] = self.point[list(dims.displayed)]
        for axis in dims.displayed:
            low, high, _ = dims.range[axis]
            for edge, gap in ((low, -_GAP_PIXELS / zoom), (high, _GAP_PIXELS / zoom)):
                if low < centre[axis] + gap < high:
                    lines.append(ends := np.array([centre, centre]))
                    ends[:, axis] = centre[axis] + gap, edge
        self._crosshairs[id(viewer)].draw_lines(np.reshape(lines, (-1, 2, dims.ndim)), zoom)

    def _remove_crosshairs(self) -> None:
        for viewer in self.viewers:
            if crosshair := self._crosshairs.pop(id(viewer), None):
                crosshair.remove_from(viewer)

    @contextmanager
    def _syncing(self) -> Iterator[None]:
        was = self._is_syncing
        self._is_syncing = True
        try:
            yield
        finally:
            self._is_syncing = was
