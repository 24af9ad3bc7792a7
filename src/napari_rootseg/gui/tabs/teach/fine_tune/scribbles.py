"""The strokes that a user paints to teach the root model. They are kept beside the scan, and come back with it."""

from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from qtpy.QtCore import QObject, QTimer, Signal

from napari_rootseg.gui import images
from napari_rootseg.gui.placement import allow_editing, forbid_editing, placement_on
from napari_rootseg.gui.widgets.fields import reporting
from napari_rootseg.gui.widgets.layer_box import mask_on
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.io.companions import latest_companion, write_companion
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.roots.task import ROOTS
from napari_rootseg.roots.tuning.sources import SUFFIXES
from napari_rootseg.training.sources import Kind

_SUFFIX = SUFFIXES[Kind.SCRIBBLES]
_SAVE_MILLISECONDS = 200
_ADVICE = "Paint roots with label 1, and what is wrongly taken for root with label 2."


class Scribbles(QObject):
    """`layer` holds those of the chosen scan, once there are any. `opened` sends it."""

    opened = Signal(object)

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._viewer = workspace.views.main
        self._image: Image | None = None
        self.layer: Labels | None = None
        self._save_soon = QTimer(self, singleShot=True, interval=_SAVE_MILLISECONDS, timeout=self._save)
        self._follow_soon = QTimer(self, singleShot=True, interval=0, timeout=self._follow_image)
        workspace.image_panel.changed.connect(self._follow_soon.start)
        self._viewer.layers.events.removed.connect(self._on_layer_removed)
        self._follow_soon.start()

    def paint(self) -> None:
        self._follow_image()
        with reporting(self._workspace.work.failed):
            layer = self.layer or self._open()
            self._workspace.mode.enter(self, _ADVICE, lambda: self._lock(layer))
            allow_editing(layer)
            self._viewer.layers.selection.active = layer
            layer.mode = "paint"
            layer.brush_size = 2

    def close(self) -> None:
        self._follow_soon.stop()
        self._save()
        self._workspace.mode.leave(self)
        layer = self.layer
        self.layer = None
        if layer in self._viewer.layers:
            self._viewer.layers.remove(layer)

    def _follow_image(self) -> None:
        if (image := self._workspace.image_panel.layer) is self._image:
            return
        self.close()
        self._image = None
        if image is None or not images.stack_of(image).layout.spacing:
            return
        self._image = image
        if latest_companion(images.stack_of(image), _SUFFIX):
            with reporting(self._workspace.work.failed):
                self._open()

    def _open(self) -> Labels:
        scan = self._workspace.image_panel.volume(ROOTS)
        self._image = self._workspace.image_panel.image
        self._stack = images.stack_of(self._image)
        path = latest_companion(self._stack, _SUFFIX)
        data = np.array(read_stack(path).data, np.uint8) if path else np.zeros(scan.data.shape, np.uint8)
        self._saved = mask_on(data, scan, path)
        placement = placement_on(self._image, self._saved.shape[0] // scan.shape[0])
        self.layer = layer = self._viewer.add_labels(data.copy(), name="scribbles", **placement)
        forbid_editing(layer)
        for event in (layer.events.paint, layer.events.set_data):
            event.connect(self._on_stroke)
        self.opened.emit(layer)
        return layer

    def _lock(self, layer: Labels) -> None:
        self._save()
        layer.mode = "pan_zoom"
        forbid_editing(layer)

    def _on_stroke(self, _event: Any) -> None:
        self._save_soon.start()

    def _on_layer_removed(self, event: Any) -> None:
        if event.value is self.layer:
            self.close()

    def _save(self) -> None:
        self._save_soon.stop()
        if self.layer is None or np.array_equal(self.layer.data, self._saved.data):
            return
        painted = replace(self._saved, data=np.array(self.layer.data))
        with reporting(self._workspace.work.failed):
            write_companion(self._stack, _SUFFIX, lambda path: write_tiff(path, painted, 1))
            self._saved = painted
