"""The Correct tab."""

from pathlib import Path
from typing import Any

from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QCheckBox, QComboBox, QFileDialog, QFormLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from napari_rootseg.errors import RootsegError
from napari_rootseg.gui.annotations.annotator import Annotator
from napari_rootseg.gui.annotations.controls import BINDINGS, MOUSE_HELP
from napari_rootseg.gui.annotations.drawing import ARTEFACT, CLICKED, COLOURS, COMPLETE_COLOUR, DETECTED
from napari_rootseg.gui.annotations.editor import AnnotationEditor, Tool
from napari_rootseg.gui.results import Results
from napari_rootseg.gui.shortcuts import key_sheet
from napari_rootseg.gui.tabs.correct.importing import ImportDialog
from napari_rootseg.gui.tabs.correct.mark_tables import CountsStrip, MarksTable
from napari_rootseg.gui.widgets.fields import (
    LengthField,
    TextLabel,
    ask_where_to_save,
    folded,
    legend_text,
    narrow_box,
    reporting,
    row,
    set_available,
)
from napari_rootseg.io.volume import SYMBOLS
from napari_rootseg.nuclei.annotations.locations import POINTS
from napari_rootseg.nuclei.annotations.verdicts import adopted
from napari_rootseg.nuclei.marks import is_outside
from napari_rootseg.nuclei.points.export import export_points
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.nuclei.task import NUCLEI

_EXPORTS = {"x, y, z, t table": ".csv", "ImageJ ROI set": ".zip", "ImageJ multi-point ROI": ".roi"}
_TOOL_TIPS = {
    Tool.NUCLEUS: "Click each nucleus.",
    Tool.ARTEFACT: "Click what looks like a nucleus but isn't. Fine-tuning learns to pass it over.",
    Tool.BOX: "Drag a box in which every nucleus is marked. Drag in a side view to limit its depth. Click to remove.",
}
_STATUS_MILLISECONDS = 1000


class AnnotatePanel(QWidget):
    """While the `results` show nuclei, each edit of a mark corrects them."""

    said = Signal(str)
    failed = Signal(str)

    def __init__(self, annotator: Annotator, results: Results) -> None:
        super().__init__()
        self._annotator = annotator
        self._results = results
        self._result = results.result
        self._shown: Any = None
        self._outside_count = 0
        self.edit_button = QPushButton(
            "Start annotating", checkable=True, toolTip="Mark nuclei as spheres, with or without a model."
        )
        self.take_button = QPushButton(
            "Take detections", toolTip="Make a mark of each nucleus that was found, for fine-tuning."
        )
        self.adopt_button = QPushButton(
            "Correct the result by these marks",
            toolTip="For marks that were imported, or made before the nuclei were found.",
        )
        self.import_button = QPushButton("Import…", toolTip="From FIJI, napari, TrackMate, Imaris or a table.")
        self.export_button = QPushButton("Export…", toolTip="As an x, y, z, t table or as ImageJ ROIs.")
        self.undo_button = QPushButton("Undo", toolTip="Take back the last edit.")
        self.redo_button = QPushButton("Redo", toolTip="Make that edit again.")
        self.tool_box = QComboBox(toolTip="What a click marks.")
        self.version_box = narrow_box("These annotations exist in several versions.")
        self.tool_box.addItems(tool.value for tool in Tool)
        self.radius_field = LengthField("radius", "")
        self._radius_unit = QLabel()
        self.radius_field.setToolTip("Of new spheres, and of the selected ones.")
        self.snap_box = QCheckBox("Snap to centre", toolTip="Move each click to the middle of the bright body, in 3D.")
        self.ghost_box = QCheckBox("Ghosts", toolTip="Show the previous time point's nuclei faintly.")
        self.complete_box = QCheckBox(
            "This time point is complete",
            toolTip="Every nucleus in it is marked. Fine-tuning then takes all the rest as background.",
        )
        self.counts = CountsStrip()
        self.table = MarksTable()
        self.status = TextLabel()
        self._lay_out()
        self._connect()
        self._show()

    def take_detections(self) -> None:
        with reporting(self.failed):
            if not isinstance(result := self._result(), NucleiDetection):
                raise RootsegError("There are no detections yet. Press Find nuclei first.")
            editor = self._annotator.open()
            marks = editor.document.unmarked(found := result.marks)
            # Where the user has marked every nucleus, a detection without a mark is wrong.
            marks = marks[~editor.table.snapshot().is_complete_at(marks["place"])]
            rest = " The others are already marked, or lie in complete regions." if len(marks) < len(found) else ""
            self.said.emit(f"Added {len(marks):,} of {len(found):,} detections.{rest}")
            editor.add(marks)
            self._switch(True)

    def adopt_marks(self) -> None:
        with reporting(self.failed):
            result = self._result()
            if not (self._results.analysis and isinstance(result, NucleiDetection)):
                raise RootsegError("There are no detections yet. Press Find nuclei first.")
            verdicts = adopted(self._annotator.open().table.snapshot(), result)
            self._results.analysis.correct(lambda earlier: dict.fromkeys((*earlier, *verdicts)))
            self.said.emit(f"The marks differ from what the model found in {len(verdicts):,} nuclei.")

    def import_file(self, path: Path) -> ImportDialog:
        """Open the preview, and return it."""
        editor = self._annotator.open()
        dialog = ImportDialog(path, editor, self)
        dialog.accepted.connect(lambda: self.said.emit(f"Added {len(dialog.marks):,} points from {path.name}."))
        dialog.accepted.connect(lambda: editor.add(dialog.marks))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()
        return dialog

    def export_file(self, path: Path) -> None:
        with reporting(self.failed):
            editor = self._annotator.open()
            if path.name.lower().endswith(POINTS):
                raise RootsegError(f"{path}: names that end in {POINTS} are kept for annotations. Choose another.")
            coords = editor.table.snapshot().nuclei["place"]
            export_points(path, coords, editor.document.store.layout)
            self.said.emit(f"Exported {len(coords):,} points to {path}")

    def _lay_out(self) -> None:
        self._body = QWidget()
        keys = folded("Mouse and keys", QLabel(key_sheet(MOUSE_HELP, BINDINGS), wordWrap=True))
        form = QFormLayout(self._body)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Mark", self.tool_box)
        form.addRow("Radius", row(self.radius_field, self._radius_unit, self.undo_button, self.redo_button))
        form.addRow(row(self.snap_box, self.ghost_box))
        colours = {"clicked": CLICKED, "detected": DETECTED, "not a nucleus": ARTEFACT}
        key = QLabel(legend_text({name: COLOURS[style] for name, style in colours.items()}))
        for widget in (
            row(self.complete_box, QLabel(legend_text({"": COMPLETE_COLOUR}))),
            self.adopt_button,
            self.counts,
            self.table,
            key,
            self.version_box,
            self.status,
        ):
            form.addRow(widget)
        layout = QVBoxLayout(self)
        layout.addWidget(self.edit_button)
        layout.addLayout(row(self.take_button, self.import_button, self.export_button))
        layout.addWidget(self._body)
        layout.addWidget(keys)
        layout.addStretch()

    def _connect(self) -> None:
        self._annotator.changed.connect(self._show)
        self.edit_button.clicked.connect(self._switch)
        self.take_button.clicked.connect(self.take_detections)
        self.adopt_button.clicked.connect(self.adopt_marks)
        self._results.changed.connect(self._show)
        self.import_button.clicked.connect(self._ask_for_import)
        self.export_button.clicked.connect(self._ask_for_export)
        self.undo_button.clicked.connect(lambda: self._editor.undo())
        self.redo_button.clicked.connect(lambda: self._editor.redo())
        self.complete_box.clicked.connect(lambda complete: self._editor.set_complete(complete))
        self.radius_field.editingFinished.connect(self._apply_radius)
        self.version_box.activated.connect(lambda: self._annotator.open(self.version_box.currentData()))
        self.tool_box.currentIndexChanged.connect(lambda index: self.said.emit(_TOOL_TIPS[list(Tool)[index]]))
        for signal in (self.tool_box.currentIndexChanged, self.snap_box.toggled, self.ghost_box.toggled):
            signal.connect(self._apply_options)
        # Saving goes on in the background, and may have something to say.
        QTimer(self, interval=_STATUS_MILLISECONDS, timeout=self._show_status).start()

    @property
    def _editor(self) -> AnnotationEditor:
        assert self._annotator.editor is not None
        return self._annotator.editor

    def _switch(self, editing: bool) -> None:
        with reporting(self.failed):
            self._annotator.set_editing(editing)
            if editing:
                self._annotator.views.show_side_views(True)
        self._show()

    def _apply_options(self, *_: Any) -> None:
        if editor := self._annotator.editor:
            editor.tool, editor.snaps = Tool(self.tool_box.currentText()), self.snap_box.isChecked()
            editor.set_ghosts(self.ghost_box.isChecked())

    def _apply_radius(self) -> None:
        with reporting(self.failed):
            if self._annotator.editor and self.radius_field.isModified() and (radius := self.radius_field.length()):
                self.radius_field.setModified(False)
                self._editor.set_radius(radius)
        self.radius_field.clearFocus()

    def _ask_for_import(self) -> None:
        with reporting(self.failed):
            folder = str(self._annotator.open().document.store.home.folders[0])
            kinds = "Points (*.csv *.tsv *.txt *.xls *.roi *.zip *.xml);;All files (*)"
            if name := QFileDialog.getOpenFileName(self, "Import points", folder, kinds)[0]:
                self.import_file(Path(name))

    def _ask_for_export(self) -> None:
        if path := ask_where_to_save(self, "Export points", _EXPORTS, str(self._editor.document.store.home.folders[0])):
            self.export_file(path)

    def _show(self) -> None:
        editor = self._annotator.editor
        editing = self._annotator.is_editing
        self.edit_button.setChecked(editing)
        self.edit_button.setText("Stop annotating" if editing else "Start annotating")
        self._body.setVisible(editor is not None)
        set_available(self.export_button, editor is not None, "There are no marks yet.")
        if editor is None:
            self._shown = None
            return
        if not self._shown or self._shown[0] is not editor:
            self._show_new(editor)
        is_found = self._results.analysis is not None and self._results.analysis.task is NUCLEI
        self.adopt_button.setVisible(is_found and editor.table.row_count > 0)
        self._radius_unit.setText(SYMBOLS[editor.document.store.layout.unit or "um"])
        if self._shown != (state := (editor, editor.revision, editor.t)):
            self._shown = state
            set_available(self.undo_button, editor.document.can_undo, "There is nothing to undo.")
            set_available(self.redo_button, editor.document.can_redo, "Nothing has been undone.")
            self.complete_box.setChecked(editor.is_complete)
            self.counts.show_editor(editor)
            self.table.show_editor(editor)
            self._show_status()

    def _show_new(self, editor: AnnotationEditor) -> None:
        store = editor.document.store
        result = self._result()
        if isinstance(result, NucleiDetection) and result.diameter and not editor.document.has_radii:
            editor.document.radius = result.diameter / 2
        self.radius_field.show_length(editor.document.radius)
        self._outside_count = int(is_outside(editor.table.snapshot().marks["place"], editor.shape).sum())
        self.version_box.clear()
        for files in (versions := store.home.versions()):
            self.version_box.addItem(
                files.points.name + (" (elsewhere)" if files.folder != store.home.folders[0] else ""), files
            )
        self.version_box.setCurrentIndex(versions.index(store.files) if store.files in versions else -1)
        self.version_box.setVisible(len(versions) > 1)
        self._apply_options()

    def _show_status(self) -> None:
        if editor := self._annotator.editor:
            store = editor.document.store
            sentences = (
                store.status,
                self._outside_count and f"Saved points outside the image: {self._outside_count:,}. Check its axes.",
                f"{editor.table.counts.total():,} in all.",
                f"Saved in {store.files.points}" if store.files else "Each edit is saved at once.",
            )
            self.status.setText(" ".join(sentence for sentence in sentences if sentence))
            self.status.set_alarming(bool(store.status or self._outside_count))
