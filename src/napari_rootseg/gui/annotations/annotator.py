"""Opening and closing the chosen image's annotations, and keeping them drawn in every view."""

from typing import Any

from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtWidgets import QWidget

from napari_rootseg.errors import RootsegError
from napari_rootseg.gui import images
from napari_rootseg.gui.annotations.controls import Controls
from napari_rootseg.gui.annotations.drawing import Drawing
from napari_rootseg.gui.annotations.editor import AnnotationEditor
from napari_rootseg.gui.image_panel import ImagePanel
from napari_rootseg.gui.mode import EditingMode
from napari_rootseg.gui.placement import PLACEMENT_PROPERTIES
from napari_rootseg.gui.views.linked import LinkedViews
from napari_rootseg.gui.widgets.fields import main_window
from napari_rootseg.nuclei.annotations.editor import Editor
from napari_rootseg.nuclei.annotations.loading import load, with_saved_geometry
from napari_rootseg.nuclei.annotations.locations import Files, Home
from napari_rootseg.nuclei.annotations.store import Store
from napari_rootseg.nuclei.task import NUCLEI


class Annotator(QObject):
    """Saved annotations open with their image. `changed` is sent when they are opened, closed or drawn anew."""

    changed = Signal()
    edited = Signal(object, object)
    """With some marks as they were, and as they are."""
    classed = Signal(int, bool)
    failed = Signal(str)

    def __init__(self, image_panel: ImagePanel, views: LinkedViews, mode: EditingMode, parent: QWidget) -> None:
        super().__init__(parent)
        self._image_panel = image_panel
        self.views = views
        self._mode = mode
        self.editor: AnnotationEditor | None = None
        self.drawings: list[Drawing] = []
        self._controls: Controls | None = None
        self._looked_up: tuple[Any, Any] | None = None
        # Layers can't be added or removed while napari is announcing one.
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self._follow_panel)
        image_panel.changed.connect(self._soon.start)
        views.changed.connect(self._draw)
        views.side_views_toggled.connect(self._match_views)
        views.main.layers.events.removed.connect(self._on_layer_removed)
        views.main.layers.events.inserted.connect(views.redraw_soon)
        self._soon.start()

    @property
    def is_editing(self) -> bool:
        return self._controls is not None

    def open(self, version: Files | None = None) -> AnnotationEditor:
        """Return the editor for the chosen image. One without edits is read again, as its files may have changed."""
        self._follow_panel()
        if self.editor and version is None:
            store = self.editor.document.store
            if store.has_edits or self.is_editing:
                return self.editor
            version = store.files if store.files in store.home.versions()[1:] else None
        self._image_panel.volume(NUCLEI)
        return self._open(version)

    def set_editing(self, editing: bool) -> None:
        if editing and not self._controls:
            editor = self.open()
            self._mode.leave()
            self._controls = Controls(editor, main_window(self.parent()))
            self._mode.enter(self, "Marking nuclei: a click adds or selects one.", self._stop, self._deselect)
        elif self._controls and not editing:
            self._controls.close()
            self._controls = None
            self._mode.leave(self)
        self.changed.emit()

    def _stop(self) -> None:
        self.set_editing(False)

    def _deselect(self) -> bool:
        if self.editor is None or not len(self.editor.selected):
            return False
        self.editor.select([])
        return True

    def close(self) -> None:
        self.set_editing(False)
        editor = self.editor
        self.editor = None
        if editor:
            editor.document.store.close()
            self._watch(editor, False)
            self.views.main.canvas.overlays.text.visible = False
            self._match_views()

    def _open(self, version: Files | None = None) -> AnnotationEditor:
        self.close()
        image = self._image_panel.layer
        stack = images.stack_of(image)
        self.editor = editor = AnnotationEditor(Editor(Store(load(stack, version), stack.layout)), image, self.views)
        self._looked_up = stack.data, stack.layout
        editor.failed.connect(self.failed)
        editor.classed.connect(self.classed)
        editor.document.watcher = self.edited.emit
        self._watch(editor, True)
        self._match_views()
        return editor

    def _follow_panel(self) -> None:
        self._soon.stop()
        image = self._image_panel.layer
        stack = None if image is None else images.stack_of(image)
        is_same = stack and self._looked_up and self._looked_up[0] is stack.data
        if is_same and stack and self._looked_up and self.editor and stack.layout.axes == self._looked_up[1].axes:
            self._watch(self.editor, False)
            self.editor.image = image
            self._watch(self.editor, True)
            try:
                self.editor.document.store.set_layout(stack.layout)
            except RootsegError as error:
                self.failed.emit(str(error))
            self._follow_image()
        elif not (is_same and stack and self._looked_up and stack.layout == self._looked_up[1]):
            self.close()
            self._looked_up = (stack.data, stack.layout) if stack else None
            if stack and Home.of(stack).versions():
                self._open_saved()

    def _open_saved(self) -> None:
        panel = self._image_panel
        stack = images.stack_of(panel.layer)
        if not (stack.layout.is_complete and stack.layout.spacing):
            stack = with_saved_geometry(stack, load(stack))
        if stack.layout.is_complete and stack.layout.spacing:
            panel.update_stack(NUCLEI.with_unit(stack))
            self._open()
        else:
            self.failed.emit("This image has saved annotations. Enter its axes and its voxel size to see them.")

    def _watch(self, editor: AnnotationEditor, watching: bool) -> None:
        for name in PLACEMENT_PROPERTIES:
            event = getattr(editor.image.events, name)
            (event.connect if watching else event.disconnect)(self._follow_image)

    def _follow_image(self, _event: Any = None) -> None:
        for drawing in self.drawings:
            drawing.follow_image()
        self.views.redraw_soon()

    def _match_views(self, *_: Any) -> None:
        viewers = self.views.viewers if self.editor else []
        gone = self.drawings[len(viewers) :]
        self.drawings = self.drawings[: len(viewers)]
        for drawing in gone:
            drawing.remove()
        if self.editor:
            self.drawings += [Drawing(self.editor, viewer) for viewer in viewers[len(self.drawings) :]]
        self.views.redraw_soon()
        self.changed.emit()

    def _on_layer_removed(self, event: Any) -> None:
        if self.drawings and event.value is self.drawings[0].layer:
            QTimer.singleShot(0, self.close)

    def _draw(self) -> None:
        if self._soon.isActive():
            self._follow_panel()
        if not (editor := self.editor):
            return
        for drawing in self.drawings:
            drawing.update()
        count = editor.table.counts[editor.t]
        text = (
            f"t {editor.t}: " if editor.shape[0] > 1 else ""
        ) + f"{count:,} {'nucleus' if count == 1 else 'nuclei'} marked"
        self.views.main.canvas.overlays.text.update(
            {"text": text + (", complete" if editor.is_complete else ""), "visible": True}
        )
        self.changed.emit()
