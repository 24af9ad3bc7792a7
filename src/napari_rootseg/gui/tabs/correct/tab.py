"""The Correct tab, which shows the editor that suits the image."""

from qtpy.QtWidgets import (
    QVBoxLayout,
    QWidget,
)

from napari_rootseg.gui.tabs.correct.nuclei import AnnotatePanel
from napari_rootseg.gui.tabs.correct.result import CorrectingPanel
from napari_rootseg.gui.tabs.correct.tree import TreePanel
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.nuclei.task import NUCLEI
from napari_rootseg.roots.task import ROOTS


class CorrectTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.tree = TreePanel(workspace)
        self.nuclei = AnnotatePanel(workspace.annotator, workspace.results)
        self.result = CorrectingPanel(workspace)
        workspace.hear(self.tree, self.nuclei, self.result)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.result)
        layout.addWidget(self.nuclei)
        layout.addWidget(self.tree)
        layout.addStretch()
        for changed in (workspace.results.changed, workspace.trees.changed, workspace.annotator.changed):
            changed.connect(self._show_task)
        workspace.corrector.changed.connect(self._show_task)
        self._show_task()

    def _show_task(self) -> None:
        workspace = self._workspace
        self.tree.setVisible(workspace.task in (ROOTS, None) or workspace.trees.tracing is not None)
        has_marks = workspace.task in (NUCLEI, None) or workspace.annotator.editor is not None
        self.nuclei.setVisible(has_marks and workspace.corrector.editor is None)
