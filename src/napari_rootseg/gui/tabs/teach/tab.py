"""The Teach tab: fine-tuning a model, and scoring one."""

from qtpy.QtWidgets import (
    QTabWidget,
)

from napari_rootseg.gui.tabs.teach.compare.panel import ComparePanel
from napari_rootseg.gui.tabs.teach.fine_tune.panel import TrainPanel
from napari_rootseg.gui.workspace import Workspace


class TeachTab(QTabWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.fine_tune = TrainPanel(workspace)
        self.compare = ComparePanel(workspace)
        workspace.hear(self.fine_tune, self.compare)
        self.setTabToolTip(self.addTab(self.fine_tune, "Fine-tune"), "Teach the model your data.")
        self.setTabToolTip(self.addTab(self.compare, "Compare"), "Score what the model found against a truth.")

    def stop(self) -> None:
        self.compare.stop()
        self.fine_tune.scribbles.close()
