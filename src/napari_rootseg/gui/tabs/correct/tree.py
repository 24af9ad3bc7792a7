"""The part of the Correct tab for root trees."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari.layers import Labels
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QCheckBox, QComboBox, QFileDialog, QFormLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from napari_rootseg.analysis import Analysis
from napari_rootseg.gui.overlays import is_result
from napari_rootseg.gui.tabs.correct.fit_box import FitBox
from napari_rootseg.gui.tabs.correct.traits_view import TraitsView
from napari_rootseg.gui.tree.colours import Colouring
from napari_rootseg.gui.tree.editor import Tool
from napari_rootseg.gui.tree.rsml_layers import read_asking
from napari_rootseg.gui.widgets.fields import (
    TextLabel,
    ask_where_to_save,
    folded,
    legend_text,
    options_form,
    reporting,
    row,
    set_available,
)
from napari_rootseg.gui.widgets.layer_box import LayerBox, labels_on
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.roots.report import tree_sentence
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.roots.task import ROOTS
from napari_rootseg.roots.tracer.options import TraceOptions
from napari_rootseg.roots.tree.export import write_tracing
from napari_rootseg.roots.tree.tracing import Tracing

_EXPORTS = {"RSML": ".rsml", "Traits": ".csv", "DuMux grid": ".dgf", "SWC": ".swc", "VTK": ".vtk"}


class TreePanel(QWidget):
    said = Signal(str)
    failed = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._trees = workspace.trees
        self._overlay = workspace.trees.overlay
        self._image_panel = workspace.image_panel
        self._result = workspace.results.result
        self._measured: Tracing | None = None
        self.mask_box = LayerBox(
            workspace.views.main, lambda layer: isinstance(layer, Labels) and not is_result(layer), "Found roots"
        )
        self.mask_box.setToolTip("The mask to trace. If nothing has been found, the image itself is taken for one.")
        self.trace_button = QPushButton("Trace", toolTip="Make a new tree from that mask.")
        self.open_button = QPushButton("Open RSML…", toolTip="A tracing from any program.")
        self.export_button = QPushButton("Export…", toolTip="As RSML, DGF, SWC or VTK, or all traits as a table.")
        self.adopt_button = QPushButton(
            "Use this tree as the result", toolTip="It then stands in for the model's tree, in batches too."
        )
        self.undo_button = QPushButton("Undo", toolTip="Take back the last edit.")
        self.redo_button = QPushButton("Redo", toolTip="Make that edit again.")
        self.tool_box = QComboBox(toolTip="What a click on the tree does.")
        self.colour_box = QComboBox(toolTip="What the colours of the tree show.")
        self.tool_box.addItems(tool.value[0] for tool in Tool)
        self.colour_box.addItems(colouring.value for colouring in Colouring)
        self.all_box = QCheckBox("All slices", toolTip="Show the whole tree in each slice, not only what is near it.")
        self.options = options_form(TraceOptions)
        self.fit_box = FitBox()
        self.traits = TraitsView()
        self.summary = TextLabel()
        self._legend = QLabel(wordWrap=True)
        self._lay_out()
        self._connect()
        self._show()

    def trace(self) -> None:
        with reporting(self.failed):
            scan = self._image_panel.volume(ROOTS)
            layer = self.mask_box.layer
            result = self._result()
            self._trees.trace(
                labels_on(layer, scan) if layer else result if isinstance(result, RootSegmentation) else scan
            )

    def open_file(self, path: Path) -> None:
        with reporting(self.failed):
            self._trees.show_reference(read_asking(path))

    def export_file(self, path: Path) -> None:
        with reporting(self.failed):
            if self._trees.tracing:
                write_tracing(path, self._trees.tracing)
                self.said.emit(f"Saved {path}")

    def showEvent(self, _event: Any) -> None:
        self._show()

    def _lay_out(self) -> None:
        self._tools = QWidget()
        advanced = folded(
            "Advanced", self.options.native, is_open=self._workspace.settings.bind(self.options, "tracing")
        )
        form = QFormLayout(self._tools)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(row(self.tool_box, self.undo_button, self.redo_button, stretching=self.tool_box))
        form.addRow("Colour", row(self.colour_box, self.all_box, stretching=self.colour_box))
        form.addRow(self._legend)
        layout = QVBoxLayout(self)
        layout.addLayout(row(self.mask_box, self.trace_button, stretching=self.mask_box))
        layout.addLayout(row(self.open_button, self.export_button))
        for widget in (self.summary, self.adopt_button, self.fit_box, self._tools, self.traits, advanced):
            layout.addWidget(widget)
        layout.addStretch()

    def _connect(self) -> None:
        self._trees.changed.connect(self._show)
        self._trees.fitted.connect(self.fit_box.show_fit)
        self.adopt_button.clicked.connect(self._adopt)
        self.fit_box.changed.connect(lambda: self._trees.refit(self.fit_box.fit()))
        self.trace_button.clicked.connect(self.trace)
        self.open_button.clicked.connect(self._ask_for_file)
        self.export_button.clicked.connect(self._ask_for_export)
        self.undo_button.clicked.connect(lambda: self._step(Analysis.undo))
        self.redo_button.clicked.connect(lambda: self._step(Analysis.redo))
        self.tool_box.currentIndexChanged.connect(self._choose_tool)
        self.colour_box.currentIndexChanged.connect(self._show)
        self.all_box.toggled.connect(self._show)

    def _choose_tool(self, index: int) -> None:
        self._overlay.tool = list(Tool)[index]
        if index:
            self._workspace.mode.enter(self, self._overlay.tool.value[1], lambda: self.tool_box.setCurrentIndex(0))
        else:
            self._workspace.mode.leave(self)
        if self._trees.editor:
            self._trees.editor.picked = None
            self._show()

    def _step(self, step: Callable[[Analysis], None]) -> None:
        with reporting(self.failed):
            self._trees.step(step)

    def _adopt(self) -> None:
        with reporting(self.failed):
            self._trees.adopt_reference()

    def _ask_for_file(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a tracing", "", "RSML (*.rsml *.xml)")[0]:
            self.open_file(Path(name))

    def _ask_for_export(self) -> None:
        if path := ask_where_to_save(self, "Export the tree", _EXPORTS):
            self.export_file(path)

    def _show(self, *_: Any) -> None:
        editor = self._trees.editor
        tracing = self._trees.tracing
        self._overlay.colouring, self._overlay.shows_all = (
            Colouring(self.colour_box.currentText()),
            self.all_box.isChecked(),
        )
        self._overlay.refresh()
        self._legend.setText(legend_text(self._overlay.legend))
        self._tools.setVisible(editor is not None)
        self.traits.setVisible(tracing is not None)
        set_available(self.export_button, tracing is not None, "There is no tree yet. Press Find roots.")
        is_reference = self._trees.reference is not None
        analysis = self._trees.analysis if editor and not is_reference and self._image_panel.layer else None
        set_available(self.undo_button, bool(analysis and analysis.can_undo), "There is nothing to undo.")
        set_available(self.redo_button, bool(analysis and analysis.can_redo), "Nothing has been undone.")
        self.adopt_button.setVisible(is_reference)
        if not (editor and self._trees.unplaced):
            self.fit_box.hide()
        self.summary.setText(
            f"{tree_sentence(tracing)} {self._origin()}".strip()
            if tracing
            else "Press Find roots, or choose a mask and trace it."
        )
        if tracing and tracing is not self._measured and self.isVisible():
            self._measured = tracing
            self.traits.show_tracing(tracing)

    def _origin(self) -> str:
        trees = self._trees
        if trees.reference or trees.editor is None:
            return "This is a reference, and is in no result."
        return f"This is your own tree, from {trees.own_file.path}" if trees.own_file and trees.own_file.path else ""
