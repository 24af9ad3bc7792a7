"""Layers that only show what lives elsewhere, and are drawn anew for each slice.

The classes keep napari's names, because napari tells the kind of a layer by the name of its class.
"""

from collections.abc import Callable
from typing import Any

import napari.layers
import numpy as np
from napari.components import ViewerModel

from napari_rootseg.gui.placement import LayerData, forbid_editing, keeping_selection

_LINE_PIXELS = 1.2


class SliceLayer:
    _is_drawing = False

    def refresh(self, *arguments: Any, **options: Any) -> None:
        if not self._is_drawing:
            super().refresh(*arguments, **options | {"thumbnail": False, "highlight": False})  # type: ignore[misc]

    def draw(self: Any, **properties: Any) -> None:
        """Set all `properties`, then slice and upload once. napari would do so for each of them."""
        self._is_drawing = True
        try:
            with self.events.blocker_all():
                for name, value in properties.items():
                    setattr(self, name, value)
                    if name == "data":  # Colours reach the canvas past the blocker, and must fit the slice.
                        self.set_view_slice()
        finally:
            self._is_drawing = False
        self.refresh()

    def add_to(self: Any, viewer: ViewerModel) -> None:
        with keeping_selection(viewer):
            viewer.add_layer(self)
            forbid_editing(self)

    def remove_from(self, viewer: ViewerModel) -> None:
        if self in viewer.layers:
            viewer.layers.remove(self)


class Points(SliceLayer, napari.layers.Points):
    """Saving or duplicating it from napari's menus gives what `whole` returns, not the one slice that it holds."""

    whole: Callable[[], LayerData]

    def as_layer_data_tuple(self) -> LayerData:
        return self.whole()


class Vectors(SliceLayer, napari.layers.Vectors):
    """Lines of one width on the screen, given in world coordinates."""

    affine: Any

    def __init__(self, name: str, like: napari.layers.Layer, colour: str) -> None:
        # Equal sides keep lines equally wide. The largest side leaves the steps of the sliders as they are.
        scale = np.r_[np.abs(like.scale[:-3]), np.full(3, np.abs(like.scale[-3:]).max())]
        super().__init__(
            np.empty((0, 2, like.ndim)),
            name=name,
            scale=scale,
            units=like.units,
            axis_labels=like.axis_labels,
            edge_color=colour,
            vector_style="line",
            projection_mode="none",
            blending="translucent_no_depth",
            opacity=0.8,
        )

    def draw_lines(self, ends: np.ndarray, zoom: float, colours: np.ndarray | None = None) -> None:
        """`ends` has the shape (line, 2, axis)."""
        if not np.array_equal(self.affine.affine_matrix, identity := np.eye(self.ndim + 1)):
            self.affine = identity  # A command that turns all layers has turned this one too.
        if len(ends) or len(self.data):
            starts, stops = np.moveaxis(ends[..., -self.ndim :] / self.scale, 1, 0)
            look = {"edge_color": colours} if colours is not None and len(ends) else {}
            self.draw(
                data=np.stack([starts, stops - starts], 1), edge_width=_LINE_PIXELS / zoom / self.scale[-1], **look
            )
