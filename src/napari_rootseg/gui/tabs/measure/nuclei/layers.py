"""Tracks, and nuclei in the colours of a measure, as layers on their image."""

from typing import Any

import numpy as np
from napari.layers import Layer
from napari.utils.colormaps import CyclicLabelColormap, ensure_colormap
from napari.utils.colormaps.standardize_color import transform_color

from napari_rootseg.gui.overlays import Followers
from napari_rootseg.gui.tabs.measure.nuclei.measuring import Measuring
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.io.lazy import mapped, stacked
from napari_rootseg.nuclei.measure.census import Census
from napari_rootseg.reporting.plots import COLOURS

_SHADES = 200
_UNKNOWN = 1
_DIM = "#7080a0"
_NAMED = ("orange", "blue", "green", "yellow", "pink", "red")
_TAIL = 10


class TrackLayer:
    """It goes with the census that it shows."""

    def __init__(self, measuring: Measuring, name: str) -> None:
        self._measuring = measuring
        self._name = name
        self._census: Census | None = None
        self._layers: Followers | None = None
        measuring.changed.connect(self._follow)

    def show(self, tracks: np.ndarray, graph: dict[int, list[int]]) -> None:
        self._remove()
        workspace = self._measuring.workspace
        self._census = self._measuring.census
        if self._census and len(tracks):
            self._layers = Followers(workspace.views.main, workspace.image_panel.image)
            look = {"name": self._name, "graph": graph, "tail_length": _TAIL, "tail_width": 3, "colormap": "hsv"}
            self._layers.add_quietly(np.column_stack([tracks, self._census.timeline.points]), look, "tracks")

    def _follow(self) -> None:
        if self._measuring.census is not self._census:
            self._remove()

    def _remove(self) -> None:
        if self._layers:
            self._layers.remove()
        self._layers = self._census = None


class ColourLayer(Followers):
    """It stands in for the nuclei's labels while it lasts."""

    def __init__(self, workspace: Workspace, measured: Any, column: str) -> None:
        super().__init__(workspace.views.main, workspace.image_panel.image)
        self._results = workspace.results
        self._measured = measured
        self._column = column
        self._layer: Layer | None = None

    def fits(self, measured: Any, column: str) -> bool:
        return measured is self._measured and column == self._column and self.shows(self._layer)

    def show(self, census: Census) -> str:
        """Return what the colours mean."""
        shades, colours, legend = _shades(census.columns[self._column])
        frames = [
            mapped(frame.labels(0), np.r_[0, shades[rows]].astype(np.uint8).take, np.uint8)
            for frame, rows in zip(census.frames, census.timeline.rows_by_time, strict=True)
        ]
        data = stacked(frames) if census.volume.has_time else frames[0]
        colormap = CyclicLabelColormap(colors=np.vstack([np.zeros(4), transform_color(_DIM), colours]))
        if self._layer is None:
            self._layer = self.add_quietly(data, {"name": self._column, "opacity": 0.7, "colormap": colormap}, "labels")
            self._results.show_labels(False)
        else:
            self._layer.data = data
            self._layer.colormap = colormap
        return legend

    def remove(self) -> None:
        super().remove()
        self._results.show_labels(True)


def _shades(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, str]:
    """Return each one's shade from 2 on, or 1 for grey, the colours of those shades, and their meaning."""
    if values.dtype.kind == "b":
        return _UNKNOWN + values, transform_color(COLOURS[:1]), "Orange is yes, and grey no."
    if values.dtype.kind == "U":
        names, indices = np.unique(np.r_[[""], values], return_inverse=True)
        meanings = ", ".join(f"{name}: {_NAMED[at % len(_NAMED)]}" for at, name in enumerate(names[1:].tolist()))
        return np.where(indices[1:], 2 + (indices[1:] - 1) % len(COLOURS), _UNKNOWN), transform_color(COLOURS), meanings
    if values.dtype.kind == "i":
        colours = ensure_colormap("hsv").map(np.arange(_SHADES) * 0.618 % 1)
        return 2 + values % _SHADES, colours, "Each number has its own colour."
    low, high = np.percentile(values[np.isfinite(values)] if np.isfinite(values).any() else 0, [1, 99])
    fractions = np.clip((values - low) / (high - low or 1), 0, 1)
    shades = np.nan_to_num(2 + fractions * (_SHADES - 1), nan=_UNKNOWN).astype(int)
    colours = ensure_colormap("viridis").map(np.linspace(0, 1, _SHADES))
    return shades, colours, f"From {low:.4g} (violet) to {high:.4g} (yellow)."
