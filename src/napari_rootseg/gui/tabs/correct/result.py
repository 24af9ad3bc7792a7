"""The part of the Correct tab for the nuclei that were found."""

from collections.abc import Callable

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QCheckBox, QLabel, QPushButton, QVBoxLayout, QWidget

from napari_rootseg.gui.correcting.controls import BINDINGS, MOUSE_HELP
from napari_rootseg.gui.correcting.editor import ResultEditor
from napari_rootseg.gui.shortcuts import key_sheet
from napari_rootseg.gui.widgets.fields import reporting, row, set_available
from napari_rootseg.gui.workspace import Workspace


class CorrectingPanel(QWidget):
    said = Signal(str)
    failed = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._corrector = corrector = workspace.corrector
        self.edit_button = QPushButton(checkable=True, toolTip="Add, delete, split and merge nuclei in any view.")
        self.delete_button = QPushButton("Delete", toolTip="Delete the selected nuclei.")
        self.split_button = QPushButton("Split", toolTip="Halve the selected nucleus across its longest axis.")
        self.merge_button = QPushButton("Merge", toolTip="Make the selected nuclei one.")
        self.undo_button = QPushButton("Undo", toolTip="Take back the last correction.")
        self.redo_button = QPushButton("Redo", toolTip="Make that correction again.")
        self.slab_box = QCheckBox("Thick slab", toolTip="Look through two diameters. A missed nucleus has no dot.")
        self._tools = QWidget()
        tools = QVBoxLayout(self._tools)
        tools.setContentsMargins(0, 0, 0, 0)
        tools.addLayout(row(self.delete_button, self.split_button, self.merge_button))
        tools.addLayout(row(self.slab_box, self.undo_button, self.redo_button))
        tools.addWidget(QLabel(key_sheet(MOUSE_HELP, BINDINGS)))
        layout = QVBoxLayout(self)
        layout.addWidget(self.edit_button)
        layout.addWidget(self._tools)

        self.edit_button.clicked.connect(self._switch)
        self.delete_button.clicked.connect(lambda: self._do(ResultEditor.delete))
        self.split_button.clicked.connect(lambda: self._do(ResultEditor.split))
        self.merge_button.clicked.connect(lambda: self._do(ResultEditor.merge))
        self.undo_button.clicked.connect(lambda: self._do(ResultEditor.undo))
        self.redo_button.clicked.connect(lambda: self._do(ResultEditor.redo))
        self.slab_box.clicked.connect(lambda shown: self._do(lambda editor: editor.show_slab(shown)))
        corrector.changed.connect(self._show)
        corrector.selection.changed.connect(self._show)
        self._show()

    def _switch(self, editing: bool) -> None:
        with reporting(self.failed):
            if editing:
                self._corrector.start()
                self._workspace.views.show_side_views(True)
            else:
                self._corrector.stop()
        self._show()

    def _do(self, act: Callable[[ResultEditor], None]) -> None:
        if self._corrector.editor:
            act(self._corrector.editor)

    def _show(self) -> None:
        editor = self._corrector.editor
        self.setVisible(self._corrector.has_result)
        self.edit_button.setChecked(editor is not None)
        self.edit_button.setText("Stop correcting" if editor else "Correct the nuclei")
        self._tools.setVisible(editor is not None)
        if editor:
            count = len(self._corrector.selection.points)
            self.slab_box.setChecked(editor.slab is not None)
            set_available(self.delete_button, count > 0, "Click a nucleus first.")
            set_available(self.split_button, count == 1, "Select one nucleus first.")
            set_available(self.merge_button, count > 1, "Select two or more first, with Shift+click.")
            set_available(self.undo_button, editor.analysis.can_undo, "Nothing has been corrected.")
            set_available(self.redo_button, self._corrector.can_redo, "Nothing has been undone.")
