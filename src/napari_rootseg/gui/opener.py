"""Opening stacks and result folders in the dock."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from qtpy.QtCore import QObject, QTimer
from qtpy.QtWidgets import QFileDialog

from napari_rootseg.engine.result import Result
from napari_rootseg.gui import images
from napari_rootseg.gui.image_panel import ImagePanel
from napari_rootseg.gui.overlays import image_under
from napari_rootseg.gui.remembered import last_folder, remember, with_answers
from napari_rootseg.gui.results import Results
from napari_rootseg.gui.widgets.fields import reporting
from napari_rootseg.gui.widgets.raw_form import raw_layout_of
from napari_rootseg.gui.work import Work
from napari_rootseg.io.catalogue import FILE_FILTER
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.io.stack import Stack
from napari_rootseg.results.loading import read_anything


class Opener(QObject):
    """An image that napari opened gets the same help as one that is opened here."""

    def __init__(self, image_panel: ImagePanel, viewer: ViewerModel, work: Work, results: Results) -> None:
        super().__init__(work)
        self._panel = image_panel
        self._viewer = viewer
        self._work = work
        self._results = results
        self._panel.open_button.clicked.connect(self._ask_for_file)
        self._panel.folder_button.clicked.connect(self._ask_for_folder)
        self._panel.scene_box.textActivated.connect(self._open_scene)
        # Layers can't be added or removed while napari is announcing one.
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self._complete)
        viewer.layers.events.inserted.connect(self._on_inserted)
        self._soon.start()

    def open(self, path: Path, read_options: ReadOptions = ReadOptions(), then: str = "") -> None:  # noqa: B008
        """`then` is said once it is open."""
        with reporting(self._work.failed):
            remember("folder", str(path.absolute().parent))
            raw = read_options.raw or raw_layout_of(path, self._panel)

            def show(opened: tuple[Stack, Result | None]) -> None:
                self.show(*opened, read_options.channel)
                if then:
                    self._work.say(then)

            self._work.start(
                f"Opening {path.name}…", lambda _: read_anything(path, replace(read_options, raw=raw)), show, False
            )

    def show(self, stack: Stack, result: Result | None = None, channel: int | None = None) -> None:
        self._panel.add_stack(stack, result.source.channel if result else channel)
        self._complete()
        if result:
            self._show_result(result)

    def _show_result(self, result: Result) -> None:
        if self._results.show(self._panel.layer, result):
            is_same = self._results.result().corrections == result.corrections
            since = "" if is_same else ", with the image's corrections as they are now"
            self._work.say(f"This is the saved result{since}. You can go on with it in the Correct tab.")

    def _on_inserted(self, event: Any) -> None:
        if event.value.source.path:
            self._soon.start()

    def _complete(self) -> None:
        self._soon.stop()
        if (layer := self._panel.layer) is None or self._work.worker.is_busy:
            return
        with reporting(self._work.failed):
            if result := images.take_result(layer):
                self._show_result(result)
            stack = images.stack_of(layer)
            completed, taken = with_answers(stack)
            if completed.layout != stack.layout:
                self._panel.update_stack(completed)
            if taken:
                self._work.say(f"Check the {' and '.join(taken)}: the file states none, so this is your last answer.")
            elif len(stack.layout.scenes) > 1:
                self._work.say(f"This file holds {len(stack.layout.scenes)} images. Choose the scene in the Open tab.")

    def _open_scene(self, name: str) -> None:
        stack = images.stack_of(self._panel.layer)
        if stack.path and name != stack.layout.scene:
            old = images.layers_of(self._viewer, self._panel.layer)

            def exchange(opened: tuple[Stack, Result | None]) -> None:
                layers = self._viewer.layers
                for layer in [each for each in layers if any(each is one or (image_under(each) is one) for one in old)]:
                    layers.remove(layer)
                self.show(*opened)

            path = stack.path
            self._work.start(
                f"Opening {name}…", lambda _: read_anything(path, ReadOptions(scene=name)), exchange, False
            )

    def _ask_for_file(self) -> None:
        kinds = f"{FILE_FILTER};;A result (run.json);;All files (*)"
        if name := QFileDialog.getOpenFileName(self._panel, "Open a stack", last_folder(), kinds)[0]:
            self.open(Path(name))

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self._panel, "Open slices, DICOM, Zarr or a result", last_folder()):
            self.open(Path(name))
