"""The Measure tab, which shows the part that suits the image."""

from qtpy.QtWidgets import (
    QVBoxLayout,
    QWidget,
)

from napari_rootseg.gui.tabs.measure.growth import GrowthBox
from napari_rootseg.gui.tabs.measure.nuclei.panel import NucleiPanel
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.nuclei.task import NUCLEI
from napari_rootseg.roots.task import ROOTS


class MeasureTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.nuclei = NucleiPanel(workspace)
        self.growth = GrowthBox(workspace)
        workspace.hear(self.growth)
        layout = QVBoxLayout(self)
        layout.addWidget(self.nuclei)
        layout.addWidget(self.growth)
        layout.addStretch()
        workspace.results.changed.connect(self._show_task)
        self._show_task()

    def _show_task(self) -> None:
        self.nuclei.setVisible(self._workspace.task in (NUCLEI, None))
        self.growth.setVisible(self._workspace.task in (ROOTS, None))
