"""The one way in which the dock runs long work, and tells the user of it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from napari.layers import Image
from qtpy.QtCore import QObject, Signal

from napari_rootseg.engine.result import Result
from napari_rootseg.gui.image_panel import ImagePanel
from napari_rootseg.gui.worker import Worker
from napari_rootseg.progress import Progress
from napari_rootseg.results.saving import save_result


class Work(QObject):
    """`image` is the one whose removal would cancel the work."""

    said = Signal(str)
    failed = Signal(str)
    started = Signal(bool)
    """With whether it can be cancelled."""

    def __init__(self, image_panel: ImagePanel, viewer: ViewerModel, parent: QObject) -> None:
        super().__init__(parent)
        self._image_panel = image_panel
        self.image: Image | None = None
        self.worker = Worker(self)
        self.worker.failed.connect(self.failed)
        self.worker.cancelled.connect(self._show_cancelled)
        viewer.layers.events.removed.connect(self._on_layer_removed)

    def start(
        self,
        doing: str,
        work: Callable[[Progress], Any],
        deliver: Callable[[Any], None],
        cancellable: bool = True,
        on_image: bool = True,
    ) -> None:
        """Work that can be cancelled and is `on_image` ends if the chosen image is removed."""
        if self.worker.is_busy:
            self.failed.emit("Something else is still running. Try again when it has finished.")
            return
        self.image = self._image_panel.layer if cancellable and on_image else None
        self.worker.start(work, deliver)
        self.started.emit(cancellable)
        self.say(doing)

    def save(self, result: Callable[[Progress], Result], directory: Path) -> None:
        def work(progress: Progress) -> Path:
            return save_result(result(progress), directory)

        self.start("Saving…", work, lambda folder: self.say(f"Saved in {folder}"), cancellable=False)

    def say(self, text: str) -> None:
        self.said.emit(text)

    def _show_cancelled(self) -> None:
        self.say("Cancelled.")

    def _on_layer_removed(self, event: Any) -> None:
        if event.value is self.image:
            self.image = None
            self.worker.cancel()
