"""Results as layers that lie on their image."""

from typing import Any
from weakref import WeakSet

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer
from napari.utils.colormaps import DirectLabelColormap

from napari_rootseg.gui.placement import PLACEMENT_PROPERTIES, LayerData, forbid_editing, place, placement_on
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.unet.result import Result

_results: WeakSet[Layer] = WeakSet()


def is_result(layer: Layer) -> bool:
    """A duplicate that the user makes is their own."""
    return layer in _results


def add_result(viewer: ViewerModel, layer: Layer) -> Layer:
    _results.add(layer)
    viewer.add_layer(layer)
    # An edit would be missing from the saved files, and lost at the next threshold.
    forbid_editing(layer)
    return layer


class Overlay:
    """The layers of one result. They follow their image when it is moved, and can't be edited."""

    def __init__(self, viewer: ViewerModel, image: Image, result: Result) -> None:
        self._viewer, self.image, self.result = viewer, image, result
        self._upscale = 2 if isinstance(result, RootSegmentation) else 1
        self._layers = []
        for data, look, kind in _layer_data(result):
            named = look | {"name": f"{image.name}: {look['name']}"} | placement_on(image, self._upscale)
            self._layers.append(add_result(viewer, Layer.create(data, named, kind)))
        for name in PLACEMENT_PROPERTIES:
            getattr(image.events, name).connect(self._follow_image)

    def set_threshold(self, threshold: float) -> None:
        self.result = self.result.at_threshold(threshold)
        for layer, (data, _, _) in zip(self._layers, _layer_data(self.result), strict=True):
            if layer in self._viewer.layers and data is not layer.data:
                layer.data = data

    def remove(self) -> None:
        for layer in self._layers:
            if layer in self._viewer.layers:
                self._viewer.layers.remove(layer)

    def _follow_image(self, _event: Any) -> None:
        for layer in self._layers:
            if layer.ndim == self.image.ndim:
                place(layer, placement_on(self.image, self._upscale))


def _layer_data(result: Result) -> list[LayerData]:
    if isinstance(result, RootSegmentation):
        probability = {"colormap": "inferno", "contrast_limits": (0, 100), "blending": "additive", "visible": False}
        orange = DirectLabelColormap(color_dict={1: "orange", None: "transparent"})
        return [
            (result.percent, {"name": "root probability (%)", "rgb": False, **probability}, "image"),
            (result.mask.view(np.uint8), {"name": "roots", "colormap": orange, "opacity": 0.6}, "labels"),
        ]
    assert isinstance(result, NucleiDetection)
    size = max(2, (result.diameter or 0) / result.source.spacing[2] / 5)
    centres = {"size": size, "face_color": "white", "border_color": "black", "border_width": 0.15}
    return [
        (result.labels_volume.data, {"name": "nuclei", "opacity": 0.5}, "labels"),
        (result.points[:, 0 if result.source.has_time else 1 :], {"name": "centres", **centres}, "points"),
    ]
