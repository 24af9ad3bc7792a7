"""Showing one viewer's layers in another."""

from typing import Any

from napari.components import ViewerModel
from napari.layers import Labels, Layer

from napari_rootseg.gui.placement import PLACEMENT_PROPERTIES
from napari_rootseg.gui.views.slice_layer import SliceLayer

_FOLLOWED = (
    *PLACEMENT_PROPERTIES,
    *("data", "visible", "opacity", "blending", "colormap", "contrast_limits", "gamma", "interpolation2d", "contour"),
    *("size", "face_color", "border_color", "edge_color", "edge_width", "selected_label", "show_selected_label"),
    "projection_mode",
)


class Mirror:
    """Keeps a copy in `target` of each layer of `source`, below the slice layers of `target`. The data is shared."""

    def __init__(self, source: ViewerModel, target: ViewerModel) -> None:
        self._source = source
        self._target = target
        self._copies: dict[Layer, Layer] = {}
        for event in self._list_events():
            event.connect(self._match_layers)
        self._match_layers()

    def close(self) -> None:
        for event in self._list_events():
            event.disconnect(self._match_layers)
        for layer in list(self._copies):
            self._drop(layer)

    def _list_events(self) -> list[Any]:
        return [getattr(self._source.layers.events, name) for name in ("inserted", "removed", "reordered")]

    def _match_layers(self, _event: Any = None) -> None:
        layers = [layer for layer in self._source.layers if not isinstance(layer, SliceLayer)]
        for layer in set(self._copies) - set(layers):
            self._drop(layer)
        for index, layer in enumerate(layers):
            if layer not in self._copies:
                self._copies[layer] = Layer.create(*layer.as_layer_data_tuple())
                if isinstance(layer, Labels):
                    self._copies[layer].contour = layer.contour
                self._target.layers.insert(index, self._copies[layer])
                layer.events.connect(self._follow)
            elif (at := self._target.layers.index(self._copies[layer])) != index:
                self._target.layers.move(at, index)

    def _drop(self, layer: Layer) -> None:
        layer.events.disconnect(self._follow)
        self._target.layers.remove(self._copies.pop(layer))

    def _follow(self, event: Any) -> None:
        if (copy := self._copies.get(event.source)) is None:
            return
        if event.type == "paint":
            copy.refresh()
        elif event.type in _FOLLOWED:
            value = getattr(event.source, event.type)
            # A property for each point can arrive before the points do.
            if event.type in ("size", "face_color", "border_color", "edge_color") and len(value) != len(copy.data):
                return
            setattr(copy, event.type, value)
