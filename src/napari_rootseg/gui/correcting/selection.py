"""The nuclei that are selected, as white rings in every view."""

from typing import Any

import numpy as np
from qtpy.QtCore import QObject, Signal

from napari_rootseg.gui.image_panel import ImagePanel
from napari_rootseg.gui.views.linked import LinkedViews
from napari_rootseg.gui.views.spheres import Cut, Spheres

_RING_PIXELS = 3
_RING_SIZE = 1.15  # Radii, so that the outline shows inside it.


class Selection(QObject):
    """`points` are (t, z, y, x) centres, in the chosen image's voxels."""

    changed = Signal()

    def __init__(self, image_panel: ImagePanel, views: LinkedViews, parent: QObject) -> None:
        super().__init__(parent)
        self._image_panel = image_panel
        self._views = views
        self.points = np.empty((0, 4))
        self._radii = np.empty(0)
        self._image: Any = None
        self._extent: Any = None
        self._rings: list[Spheres] = []
        self._drawn: dict[Spheres, Cut] = {}
        views.changed.connect(self._draw)
        image_panel.changed.connect(self._follow_image)

    def set(self, points: np.ndarray, radii: np.ndarray) -> None:
        if len(points) or len(self.points):
            self.points = points
            self._radii = radii
            self._drawn = {}
            self._views.redraw_soon()
            self.changed.emit()

    def clear(self) -> bool:
        """Return whether there was any."""
        had_any = len(self.points) > 0
        self.set(self.points[:0], self._radii[:0])
        return had_any

    def remove_rings(self) -> None:
        self.clear()
        while self._rings:
            self._rings.pop().remove()

    def _follow_image(self) -> None:
        if self._image_panel.layer is not self._image:
            self.clear()
            self._views.redraw_soon()

    def _draw(self) -> None:
        viewers = self._views.viewers
        image = self._image_panel.layer
        extent = image and image.extent.world.tolist()
        if (image, extent) != (self._image, self._extent) or len(self._rings) not in (0, len(viewers)):
            self._extent = extent
            while self._rings:
                self._rings.pop().remove()
            self._image = image
        if len(self.points) and not self._rings:
            self._rings = [Spheres("selection", image, viewer) for viewer in viewers]
        for rings in self._rings:
            if self._drawn.get(rings) != (cut := Cut.of(rings.viewer, image)):
                self._drawn[rings] = cut
                self._draw_rings(rings, cut)

    def _draw_rings(self, rings: Spheres, cut: Cut) -> None:
        spacing = np.abs(self._image.scale[-3:])
        radii = _RING_SIZE * self._radii
        seen = (self.points[:, 0] == cut.t) & cut.sees(self.points[:, cut.normal], radii, spacing)
        count = int(seen.sum())
        looks = np.ones((count, 4)), np.full(count, _RING_PIXELS), np.full(count, "cross")
        rings.stay_on_top()
        rings.draw(cut, self.points[seen], radii[seen], spacing, *looks)
