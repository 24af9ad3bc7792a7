"""The annotations in one view: their spheres, and the outlines of complete regions."""

import itertools
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.utils.colormaps.standardize_color import transform_color

from napari_rootseg.gui.annotations.editor import AnnotationEditor
from napari_rootseg.gui.placement import LayerData, placement_on
from napari_rootseg.gui.views.slice_layer import Vectors
from napari_rootseg.gui.views.spheres import Cut, Spheres, axes_of
from napari_rootseg.nuclei.marks import Region

CLICKED, DETECTED, ARTEFACT, SELECTED, GHOST = range(5)
COLOURS = ("#f0e442", "#00e5c8", "#ff5fd2", "#ffffff", "#b0b0b070")
COMPLETE_COLOUR = "#e69f00"
_RGBA = transform_color(COLOURS)
_RING_PIXELS = np.array([1.5, 1.5, 1.5, 3, 1])


class Drawing:
    def __init__(self, editor: AnnotationEditor, viewer: ViewerModel) -> None:
        self._editor = editor
        self.viewer = viewer
        self._drawn: Any = None
        self._boxes: Vectors | None = None
        self._spheres = Spheres("annotations", editor.image, viewer)
        self.layer = self._spheres.layer
        self.layer.whole = self._all_nuclei

    def remove(self) -> None:
        self._remove_boxes()
        self._spheres.remove()

    def follow_image(self) -> None:
        self._spheres.follow(self._editor.image)
        self._remove_boxes()
        self._drawn = None

    def update(self) -> None:
        editor = self._editor
        cut = Cut.of(self.viewer, self._editor.image)
        self._spheres.stay_on_top()
        if self._drawn != (state := (editor.revision, cut)):
            self._drawn = state
            self._draw_marks(cut)
            here = editor.point_of(self.viewer.dims.point, self.viewer)
            self._draw_boxes(here, axes_of(self.viewer) if cut.zoom else [], cut.zoom or 1)

    def _draw_marks(self, cut: Cut) -> None:
        editor = self._editor
        table = editor.table
        document = editor.document
        rows = editor.table.rows_at(cut.t)
        if editor.shows_ghosts and cut.zoom:
            before = table.rows_at(cut.t - 1)
            rows = np.r_[before[~table.marks["artefact"][before]], rows]
        is_selected = np.isin(rows, editor.selected)
        depths = table.marks["place"][rows, cut.normal] + editor.drag[cut.normal - 1] * is_selected
        seen = cut.sees(depths, document.radii(rows), document.spacing)
        rows = rows[seen]
        is_selected = is_selected[seen]
        marks = table.marks[rows]
        marks["place"][is_selected, 1:] += editor.drag
        conditions = [marks["place"][:, 0] != cut.t, is_selected, marks["artefact"], marks["detected"]]
        styles = np.select(conditions, [GHOST, SELECTED, ARTEFACT, DETECTED], CLICKED)
        symbols = np.select([styles == GHOST, marks["artefact"]], ["", "x"], "cross")
        self._spheres.draw(
            cut, marks["place"], document.radii(rows), document.spacing, _RGBA[styles], _RING_PIXELS[styles], symbols
        )

    def _remove_boxes(self) -> None:
        if self._boxes:
            self._boxes.remove_from(self.viewer)
        self._boxes = None

    def _draw_boxes(self, here: np.ndarray, axes: list[int], zoom: float) -> None:
        editor = self._editor
        lines = []
        for region in filter(None, (*editor.table.regions, editor.band)) if axes else ():
            lines += _outline(region, here, axes, editor.shape)
        if lines and self._boxes is None:
            self._boxes = Vectors("complete regions", editor.image, COMPLETE_COLOUR)
            self._boxes.add_to(self.viewer)
        if self._boxes:
            ends = [[editor.world_of(end) for end in line] for line in lines]
            self._boxes.draw_lines(np.reshape(ends, (-1, 2, editor.image.ndim)), zoom / 2)

    def _all_nuclei(self) -> LayerData:
        document = self._editor.document
        rows = document.table.rows()
        rows = rows[~document.table.marks["artefact"][rows]]
        look = {"name": "nuclei", "size": 2 * document.radii(rows) / document.spacing[2]}
        coords = document.table.marks["place"][rows, -self.layer.ndim :]
        return coords, look | placement_on(self._editor.image), "points"


def _outline(region: Region, here: np.ndarray, axes: list[int], shape: tuple[int, ...]) -> list[tuple[Any, Any]]:
    """Return the sides of the rectangle in which a slice cuts `region`. They stay on the image's voxel centres."""
    last, (normal, vertical, horizontal) = np.subtract(shape, 1), axes
    low = np.r_[region.t, region.low or (0, 0, 0)]
    high = np.r_[region.t, region.high or last[1:]]
    if region.t != here[0] or not low[normal] <= here[normal] <= high[normal]:
        return []
    low = low.clip(0, last)
    high = high.clip(0, last)
    corners = np.tile(here, (5, 1))
    corners[:, vertical] = [side[vertical] for side in (low, low, high, high, low)]
    corners[:, horizontal] = [side[horizontal] for side in (low, high, high, low, low)]
    return list(itertools.pairwise(corners))
