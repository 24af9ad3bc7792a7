"""Spheres in one view: the circles where its slice cuts them, or in 3D the spheres. Places are tzyx voxels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image

from napari_rootseg.gui.placement import place, placement_on
from napari_rootseg.gui.views.slice_layer import Points, SliceLayer
from napari_rootseg.nuclei.spheres import sections

_CROSS_PIXELS = 8
_DOT_PIXELS = 6


def axes_of(viewer: ViewerModel) -> list[int]:
    """Return the view's normal, vertical and horizontal axis in a place. None are returned if it shows time."""
    shown = [axis - viewer.dims.ndim + 4 for axis in viewer.dims.order[-2:]]
    return [6 - sum(shown), *shown] if min(shown) > 0 else []


def point_of(image: Image, world: Any, viewer: ViewerModel | None = None) -> np.ndarray:
    """With a `viewer`, the place lies on the slice that it shows."""
    point = np.r_[np.zeros(4), image.world_to_data(np.r_[np.zeros(4), world])][-4:]
    whole = [0, *([] if viewer is None else axes_of(viewer)[:1])]
    point[whole] = point[whole].round()
    return point


def world_of(image: Image, point: np.ndarray) -> np.ndarray:
    return np.array(image.data_to_world(point[-image.ndim :]))


@dataclass(frozen=True)
class Cut:
    """What a view shows. `zoom` is 0 in 3D, and `normal` is 0 if the view has time along one side."""

    t: int
    normal: int
    plane: int
    zoom: float

    @classmethod
    def of(cls, viewer: ViewerModel, image: Image) -> "Cut":
        here, (normal, *_) = point_of(image, viewer.dims.point, viewer), axes_of(viewer) or [0]
        is_flat = viewer.dims.ndisplay == 2
        return cls(int(here[0]), normal, int(here[normal]) * is_flat, viewer.scene.camera.zoom * is_flat)

    def sees(self, depths: np.ndarray, radii: np.ndarray, spacing: np.ndarray) -> np.ndarray:
        """`depths` are the centres along `normal`."""
        circles, is_centre = sections(depths, radii, self.plane, spacing[self.normal - 1])
        return ((circles > 0) | is_centre) & bool(self.normal) | (not self.zoom)


class Spheres:
    def __init__(self, name: str, image: Image, viewer: ViewerModel) -> None:
        self.viewer = viewer
        self.layer = Points(
            ndim=image.ndim,
            name=name,
            projection_mode="none",
            border_width_is_relative=False,
            canvas_size_limits=(0, 100_000),
            blending="translucent_no_depth",
            **placement_on(image),
        )
        self.layer.add_to(viewer)

    def remove(self) -> None:
        self.layer.remove_from(self.viewer)

    def stay_on_top(self) -> None:
        """Results that are added later must not cover the spheres."""
        layers = list(self.viewer.layers)
        at = layers.index(self.layer) if self.layer in layers else len(layers)
        if not all(isinstance(layer, SliceLayer) for layer in layers[at:]):
            self.viewer.layers.move(at, len(layers))

    def follow(self, image: Image) -> None:
        place(self.layer, placement_on(image))

    def draw(
        self,
        cut: Cut,
        coords: np.ndarray,
        radii: np.ndarray,
        spacing: np.ndarray,
        colours: np.ndarray,
        widths: np.ndarray,
        symbols: np.ndarray,
    ) -> None:
        """Draw spheres that `cut` sees. A ring is `widths` pixels wide. `symbols` mark the centre slice."""
        if self.layer.shading != (shading := "none" if cut.zoom else "spherical"):
            self.layer.shading = shading
        if not cut.zoom:
            self._draw(coords, cut.t, size=2 * radii / spacing[2], face_color=colours, symbol="disc", border_width=0)
            return
        circles, is_centre = sections(coords[:, cut.normal], radii, cut.plane, spacing[cut.normal - 1])
        ringed = np.flatnonzero(circles > 0)
        crossed = np.flatnonzero(is_centre & (symbols != ""))
        shown = np.r_[ringed, crossed]
        is_cross = np.arange(len(ringed) + len(crossed)) >= len(ringed)
        pixel = 1 / cut.zoom / abs(self.layer.scale[-1])
        coords = coords[shown]
        coords[:, cut.normal] = cut.plane
        self._draw(
            coords,
            cut.t,
            size=np.where(is_cross, _CROSS_PIXELS * pixel, 2 * circles[shown] / spacing[2]),
            border_width=np.where(is_cross, 0, widths[shown] * pixel),
            symbol=np.where(is_cross, symbols[shown], "disc"),
            face_color=colours[shown] * is_cross[:, None],
            border_color=colours[shown],
        )

    def draw_dots(self, cut: Cut, coords: np.ndarray) -> None:
        on_plane = np.where(np.arange(4) == cut.normal, cut.plane, coords)
        size = _DOT_PIXELS / (cut.zoom or 1) / abs(self.layer.scale[-1])
        self._draw(on_plane, cut.t, size=size, face_color="white", border_color="black", border_width=size / 5)

    def _draw(self, coords: np.ndarray, t: int, **looks: Any) -> None:
        if len(coords) or len(self.layer.data):
            data = np.column_stack([np.full(len(coords), t), coords[:, 1:]])[:, -self.layer.ndim :]
            self.layer.draw(data=data, **(looks if len(coords) else {}))
