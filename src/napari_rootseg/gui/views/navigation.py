"""Moving through one image in the three views. Points are (t, z, y, x) in its voxels."""

from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image
from qtpy.QtCore import QObject, Signal

from napari_rootseg.gui.views.linked import LinkedViews
from napari_rootseg.gui.views.spheres import axes_of, point_of, world_of
from napari_rootseg.nuclei.marks import is_outside


class Navigator(QObject):
    """`classed` asks for the selection to be put into the class of that number, or out of it."""

    classed = Signal(int, bool)

    def __init__(self, image: Image, views: LinkedViews) -> None:
        super().__init__()
        self.image = image
        self.views = views
        self.last_viewer: ViewerModel = views.main

    @property
    def shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    @property
    def crosshair(self) -> np.ndarray:
        return self.point_of(self.views.point)

    @property
    def t(self) -> int:
        return int(self.crosshair[0])

    def point_of(self, world: Any, viewer: ViewerModel | None = None) -> np.ndarray:
        return point_of(self.image, world, viewer)

    def world_of(self, point: np.ndarray) -> np.ndarray:
        return world_of(self.image, point)

    def is_on_image(self, point: np.ndarray) -> bool:
        return not is_outside(point[None], np.subtract(self.shape, 0.5))[0]

    def go_to(self, point: np.ndarray, staying: ViewerModel | None = None) -> None:
        """Put the crosshair on `point`, and pan every view to it but `staying`, which keeps its slice too."""
        point = np.r_[point[0], point[1:].round()]
        if staying is not None and (axes := axes_of(staying)):
            point[axes[0]] = self.point_of(staying.dims.point, staying)[axes[0]]
        self.views.move_to(self.world_of(point))
        for viewer in self.views.viewers:
            if viewer is not staying:
                self.views.bring_into_view(viewer)

    def go_to_time(self, t: int) -> None:
        self.views.move_to(self.world_of(np.r_[np.clip(t, 0, self.shape[0] - 1), self.crosshair[1:]]))

    def step_slice(self, step: int) -> None:
        point = self.crosshair
        point[axes_of(self.last_viewer)[:1]] += step
        self.views.move_to(self.world_of(point))
