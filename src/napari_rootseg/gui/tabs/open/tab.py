"""The Open tab: the image, its geometry, and a simulator for those who have none."""

from qtpy.QtWidgets import (
    QVBoxLayout,
    QWidget,
)

from napari_rootseg.gui.tabs.open.simulate import SimulateBox
from napari_rootseg.gui.widgets.fields import folded
from napari_rootseg.gui.workspace import Workspace


class OpenTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.simulate = SimulateBox(workspace)
        workspace.hear(self.simulate)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 6, 0, 0)
        layout.addWidget(workspace.image_panel)
        layout.addWidget(folded("Simulate a stack", self.simulate))
        layout.addStretch()
