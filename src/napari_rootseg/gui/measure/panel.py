"""The Measure tab, which shows the part that suits the image."""

from typing import TYPE_CHECKING, Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_rootseg.gui.measure.events import EventsBox
from napari_rootseg.gui.measure.growth import GrowthBox
from napari_rootseg.nuclei.task import NUCLEI
from napari_rootseg.roots.task import ROOTS
from napari_rootseg.task import Task

if TYPE_CHECKING:
    from napari_rootseg.gui.dock import Dock


class MeasurePanel(QWidget):
    said = Signal(str)
    failed = Signal(str)

    def __init__(self, dock: "Dock") -> None:
        super().__init__()
        self.events = EventsBox(dock)
        self.growth = GrowthBox(dock)
        layout = QVBoxLayout(self)
        for part in (self.events, self.growth):
            layout.addWidget(part)
            part.said.connect(self.said)
            part.failed.connect(self.failed)
        layout.addStretch()

    def show_task(self, task: Task[Any] | None) -> None:
        self.events.setVisible(task is not ROOTS)
        self.growth.setVisible(task is not NUCLEI)
