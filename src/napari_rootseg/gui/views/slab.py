"""A thick slab in place of a slice, in which a missed nucleus stands out as one without a dot."""

from collections.abc import Callable

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image

from napari_rootseg.gui.images import layers_of
from napari_rootseg.gui.views.linked import LinkedViews
from napari_rootseg.gui.views.spheres import Cut, Spheres


class Slab:
    """Each view shows the brightest voxel within half the `thickness` of its slice, in the image's unit.

    `centres` gives the (t, z, y, x) voxels that get a dot.
    """

    def __init__(self, views: LinkedViews, image: Image, thickness: float, centres: Callable[[], np.ndarray]) -> None:
        self._image = image
        self._centres = centres
        self._dots: list[Spheres] = []
        views.changed.connect(self._draw)
        self.thickness = thickness
        self._views = views
        self._modes = {layer: layer.projection_mode for layer in layers_of(views.main, image)}
        for layer in self._modes:
            layer.projection_mode = "max"
        views.side_views_toggled.connect(self._thicken)
        self._thicken()

    def close(self) -> None:
        self._views.side_views_toggled.disconnect(self._thicken)
        self._views.changed.disconnect(self._draw)
        self._remove_dots()
        panes = self._views.panes
        for viewer in (self._views.main, *(panes.viewers.values() if panes else ())):
            _set_thickness(viewer, 0)
        for layer, mode in self._modes.items():
            layer.projection_mode = mode

    def _thicken(self, *_: object) -> None:
        self._remove_dots()
        for viewer in self._views.viewers:
            _set_thickness(viewer, self.thickness)
            self._dots.append(Spheres("found", self._image, viewer))
        self._views.redraw_soon()

    def _remove_dots(self) -> None:
        while self._dots:
            self._dots.pop().remove()

    def _draw(self) -> None:
        centres = self._centres()
        for dots in self._dots:
            cut = Cut.of(dots.viewer, self._image)
            depths = (centres[:, cut.normal] - cut.plane) * self._image.scale[cut.normal - 4 if cut.normal else -1]
            # One whose centre lies just outside still shows in the slab.
            dots.draw_dots(cut, centres[(centres[:, 0] == cut.t) & (np.abs(depths) < 0.75 * self.thickness)])


def _set_thickness(viewer: ViewerModel, thickness: float) -> None:
    viewer.dims.thickness = tuple(np.r_[np.zeros(4), np.full(3, thickness)][-viewer.dims.ndim :])
