"""Keeping the chosen image alone in view, and upright where side views cut it."""

import contextlib
from weakref import WeakSet

from napari.layers import Image, Layer
from qtpy.QtCore import QObject, QTimer, Signal

from napari_rootseg.gui import images
from napari_rootseg.gui.image_panel import ImagePanel
from napari_rootseg.gui.overlays import image_under, is_result
from napari_rootseg.gui.placement import centre_view, is_turned, straighten
from napari_rootseg.gui.views.linked import LinkedViews


class ChosenImageOnly(QObject):
    """Other images and their results are hidden when one is chosen. The user may show them again."""

    straightened = Signal(str)

    def __init__(self, image_panel: ImagePanel, views: LinkedViews, parent: QObject) -> None:
        super().__init__(parent)
        self._image_panel = image_panel
        self._views = views
        self._hidden: WeakSet[Layer] = WeakSet()
        self._chosen: WeakSet[Layer] = WeakSet()
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self._follow_image)
        # By then the tree and the marks of the last image are gone, whose unit may be a thousand times larger.
        self._centre_soon = QTimer(self, singleShot=True, interval=0, timeout=self._centre)
        self._has_shown_one = False
        image_panel.changed.connect(self._soon.start)
        views.side_views_toggled.connect(self._straighten)
        views.changed.connect(self._straighten)
        self._soon.start()

    def close(self) -> None:
        self._soon.stop()
        self._centre_soon.stop()
        self._views.main.layers.units = None
        for layer in self._hidden:
            layer.visible = True

    def _follow_image(self) -> None:
        viewer = self._views.main
        image = self._image_panel.layer
        if image is None or image in self._chosen:
            return
        if self._has_shown_one:
            self._centre_soon.start()
        self._has_shown_one = True
        self._chosen = WeakSet(images.layers_of(viewer, image))
        for layer in viewer.layers:
            owner = layer if isinstance(layer, Image) and not is_result(layer) else image_under(layer)
            if owner is not None and owner in self._chosen and layer in self._hidden:
                self._hidden.remove(layer)
                layer.visible = True
            elif owner is not None and owner not in self._chosen and layer.visible:
                self._hidden.add(layer)
                layer.visible = False

    def _centre(self) -> None:
        layers = self._views.main.layers
        image = self._image_panel.layer
        # napari's world has the smallest unit of any layer, but clicks and drawings are in that of their image.
        with contextlib.suppress(ValueError):
            layers.units = None
            if image is not None and layers.units and layers.units[-1] != image.units[-1]:
                layers.units = (*layers.units[:-3], *image.units[-3:])
        centre_view(self._views.main, image)

    def _straighten(self, *_: object) -> None:
        """napari can't slice a turned image from the side, so a click there would land on another voxel."""
        image = self._image_panel.layer
        if self._views.side_viewers and image is not None and is_turned(image):
            for layer in images.layers_of(self._views.main, image):
                straighten(layer)
            centre_view(self._views.main)
            self.straightened.emit("The image was turned back, as the side views need it upright.")
