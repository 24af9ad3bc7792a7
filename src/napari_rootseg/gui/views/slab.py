"""A thick slab in place of a slice, in which a missed nucleus stands out as one without a dot."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image

from napari_rootseg.gui.images import layers_of
from napari_rootseg.gui.views.linked import LinkedViews


class Slab:
    """Each view shows the brightest voxel within half the `thickness` of its slice, in the image's unit."""

    def __init__(self, views: LinkedViews, image: Image, thickness: float) -> None:
        self.thickness = thickness
        self._views = views
        self._modes = {layer: layer.projection_mode for layer in layers_of(views.main, image)}
        for layer in self._modes:
            layer.projection_mode = "max"
        views.side_views_toggled.connect(self._thicken)
        self._thicken()

    def close(self) -> None:
        self._views.side_views_toggled.disconnect(self._thicken)
        panes = self._views.panes
        for viewer in (self._views.main, *(panes.viewers.values() if panes else ())):
            _set_thickness(viewer, 0)
        for layer, mode in self._modes.items():
            layer.projection_mode = mode

    def _thicken(self, *_: object) -> None:
        for viewer in self._views.viewers:
            _set_thickness(viewer, self.thickness)


def _set_thickness(viewer: ViewerModel, thickness: float) -> None:
    viewer.dims.thickness = tuple(np.r_[np.zeros(4), np.full(3, thickness)][-viewer.dims.ndim :])
