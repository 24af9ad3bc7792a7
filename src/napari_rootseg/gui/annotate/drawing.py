"""The annotations in one view: the circles where its slice cuts the spheres, or in 3D the spheres."""

import itertools
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.utils.colormaps.standardize_color import transform_color

from napari_rootseg.gui.annotate.sitting import Sitting
from napari_rootseg.gui.placement import LayerData, place, placement_on
from napari_rootseg.gui.views.sketch import Points, Sketch, Vectors
from napari_rootseg.nuclei.marks import Region
from napari_rootseg.nuclei.spheres import sections

CLICKED, DETECTED, ARTEFACT, SELECTED, GHOST = range(5)
COLOURS = ("#f0e442", "#00e5c8", "#ff5fd2", "#ffffff", "#b0b0b070")
COMPLETE_COLOUR = "#e69f00"
_RGBA = transform_color(COLOURS)
_RING_PIXELS, _CROSS_PIXELS = np.array([1.5, 1.5, 1.5, 3, 1]), 8


class Drawing:
    def __init__(self, sitting: Sitting, viewer: ViewerModel) -> None:
        self._sitting, self.viewer = sitting, viewer
        self._drawn: Any = None
        self._boxes: Vectors | None = None
        self.layer = Points(
            ndim=sitting.image.ndim,
            name="annotations",
            projection_mode="none",
            border_width_is_relative=False,
            canvas_size_limits=(0, 100_000),
            blending="translucent_no_depth",
            **placement_on(sitting.image),
        )
        self.layer.whole = self._all_nuclei
        self.layer.add_to(viewer)

    def remove(self) -> None:
        for layer in filter(None, (self._boxes, self.layer)):
            layer.remove_from(self.viewer)

    def follow_image(self) -> None:
        place(self.layer, placement_on(self._sitting.image))
        if self._boxes:
            self._boxes.remove_from(self.viewer)
        self._drawn = self._boxes = None

    def update(self) -> None:
        sitting, dims = self._sitting, self.viewer.dims
        axes, zoom = sitting.axes_of(self.viewer), self.viewer.scene.camera.zoom
        here = sitting.place_of(dims.point, self.viewer)
        is_flat = dims.ndisplay == 2
        state = sitting.revision, axes, here[[0, *axes[:1]]].tolist(), is_flat and zoom
        if state == self._drawn:
            return
        self._drawn = state
        # Results that are added later must not cover the annotations.
        layers = list(self.viewer.layers)
        at = layers.index(self.layer) if self.layer in layers else len(layers)
        if not all(isinstance(layer, Sketch) for layer in layers[at:]):
            self.viewer.layers.move(at, len(layers))
        if self.layer.shading != (shading := "none" if is_flat else "spherical"):
            self.layer.shading = shading
        if is_flat:
            self._draw_circles(here, axes, zoom)
        else:
            self._draw_spheres(int(here[0]))
        self._draw_boxes(here, axes if is_flat else [], zoom)

    def _styled(self, rows: np.ndarray, t: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return places, radii and styles."""
        sitting = self._sitting
        marks, is_selected = sitting.table.marks[rows], np.isin(rows, sitting.selected)
        places = marks["place"]
        conditions = [places[:, 0] != t, is_selected, marks["artefact"], marks["detected"]]
        styles = np.select(conditions, [GHOST, SELECTED, ARTEFACT, DETECTED], CLICKED)
        places[is_selected, 1:] += sitting.drag
        places[:, 0] = t
        return places, sitting.editor.radii(rows), styles

    def _draw_spheres(self, t: int) -> None:
        places, radii, styles = self._styled(self._sitting.table.rows_at(t), t)
        sizes = 2 * radii / self._sitting.editor.spacing[2]
        self._draw(places, size=sizes, face_color=_RGBA[styles], symbol="disc", border_width=0)

    def _draw_circles(self, here: np.ndarray, axes: list[int], zoom: float) -> None:
        if not axes:
            self._draw(np.empty((0, 4)))
            return
        sitting, t, normal = self._sitting, int(here[0]), axes[0]
        marks, spacing, plane = sitting.table.marks, sitting.editor.spacing, int(here[normal])
        rows = sitting.table.rows_at(t)
        if sitting.shows_ghosts:
            before = sitting.table.rows_at(t - 1)
            rows = np.r_[before[~marks["artefact"][before]], rows]
        depths = marks["place"][rows, normal] + sitting.drag[normal - 1] * np.isin(rows, sitting.selected)
        circles, is_centre = sections(depths, sitting.editor.radii(rows), plane, spacing[normal - 1])
        seen = (circles > 0) | is_centre
        rows, circles, is_centre = rows[seen], circles[seen], is_centre[seen]
        places, _, styles = self._styled(rows, t)
        places[:, normal] = plane
        ringed, crossed = np.flatnonzero(circles > 0), np.flatnonzero(is_centre & (styles != GHOST))
        shown, is_cross = np.r_[ringed, crossed], np.arange(len(ringed) + len(crossed)) >= len(ringed)
        pixel, colours = 1 / zoom / abs(self.layer.scale[-1]), _RGBA[styles[shown]]
        self._draw(
            places[shown],
            size=np.where(is_cross, _CROSS_PIXELS * pixel, 2 * circles[shown] / spacing[2]),
            border_width=np.where(is_cross, 0, _RING_PIXELS[styles[shown]] * pixel),
            symbol=np.where(is_cross, np.where(marks["artefact"][rows[shown]], "x", "cross"), "disc"),
            face_color=colours * is_cross[:, None],
            border_color=colours,
        )

    def _draw(self, places: np.ndarray, **looks: Any) -> None:
        if len(places) or len(self.layer.data):
            self.layer.draw(data=places[:, -self.layer.ndim :], **(looks if len(places) else {}))

    def _draw_boxes(self, here: np.ndarray, axes: list[int], zoom: float) -> None:
        sitting, lines = self._sitting, []
        for region in filter(None, (*sitting.table.regions, sitting.band)) if axes else ():
            lines += _outline(region, here, axes, sitting.shape)
        if lines and self._boxes is None:
            self._boxes = Vectors("complete regions", sitting.image, COMPLETE_COLOUR)
            self._boxes.add_to(self.viewer)
        if self._boxes:
            ends = [[sitting.world_of(end) for end in line] for line in lines]
            self._boxes.draw_lines(np.reshape(ends, (-1, 2, sitting.image.ndim)), zoom / 2)

    def _all_nuclei(self) -> LayerData:
        editor = self._sitting.editor
        rows = editor.table.rows()
        rows = rows[~editor.table.marks["artefact"][rows]]
        look = {"name": "nuclei", "size": 2 * editor.radii(rows) / editor.spacing[2]}
        places = editor.table.marks["place"][rows, -self.layer.ndim :]
        return places, look | placement_on(self._sitting.image), "points"


def _outline(region: Region, here: np.ndarray, axes: list[int], shape: tuple[int, ...]) -> list[tuple[Any, Any]]:
    """Return the sides of the rectangle in which a slice cuts `region`. They stay on the image's voxel centres."""
    last, (normal, vertical, horizontal) = np.subtract(shape, 1), axes
    low, high = np.r_[region.t, region.low or (0, 0, 0)], np.r_[region.t, region.high or last[1:]]
    if region.t != here[0] or not low[normal] <= here[normal] <= high[normal]:
        return []
    low, high, corners = low.clip(0, last), high.clip(0, last), np.tile(here, (5, 1))
    corners[:, vertical] = [side[vertical] for side in (low, low, high, high, low)]
    corners[:, horizontal] = [side[horizontal] for side in (low, high, high, low, low)]
    return list(itertools.pairwise(corners))
