"""The Teach tab: reviewing, fine-tuning, scoring and choosing a model."""

from qtpy.QtWidgets import (
    QTabWidget,
)

from napari_rootseg.gui.tabs.teach.compare.panel import ComparePanel
from napari_rootseg.gui.tabs.teach.fine_tune.panel import TrainPanel
from napari_rootseg.gui.tabs.teach.models import ModelsPanel
from napari_rootseg.gui.tabs.teach.review.panel import ReviewPanel
from napari_rootseg.gui.workspace import Workspace


class TeachTab(QTabWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._mode = workspace.mode
        self.review = ReviewPanel(workspace)
        self.models = ModelsPanel(workspace)
        self.fine_tune = TrainPanel(workspace)
        self.compare = ComparePanel(workspace)
        workspace.hear(self.fine_tune, self.compare)
        self.currentChanged.connect(self._leave_mode)
        self.setTabToolTip(self.addTab(self.review, "Review"), "Teach it by a few answers, or audit its count.")
        self.setTabToolTip(self.addTab(self.fine_tune, "Fine-tune"), "Teach the model your data.")
        self.setTabToolTip(self.addTab(self.compare, "Compare"), "Score what the model found against a truth.")
        self.setTabToolTip(self.addTab(self.models, "Models"), "Choose, name and exchange models.")

    def _leave_mode(self, _index: int) -> None:
        self._mode.leave()

    def stop(self) -> None:
        self.compare.stop()
        self.fine_tune.scribbles.close()
