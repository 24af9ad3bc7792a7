"""What was found, the threshold, the outline of the tissue or the pot, and saving."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtWidgets import (
    QFormLayout,
    QGroupBox,
    QPushButton,
)

from napari_rootseg.gui.presenters import presenter_of
from napari_rootseg.gui.threshold import ThresholdSlider
from napari_rootseg.gui.widgets.fields import TextLabel, reporting, row, set_available
from napari_rootseg.gui.workspace import Workspace


class ResultPanel(QGroupBox):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Result")
        self._workspace = workspace
        self._results = workspace.results
        self.summary = TextLabel()
        self.tree_summary = TextLabel()
        self.threshold = ThresholdSlider(workspace.results)
        self.undo_button = QPushButton("Undo a correction", toolTip="The last one, even if it was made on another day.")
        self.redo_button = QPushButton("Redo", toolTip="Make that correction again.")
        self.outline_button = QPushButton(toolTip="Choose where things count.")
        self.save_button = QPushButton("Save results…", toolTip="Into a folder that is named after the image.")

        form = QFormLayout(self)
        form.addRow(self.summary)
        form.addRow(self.tree_summary)
        form.addRow("Threshold", self.threshold)
        form.addRow(row(self.undo_button, self.redo_button))
        form.addRow(row(self.outline_button, self.save_button))

        self.undo_button.clicked.connect(lambda: self._step(workspace.corrector.undo))
        self.redo_button.clicked.connect(lambda: self._step(workspace.corrector.redo))
        self.outline_button.clicked.connect(self._results.edit_outline)
        self.save_button.clicked.connect(lambda: workspace.ask_for_results_folder(self.save))
        self._results.changed.connect(self._show)
        self._show()

    def save(self, directory: Path) -> None:
        with reporting(self._workspace.work.failed):
            self._workspace.work.save(self._workspace.whole_result(), directory)

    def _step(self, step: Callable[[], None]) -> None:
        with reporting(self._workspace.work.failed):
            step()

    def _show(self) -> None:
        analysis = self._results.analysis
        self.setVisible(analysis is not None)
        if analysis is None or analysis.task is None:
            return
        result = analysis.result
        can_redo = self._workspace.corrector.can_redo
        self.summary.set_alarming(bool(result.flags))
        self.summary.setText(analysis.task.sentence(result))
        presenter = presenter_of(result)
        self.tree_summary.setText(presenter.details(result))
        self.tree_summary.setVisible(bool(self.tree_summary.text()))
        self.outline_button.setVisible(presenter.outline is not None)
        if outline := presenter.outline:
            self.outline_button.setText(f"Edit the {outline.name}")
            self.outline_button.setToolTip(outline.tip)
        set_available(self.undo_button, bool(result.corrections), "Nothing has been corrected.")
        set_available(self.redo_button, can_redo, "Nothing has been undone.")
        for button in (self.undo_button, self.redo_button):
            button.setVisible(bool(result.corrections) or can_redo)
