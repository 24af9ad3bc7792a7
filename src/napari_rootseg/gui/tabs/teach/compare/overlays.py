"""A comparison in the viewer, for each kind of result. Each gives a scorecard, and draws its three classes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from napari.utils.colormaps import DirectLabelColormap
from napari.utils.colormaps.standardize_color import transform_color

from napari_rootseg.gui.overlays import add_result
from napari_rootseg.gui.placement import placement_on
from napari_rootseg.gui.tree.editor import Placed
from napari_rootseg.gui.views.linked import LinkedViews
from napari_rootseg.gui.views.segments import Segments
from napari_rootseg.gui.views.spheres import Cut, Spheres
from napari_rootseg.nuclei.comparison import UNSCORED, PointComparison
from napari_rootseg.nuclei.scorecard import points_card
from napari_rootseg.reporting.scorecards import Scorecard
from napari_rootseg.roots.comparison import MaskComparison
from napari_rootseg.roots.scorecard import masks_card, tracings_card
from napari_rootseg.roots.tree.scores import TracingComparison
from napari_rootseg.scoring import FALSE_NEGATIVE, FALSE_POSITIVE, TRUE_POSITIVE

Palette = Mapping[int, str]
"""The colour of each class that is shown."""

NAME = "right and wrong"
_UNSCORED_COLOUR = "#b0b0b0"
_SYMBOLS = np.array(["", "cross", "x", "square"])  # The classes differ in shape too.


class ComparisonOverlay:
    """`draw` is called whenever a view changes."""

    def __init__(self, image: Image, views: LinkedViews) -> None:
        self._image = image
        self._views = views
        self._drawings: list[Any] = []

    def draw(self) -> None:
        viewers = self._views.viewers
        for drawing in self._drawings[len(viewers) :]:
            drawing.remove()
        self._drawings = [*self._drawings, *map(self._new_drawing, viewers[len(self._drawings) :])][: len(viewers)]

    def remove(self) -> None:
        while self._drawings:
            self._drawings.pop().remove()

    def _new_drawing(self, viewer: Any) -> Any:
        raise NotImplementedError


class PointsOverlay(ComparisonOverlay):
    def show(self, comparison: PointComparison, radius: float, palette: Palette) -> Scorecard:
        (found, true), self._radius, self._spacing = comparison.classes, radius, np.array(comparison.layout.spacing)
        has_truth = len(comparison.true) or comparison.truth.regions
        classes = np.r_[found if has_truth else 0 * found, true[true == FALSE_NEGATIVE]]
        coords = np.vstack([comparison.found["place"], comparison.true["place"][true == FALSE_NEGATIVE]])
        shown = np.isin(classes, [UNSCORED, *palette])
        self._coords = coords[shown]
        self._classes = classes[shown]
        self._colours = transform_color([palette.get(kind, _UNSCORED_COLOUR) for kind in range(4)])
        self._drawn: dict[Spheres, Any] = {}
        return points_card(comparison)

    def draw(self) -> None:
        super().draw()
        for spheres in self._drawings:
            cut = Cut.of(spheres.viewer, self._image)
            if self._drawn.get(spheres) != cut:
                self._drawn[spheres] = cut
                radii = np.full(len(self._coords), self._radius)
                seen = (self._coords[:, 0] == cut.t) & cut.sees(self._coords[:, cut.normal], radii, self._spacing)
                coords = self._coords[seen]
                classes = self._classes[seen]
                widths = np.full(len(coords), 2)
                spheres.draw(cut, coords, radii[seen], self._spacing, self._colours[classes], widths, _SYMBOLS[classes])

    def _new_drawing(self, viewer: Any) -> Spheres:
        spheres = Spheres(NAME, self._image, viewer)
        spheres.layer.whole = lambda: (
            self._coords[:, -self._image.ndim :],
            {"name": NAME, "face_color": self._colours[self._classes], **placement_on(self._image)},
            "points",
        )
        return spheres


class MasksOverlay(ComparisonOverlay):
    _layer: Any = None

    def show(
        self, comparison: MaskComparison, steps: int, millimetres: float, in_mm: bool, palette: Palette
    ) -> Scorecard:
        classes = comparison.classes(millimetres if in_mm else steps, in_mm)
        classes = np.broadcast_to(classes, (*self._image.data.shape[: self._image.ndim - 3], *classes.shape))
        colormap = DirectLabelColormap(color_dict=dict([*palette.items(), (None, "transparent")]))
        if self._layer is None:
            layer = Labels(classes, name=NAME, opacity=1, colormap=colormap, **placement_on(self._image, 2))
            self._layer = add_result(self._views.main, layer)
        else:
            self._layer.colormap, self._layer.data = colormap, classes
        card = masks_card(comparison, steps, millimetres)
        return replace(card, curve=card.rows, rows=card.curve) if in_mm else card

    def draw(self) -> None:
        """The side views copy the layer."""

    def remove(self) -> None:
        if self._layer in self._views.main.layers:
            self._views.main.layers.remove(self._layer)


class TracingsOverlay(ComparisonOverlay):
    def show(self, comparison: TracingComparison, tolerance: float, placed: Placed, palette: Palette) -> Scorecard:
        ends = np.vstack([np.stack([each.starts, each.points], 1) for each in comparison.tracings])
        found, true = (comparison.is_near(which, tolerance) for which in (0, 1))
        classes = np.r_[np.where(found, TRUE_POSITIVE, FALSE_POSITIVE), np.where(true, 0, FALSE_NEGATIVE)]
        shown = np.isin(classes, list(palette))
        colours = transform_color([palette.get(kind, "white") for kind in range(4)])
        self._segments = placed.to_world(ends[shown]), colours[classes[shown]], placed.slab
        self.remove()
        return tracings_card(comparison, tolerance)

    def draw(self) -> None:
        super().draw()
        for segments in self._drawings:
            segments.update()

    def _new_drawing(self, viewer: Any) -> Segments:
        segments = Segments(NAME, self._image, viewer)
        segments.set_segments(*self._segments)
        return segments
