"""Opening stacks and result folders in the dock."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtWidgets import QFileDialog

from napari_rootseg.engine.result import Result
from napari_rootseg.gui import images
from napari_rootseg.gui.fields import reporting
from napari_rootseg.gui.overlays import is_result
from napari_rootseg.gui.raw_form import raw_layout_of
from napari_rootseg.gui.remembered import remember, with_answers
from napari_rootseg.io.catalogue import FILE_FILTER
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.io.stack import Stack
from napari_rootseg.results.loading import read_anything
from napari_rootseg.roots.result import RootSegmentation

if TYPE_CHECKING:
    from napari_rootseg.gui.dock import Dock


class Opener(QObject):
    """An image that napari opened gets the same help as one that is opened here."""

    said = Signal(str)
    failed = Signal(str)

    def __init__(self, dock: "Dock") -> None:
        super().__init__(dock)
        self._dock = dock
        self._panel = dock.image_panel
        self._panel.open_button.clicked.connect(self._ask_for_file)
        self._panel.folder_button.clicked.connect(self._ask_for_folder)
        self._panel.scene_box.textActivated.connect(self._open_scene)
        # Layers can't be added or removed while napari is announcing one.
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self._complete)
        dock.views.main.layers.events.inserted.connect(self._on_inserted)
        self._soon.start()

    def open(self, path: Path, read_options: ReadOptions = ReadOptions(), then: str = "") -> None:  # noqa: B008
        """`then` is said once it is open."""
        with reporting(self.failed):
            remember("folder", str(path.absolute().parent))
            raw = read_options.raw or raw_layout_of(path, self._dock)

            def show(opened: tuple[Stack, Result | None]) -> None:
                self.show(*opened, read_options.channel)
                if then:
                    self.said.emit(then)

            self._dock.start(
                f"Opening {path.name}…", lambda _: read_anything(path, replace(read_options, raw=raw)), show, False
            )

    def show(self, stack: Stack, result: Result | None = None, channel: int | None = None) -> None:
        self._panel.add_stack(stack, result.source.channel if result else channel)
        self._complete()
        if result:
            self._show_result(result)

    def _show_result(self, result: Result) -> None:
        is_roots = isinstance(result, RootSegmentation)
        if self._dock.find_panel.show_result(self._panel.layer, result):
            step = "in the Tree tab" if is_roots else "with Take detections in the Annotate tab"
            self.said.emit(f"This is the saved result. Correct it {step}.")

    def _on_inserted(self, event: Any) -> None:
        if event.value.source.path:
            self._soon.start()

    def _complete(self) -> None:
        self._soon.stop()
        if (layer := self._panel.layer) is None or self._dock.worker.is_busy:
            return
        with reporting(self.failed):
            if result := images.take_result(layer):
                self._show_result(result)
            stack = images.stack_of(layer)
            completed, taken = with_answers(stack)
            if completed.layout != stack.layout:
                self._panel.update_stack(completed)
            if taken:
                self.said.emit(f"Check the {' and '.join(taken)}: the file states none, so this is your last answer.")
            elif len(stack.layout.scenes) > 1:
                self.said.emit(f"This file holds {len(stack.layout.scenes)} images. Choose the scene above.")

    def _open_scene(self, name: str) -> None:
        stack = images.stack_of(self._panel.layer)
        if stack.path and name != stack.layout.scene:
            old = images.layers_of(self._dock.views.main, self._panel.layer)

            def exchange(opened: tuple[Stack, Result | None]) -> None:
                layers = self._dock.views.main.layers
                for layer in [
                    each
                    for each in layers
                    if any(each is one or (is_result(each) and each.name.startswith(f"{one.name}: ")) for one in old)
                ]:
                    layers.remove(layer)
                self.show(*opened)

            path = stack.path
            self._dock.start(
                f"Opening {name}…", lambda _: read_anything(path, ReadOptions(scene=name)), exchange, False
            )

    def _ask_for_file(self) -> None:
        kinds = f"{FILE_FILTER};;A result (run.json);;All files (*)"
        if name := QFileDialog.getOpenFileName(self._dock, "Open a stack", self._dock.folder, kinds)[0]:
            self.open(Path(name))

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(
            self._dock, "Open slices, DICOM, Zarr or a result", self._dock.folder
        ):
            self.open(Path(name))
