"""The open tracing in every view, and the clicks that correct it."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from napari.components import ViewerModel
from qtpy.QtCore import QObject, Signal

from napari_rootseg.gui.tree.colours import Colouring, colours_of
from napari_rootseg.gui.tree.editor import Tool, TreeEditor
from napari_rootseg.gui.views import gestures
from napari_rootseg.gui.views.linked import LinkedViews
from napari_rootseg.gui.views.segments import Segments
from napari_rootseg.gui.widgets.fields import reporting

_BOX_COLOUR = (1, 0.2, 0.2, 1)


class TreeOverlay(QObject):
    corrected = Signal()
    failed = Signal(str)

    def __init__(self, views: LinkedViews, parent: QObject) -> None:
        super().__init__(parent)
        self._views = views
        self.editor: TreeEditor | None = None
        self.drawings: list[Segments] = []
        self.tool = Tool.LOOK
        self.colouring = Colouring.ORDER
        self.shows_all = False
        self.legend: dict[str, str] = {}
        views.changed.connect(self._draw)
        views.side_views_toggled.connect(self.rebuild)

    def show(self, editor: TreeEditor | None) -> None:
        self.editor = editor
        self.rebuild()

    def rebuild(self, *_: Any) -> None:
        for drawing in self.drawings:
            drawing.viewer.mouse_drag_callbacks.remove(self._on_press)
            drawing.remove()
        editor = self.editor
        self.drawings = (
            [Segments("root tree", editor.placed.image, viewer) for viewer in self._views.viewers] if editor else []
        )
        for drawing in self.drawings:
            drawing.viewer.mouse_drag_callbacks.append(self._on_press)
        self.refresh()

    def refresh(self, *_: Any) -> None:
        if not (editor := self.editor):
            return
        tracing = editor.tracing
        placed = editor.placed
        colours, self.legend = colours_of(tracing, self.colouring)
        if editor.picked is not None:
            colours[tracing.root_of == tracing.root_of[editor.picked]] = 1
        edges = [_edges(corners) for corners in editor.boxes]
        ends = placed.to_world(np.vstack([np.stack([tracing.starts, tracing.points], 1), *edges]))
        colours = np.vstack([colours, np.tile(_BOX_COLOUR, (len(ends) - len(colours), 1))])
        for drawing in self.drawings:
            drawing.set_segments(ends, colours, np.inf if self.shows_all else placed.slab)
        self._views.redraw_soon()

    def _draw(self) -> None:
        for drawing in self.drawings:
            drawing.update()

    def _on_press(self, viewer: ViewerModel, event: Any) -> Iterator[None]:
        editor = self.editor
        is_flat = viewer.dims.ndisplay == 2
        if not editor or self.tool is Tool.LOOK or event.button != gestures.LEFT:
            return
        if is_flat and not gestures.is_free(viewer, event):
            return
        start = np.array(event.position)
        if self.tool is Tool.EXCLUDE:
            if is_flat and (yield from gestures.follow(viewer, event, lambda: None)):
                corners = np.array([start, event.position])
                for axis in viewer.dims.not_displayed:
                    low, high, step = viewer.dims.range[axis]
                    corners[:, axis] = low - step, high + step
                with reporting(self.failed):
                    editor.exclude(np.array([editor.placed.from_world(corner) for corner in corners]))
        elif not (yield from gestures.follow(viewer, event)):
            node = next(drawing for drawing in self.drawings if drawing.viewer is viewer).pick(event)
            with reporting(self.failed):
                editor.click(self.tool, node, editor.placed.from_world(start) if is_flat else None)
            self.corrected.emit()


def _edges(corners: np.ndarray) -> np.ndarray:
    """Return the edges of a box, and the diagonals of its sides."""
    pairs = itertools.combinations(itertools.product(*corners.T), 2)
    return np.array([pair for pair in pairs if np.equal(*pair).any()])
