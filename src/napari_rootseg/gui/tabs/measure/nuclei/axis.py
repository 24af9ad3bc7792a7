"""The root's axis in every view, and the clicks and drags that set it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from napari.utils.colormaps.standardize_color import transform_color
from qtpy.QtCore import QObject, QTimer

from napari_rootseg.gui.tabs.measure.nuclei.measuring import Measuring
from napari_rootseg.gui.views import gestures
from napari_rootseg.gui.views.segments import Segments
from napari_rootseg.gui.views.spheres import axes_of, point_of, world_of
from napari_rootseg.nuclei.events.axis import Axis
from napari_rootseg.nuclei.events.edits import EventEdits
from napari_rootseg.nuclei.measure.census import Census
from napari_rootseg.polylines import arc_lengths, points_at, unit

_SEGMENTS = 30
_HANDLES = 4
_GRAB_PIXELS = 15
_LINE, _CENTRE, _ZONE = transform_color(["#56b4e9", "#cc79a7", "#f0e442"])


class AxisOverlay(QObject):
    """It shows in every slice. Points are (t, z, y, x) in voxels."""

    def __init__(self, measuring: Measuring, parent: QObject) -> None:
        super().__init__(parent)
        self._measuring = measuring
        self._workspace = measuring.workspace
        self._views = measuring.workspace.views
        self._drawings: list[Segments] = []
        self._drawn: Any = None
        self._listening: list[Any] = []
        self._on_click: Callable[[np.ndarray], None] | None = None
        self._dragged: np.ndarray | None = None
        self._is_bending = False
        self._views.changed.connect(self._draw)
        measuring.changed.connect(self._views.redraw_soon)

    def set_points(self, points: Any) -> None:
        self._edit(lambda edits: edits.with_axis(np.reshape(points, (-1, 4)).tolist()))

    def click_axis(self) -> None:
        clicks: list[np.ndarray] = []

        def take(point: np.ndarray) -> None:
            clicks.append(point)
            if len(clicks) == 2:
                self.set_points(clicks)
                self.bend()

        self._enter("Go to the slice through the root's middle. Click its tip, then a place up the root.", take)

    def click_centre(self) -> None:
        def take(point: np.ndarray) -> None:
            self._edit(lambda edits: edits.with_quiescent_centre(point.tolist()))
            self._workspace.mode.leave(self)

        self._enter("Click the quiescent centre.", take)

    def bend(self) -> None:
        self._enter("Drag the crosses, in any view, to move the tip or to bend the axis.", None)
        self._is_bending = True

    def remove(self) -> None:
        while self._drawings:
            self._drawings.pop().remove()

    def handles(self, t: int) -> np.ndarray:
        census = self._measuring.census
        assert census is not None
        timeline = census.timeline
        assert timeline.axes is not None
        if len(timeline.edits.axis) >= _HANDLES and timeline.edits.axis[0][0] == t:
            return np.array(timeline.edits.axis)
        line = timeline.axes[t].points
        coords = points_at(line, np.linspace(0, arc_lengths(line)[-1], _HANDLES))
        return np.insert(coords / census.volume.spacing, 0, t, axis=1)

    def _edit(self, change: Callable[[EventEdits], EventEdits]) -> None:
        self._measuring.edit_events(lambda timeline: replace(timeline, edits=change(timeline.edits)))

    def _enter(self, advice: str, on_click: Callable[[np.ndarray], None] | None) -> None:
        self._workspace.mode.leave()
        self._workspace.mode.enter(self, advice, self._leave)
        self._on_click = on_click
        self._listening = self._views.viewers
        for viewer in self._listening:
            viewer.mouse_drag_callbacks.append(self._on_press)
        self._views.redraw_soon()

    def _leave(self) -> None:
        while self._listening:
            self._listening.pop().mouse_drag_callbacks.remove(self._on_press)
        self._is_bending = False
        self._views.redraw_soon()

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        census = self._measuring.census
        if not (census and event.button == gestures.LEFT and gestures.is_free(viewer, event) and axes_of(viewer)):
            return
        image = self._workspace.image_panel.image
        start = point_of(image, event.position, viewer)
        if on_click := self._on_click:
            if not (yield from gestures.follow(viewer, event)):
                # napari is still going through its callbacks, which this would change.
                QTimer.singleShot(0, lambda: on_click(start))
        elif census.timeline.axes:
            shown = axes_of(viewer)[1:]
            handles = self.handles(int(start[0]))
            gaps = np.linalg.norm(((handles - start) * np.r_[0, census.volume.spacing])[:, shown], axis=1)

            def move() -> None:
                handles[gaps.argmin(), shown] = point_of(image, event.position, viewer)[shown]
                self._dragged = handles.copy()
                self._views.redraw_soon()

            if gaps.min() * viewer.scene.camera.zoom < _GRAB_PIXELS and (
                yield from gestures.follow(viewer, event, move)
            ):
                self._dragged = None
                self.set_points(handles)

    def _draw(self) -> None:
        census = self._measuring.census
        image = self._workspace.image_panel.layer
        viewers = self._views.viewers
        if not (census and census.timeline.axes and image) or len(self._drawings) != len(viewers):
            self.remove()
        if not (census and census.timeline.axes and image):
            return
        if not self._drawings:
            self._drawings = [Segments("root's axis", image, viewer) for viewer in viewers]
            self._drawn = None
        t = int(np.clip(point_of(image, self._views.point)[0], 0, census.volume.frame_count - 1))
        if self._drawn != (state := (census, t, self._is_bending, id(self._dragged), image.extent.world.tolist())):
            self._drawn = state
            ends, colours = self._lines(census, t)
            world = [world_of(image, np.r_[t, end])[-3:] for end in ends.reshape(-1, 3) / census.volume.spacing]
            for drawing in self._drawings:
                drawing.set_segments(np.reshape(world, (-1, 2, 3)), colours, np.inf)
        for drawing in self._drawings:
            drawing.update()

    def _lines(self, census: Census, t: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the axis, its handles, and a tick at the quiescent centre and at the start of each zone."""
        timeline = census.timeline
        assert timeline.axes is not None
        handles = (self.handles(t) if self._dragged is None else self._dragged)[:, 1:] * census.volume.spacing
        line = (timeline.axes[t] if self._dragged is None else Axis.through(handles)).points
        points = points_at(line, np.linspace(0, arc_lengths(line)[-1], _SEGMENTS + 1))
        lines = [(np.stack([points[:-1], points[1:]], 1), _LINE)]
        for centre in handles if self._is_bending else handles[:1]:
            lines.append((centre + timeline.diameter / 2 * np.stack([-np.eye(3), np.eye(3)], 1), _LINE))
        starts = [(timeline.quiescent_centres[t], _CENTRE)]
        starts += [(census.origins[t] + start, _ZONE) for start in census.scheme.zones.values()]
        for distance, colour in starts:
            if 0 < distance < arc_lengths(line)[-1]:
                before, here = points_at(line, np.array([0.99, 1]) * distance)
                across = 3 * timeline.diameter * unit(np.cross(here - before, (1, 0, 0)))
                lines.append((np.array([[here - across, here + across]]), colour))
        return np.vstack([ends for ends, _ in lines]), np.vstack([[colour] * len(ends) for ends, colour in lines])
