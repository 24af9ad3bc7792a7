"""Choosing another layer that belongs to the image."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtWidgets import QComboBox

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.volume import Volume


class LayerBox(QComboBox):
    """Lists the layers that `suits` accepts, after an entry named `otherwise` that stands for none."""

    def __init__(self, viewer: ViewerModel, suits: Callable[[Layer], bool], otherwise: str) -> None:
        super().__init__()
        self._viewer = viewer
        self._suits = suits
        self._otherwise = otherwise
        self._layers: list[Layer | None] = []
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        for event in (viewer.layers.events.inserted, viewer.layers.events.removed, viewer.layers.events.renamed):
            event.connect(self._list_layers)
        self._list_layers()

    @property
    def layer(self) -> Layer | None:
        return self._layers[self.currentIndex()] if self._layers else None

    def choose(self, layer: Layer | None) -> None:
        self.setCurrentIndex(self._layers.index(layer) if layer in self._layers else 0)

    def name_otherwise(self, name: str) -> None:
        self._otherwise = name
        self._list_layers()

    def _list_layers(self, _event: Any = None) -> None:
        chosen = self.layer
        self._layers = [None, *filter(self._suits, self._viewer.layers)]
        self.clear()
        self.addItems([self._otherwise if layer is None else layer.name for layer in self._layers])
        self.choose(chosen)


def labels_on(layer: Layer, scan: Volume) -> Volume:
    """Return a copy of a layer's values, which lie on `scan` at its resolution or at twice that."""
    return mask_on(np.array(layer.data[0] if layer.multiscale else layer.data), scan, layer.name)


def mask_on(data: np.ndarray, scan: Volume, source: object) -> Volume:
    if data.shape == scan.data.shape:
        return replace(scan, data=data)
    if data.shape == (*scan.data.shape[:-3], *np.multiply(scan.shape, 2)):
        return scan.covered_by(data)
    raise RootsegError(
        f"{source}: its shape {data.shape} must be that of {scan.name}, {scan.data.shape}, or twice that."
    )
