"""Results as layers that lie on their image."""

import weakref
from typing import Any
from weakref import WeakSet

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer
from napari.utils.colormaps import DirectLabelColormap
from qtpy.QtCore import QTimer

from napari_rootseg.engine.result import Result
from napari_rootseg.gui.placement import PLACEMENT_PROPERTIES, forbid_editing, keeping_selection, place, placement_on
from napari_rootseg.gui.pot_plan import PotPlan
from napari_rootseg.gui.presenters import presenter_of

_CONTOUR_COLOUR = "#00e5c8"

_results: WeakSet[Layer] = WeakSet()
_images: weakref.WeakKeyDictionary[Layer, weakref.ref[Image]] = weakref.WeakKeyDictionary()


def is_result(layer: Layer) -> bool:
    """A duplicate that the user makes is their own."""
    return layer in _results


def image_under(layer: Layer) -> Image | None:
    """Return the image that a result's layer lies on."""
    return _images[layer]() if layer in _images else None


def add_result(viewer: ViewerModel, layer: Layer) -> Layer:
    _results.add(layer)
    viewer.add_layer(layer)
    forbid_editing(layer)  # An edit would be missing from the saved files, and lost at the next threshold.
    return layer


class Followers:
    """Layers that follow their image when it is moved."""

    def __init__(self, viewer: ViewerModel, image: Image) -> None:
        self._viewer = viewer
        self.image = image
        self._upscales: dict[Layer, Any] = {}
        self._soon = QTimer(singleShot=True, interval=0, timeout=self._place_layers)
        for name in PLACEMENT_PROPERTIES:
            getattr(image.events, name).connect(self._follow_image)

    def add(self, data: Any, look: dict[str, Any], kind: str, upscale: Any = 1) -> Layer:
        named = look | {"name": f"{self.image.name}: {look['name']}"} | placement_on(self.image, upscale)
        self._upscales[layer := Layer.create(data, named, kind)] = upscale
        _images[layer] = weakref.ref(self.image)
        return add_result(self._viewer, layer)

    def add_quietly(self, data: Any, look: dict[str, Any], kind: str) -> Layer:
        with keeping_selection(self._viewer):
            return self.add(data, look, kind)

    def shows(self, layer: Layer | None) -> bool:
        return layer is not None and layer in self._viewer.layers

    def select(self, layer: Layer) -> None:
        self._viewer.layers.selection.active = layer

    def remove(self) -> None:
        while self._upscales:
            if self.shows(layer := self._upscales.popitem()[0]):
                self._viewer.layers.remove(layer)

    def _follow_image(self, _event: Any) -> None:
        self._place_layers()
        # napari's commands that turn all layers come to ours after the image, and turn them a second time.
        self._soon.start()

    def _place_layers(self) -> None:
        for layer, upscale in self._upscales.items():
            if layer.ndim == self.image.ndim:
                place(layer, placement_on(self.image, upscale))


class Overlay(Followers):
    """The layers of one result. Of them only the `outline` of the tissue or the pot can be edited."""

    def __init__(self, viewer: ViewerModel, image: Image, result: Result) -> None:
        super().__init__(viewer, image)
        self.result = result
        self.presenter = presenter_of(result)
        self._layers = [self.add(*each, self.presenter.upscale) for each in self.presenter.layers(result)]
        self.outline: Labels | None = None
        self._applied = np.empty(0)
        self._is_contoured = False
        self._plan: PotPlan | None = None

    def show(self, result: Result) -> None:
        """Show another result of the same kind."""
        earlier = self.result
        self.result = result
        if not self.presenter.looks_the_same(result, earlier):
            self._fill()

    @property
    def labels(self) -> Labels | None:
        return next((layer for layer in self._layers if isinstance(layer, Labels) and self.shows(layer)), None)

    def show_contours(self, shown: bool) -> None:
        """They are of one colour, as the labels are numbered anew with each correction.

        The centres are hidden meanwhile: napari takes longer to replace thousands of points than all else does.
        """
        self._is_contoured = shown
        if not shown:
            self._fill()
        for layer in self._layers[1:]:
            layer.visible = not shown
        if labels := self.labels:
            if shown:
                self._filled = labels.colormap, labels.opacity
            contours = DirectLabelColormap(color_dict={None: _CONTOUR_COLOUR, 0: "transparent"}), 0.8
            labels.colormap, labels.opacity = contours if shown else self._filled
            labels.contour = int(shown)

    def show_outline(self) -> Labels:
        if self.outline is None or not self.shows(self.outline):
            outline = self.presenter.outline
            assert outline is not None
            self._plan = outline.plan(self.result)
            self._applied = self._plan.data if self._plan else outline.of(self.result).data.astype(np.uint8)
            colours = DirectLabelColormap(color_dict={None: outline.colour, 0: "transparent"})
            look = {"name": outline.name, "colormap": colours, "opacity": outline.opacity}
            look["visible"] = not (self._plan and self._is_3d)
            upscale = np.divide(self._applied.shape[-3:], self.result.source.shape)
            self.outline = self.add(self._applied.copy(), look, "labels", upscale)
            self.outline.n_edit_dimensions, self.outline.brush_size = 2 if self._plan else 3, 5
            if self._plan:
                self.outline.contour = 1
                self._viewer.dims.events.ndisplay.connect(self._show_pot_in_slices_only, position="first")
        return self.outline

    def edited_outline(self) -> np.ndarray | None:
        """Return the outline if it has been edited since this was last asked."""
        if self.outline is None or np.array_equal(self.outline.data, self._applied):
            return None
        if self._plan:
            self._plan.repeat_edit(self.outline.data, self._applied)
        self._applied = np.array(self.outline.data)
        return self._plan.pot(self._applied) if self._plan else self._applied

    def _fill(self) -> None:
        for layer, (data, _, _) in zip(self._layers, self.presenter.layers(self.result), strict=True):
            if self.shows(layer) and (isinstance(layer, Labels) or not self._is_contoured):
                layer.data = data

    @property
    def _is_3d(self) -> bool:
        return bool(self._viewer.dims.ndisplay == 3)

    def _show_pot_in_slices_only(self, _event: Any) -> None:
        """In 3D it would hide the roots inside it."""
        if self.outline is not None and self.shows(self.outline):
            self.outline.visible = not self._is_3d
