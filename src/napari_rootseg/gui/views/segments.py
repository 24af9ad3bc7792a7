"""Line segments in one view: in a slice those near it, and in 3D all."""

from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image

from napari_rootseg.gui.views.slice_layer import Vectors

_PICK_PIXELS = 12


class Segments:
    def __init__(self, name: str, image: Image, viewer: ViewerModel) -> None:
        self.viewer = viewer
        self.layer = Vectors(name, image, "white")
        self._ends = np.empty((0, 2, 3))
        self._colours = np.empty((0, 4))
        self._slab = 0.0
        self._shown = np.empty(0, int)
        self._drawn: Any = None
        self.layer.add_to(viewer)

    def remove(self) -> None:
        self.layer.remove_from(self.viewer)

    def set_segments(self, ends: np.ndarray, colours: np.ndarray, slab: float) -> None:
        """`ends` is (segment, 2, zyx) in the world. A slice shows those within `slab` of it."""
        self._ends = ends
        self._colours = colours
        self._slab = slab
        self._drawn = None

    def update(self) -> None:
        dims = self.viewer.dims
        stepped = [axis - dims.ndim for axis in dims.not_displayed]
        point = np.array(dims.point)
        zoom = self.viewer.scene.camera.zoom
        # Lines keep about one width on the screen, without being rebuilt for every turn of the wheel.
        if dims.ndim < 3 or self._drawn == (state := (stepped, point[stepped].tolist(), round(np.log2(zoom)))):
            return
        self._drawn = state
        is_near = np.ones(len(self._ends), bool)
        for axis in (axis for axis in stepped if axis >= -3):
            offsets = self._ends[..., axis] - point[axis]
            is_near &= (offsets.min(1) <= self._slab) & (offsets.max(1) >= -self._slab)
        self._shown = np.flatnonzero(is_near)
        ends = np.concatenate([np.zeros((len(self._shown), 2, dims.ndim - 3)), self._ends[self._shown]], 2)
        ends[..., stepped] = point[stepped]
        self.layer.draw_lines(ends, zoom / 2, self._colours[self._shown])

    def pick(self, event: Any) -> int | None:
        """Return the segment on the screen whose end is nearest to a mouse event."""
        offsets = self._ends[self._shown, 1] - np.array(event.position)[-3:]
        if self.viewer.dims.ndisplay == 3:
            sight = np.array(event.view_direction)[-3:]
        else:
            sight = np.isin(np.arange(-3, 0) + self.viewer.dims.ndim, self.viewer.dims.not_displayed)
        along = offsets @ sight
        distances = np.linalg.norm(offsets - along[:, None] * sight, axis=1)
        reach = max(_PICK_PIXELS / self.viewer.scene.camera.zoom, float(self.layer.scale[-1]) / 2)
        if not (distances <= reach).any():
            return None
        # Of two that overlap on a slice, the one nearer to it is meant.
        nearness = np.hypot(distances, along) if self.viewer.dims.ndisplay == 2 else distances
        return int(self._shown[np.where(distances <= reach, nearness, np.inf).argmin()])
