"""All that a user can do to the nuclei that were found. Points are (t, z, y, x) in the image's voxels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image
from qtpy.QtCore import Signal
from scipy import ndimage
from skimage.measure import points_in_poly

from napari_rootseg.analysis import Analysis
from napari_rootseg.errors import RootsegError
from napari_rootseg.gui.correcting.selection import Selection
from napari_rootseg.gui.views.linked import LinkedViews
from napari_rootseg.gui.views.navigation import Navigator
from napari_rootseg.gui.views.slab import Slab
from napari_rootseg.gui.views.spheres import Cut, axes_of
from napari_rootseg.gui.widgets.fields import reporting
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.random_fields import offsets_near

_SLAB_RADII = 4
_NEAR_CENTRE = 0.4  # Radii. A click so near to a nucleus's centre is on it, even if it is hollow.


class ResultEditor(Navigator):
    failed = Signal(str)
    slab_toggled = Signal(bool)

    def __init__(self, analysis: Analysis, image: Image, views: LinkedViews, selection: Selection) -> None:
        super().__init__(image, views)
        self.analysis = analysis
        self.selection = selection
        self.slab: Slab | None = None
        self.history: Any = analysis

    @property
    def result(self) -> NucleiDetection:
        return self.analysis.result

    @property
    def shape(self) -> tuple[int, ...]:
        return self.result.source.frame_count, *self.result.source.shape

    @property
    def selected(self) -> np.ndarray:
        """Those at other time points drop out, so that no key changes what is not on the screen."""
        return self.selection.points[self.selection.points[:, 0] == self.t]

    def click(self, point: np.ndarray, viewer: ViewerModel | None = None, extending: bool = False) -> None:
        """Select the nucleus there, or else add one."""
        if not self.is_on_image(point):
            return
        if self.slab and viewer is not None:
            point = self._brightest_behind(point, axes_of(viewer)[0], self.slab.thickness)
        row = self._row_at(point)
        if extending:
            self._select(np.setxor1d(self._rows(), [] if row is None else [row]))
            return
        if row is None:
            self._act(lambda: self.analysis.add_nucleus(point))
            row = self.result.row_at(point, self.result.radius)
        if row is not None:
            self._select([row])
            self.go_to(self.result.points[row], viewer)

    def select_inside(self, corners: np.ndarray, viewer: ViewerModel) -> None:
        """Add those that the view shows, and whose centres lie within a polygon."""
        normal, *shown = axes_of(viewer)
        rows = self._rows_now()
        marks = self.result.marks[rows]
        radii = marks["radius"] + (self.slab.thickness / 2 if self.slab else 0)
        is_seen = Cut.of(viewer, self.image).sees(
            marks["place"][:, normal], radii, np.array(self.result.source.spacing)
        )
        is_inside = points_in_poly(marks["place"][:, shown], corners[:, shown])
        self._select(np.union1d(self._rows(), rows[is_seen & is_inside]))

    def select_all(self) -> None:
        self._select(self._rows_now())

    def step_point(self, step: int) -> None:
        if len(rows := self._rows_now()):
            index = self._rows()[0] - rows[0] + step if len(self.selected) else min(step, 0)
            self._select([row := rows[index % len(rows)]])
            self.go_to(self.result.points[row])

    def delete(self) -> None:
        self._on_selected(self.analysis.remove_nucleus)

    def split(self) -> None:
        if len(self.selected) > 1:
            self.failed.emit("Select only the one nucleus to split.")
        else:
            self._on_selected(self.analysis.split_nucleus)

    def merge(self) -> None:
        self._on_selected(self.analysis.merge_nuclei)

    def undo(self) -> None:
        self._act(self.history.undo)

    def redo(self) -> None:
        self._act(self.history.redo)

    def show_slab(self, shown: bool) -> None:
        if self.slab:
            self.slab.close()
        thickness = _SLAB_RADII * self.result.radius
        self.slab = Slab(self.views, self.image, thickness, lambda: self.result.points) if shown else None
        self.slab_toggled.emit(shown)

    def _on_selected(self, correct: Callable[..., None]) -> None:
        if len(points := self.selected):
            self._act(lambda: correct(*points))
        else:
            self.failed.emit("Select a nucleus first.")

    def _act(self, act: Callable[[], None]) -> None:
        with reporting(self.failed):
            act()
            self.selection.clear()
            self.views.redraw_soon()

    def _row_at(self, point: np.ndarray) -> int | None:
        return self.result.row_at(point, _NEAR_CENTRE * self.result.radius)

    def _rows(self) -> np.ndarray:
        """A new threshold may have taken some of the selected ones away."""
        try:
            return self.result.rows_of(self.selected)
        except RootsegError:
            return np.empty(0, int)

    def _rows_now(self) -> np.ndarray:
        counts = self.result.counts
        return sum(counts[: self.t]) + np.arange(counts[self.t])

    def _select(self, rows: Any) -> None:
        marks = self.result.marks[np.asarray(rows, int)]
        self.selection.set(marks["place"], marks["radius"])

    def _brightest_behind(self, point: np.ndarray, normal: int, thickness: float) -> np.ndarray:
        """Return the middle of what a slab shows at `point`."""
        volume = self.result.source
        reach = np.maximum(self.result.radius / 4 / np.array(volume.spacing), 0.5)
        reach[normal - 1] = thickness / 2 / volume.spacing[normal - 1] + 0.5
        box = offsets_near(point[1:], reach, volume.shape)[0]
        column = np.moveaxis(np.nan_to_num(np.asarray(volume.at(int(point[0]))[box], float)), normal - 1, 0)
        light = ndimage.gaussian_filter1d(column.mean((1, 2)), self.result.radius / 2 / volume.spacing[normal - 1])
        return np.where(np.arange(4) == normal, box[normal - 1].start + light.argmax(), point)
