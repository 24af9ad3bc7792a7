"""What the pages of measures share."""

from typing import Any

from qtpy.QtWidgets import QComboBox, QVBoxLayout, QWidget

from napari_rootseg.gui.tabs.measure.nuclei.measuring import Measuring
from napari_rootseg.nuclei.measure.census import Census


class Page(QWidget):
    """It is filled only while it can be seen."""

    def __init__(self, measuring: Measuring) -> None:
        super().__init__()
        self.measuring = measuring
        self.workspace = measuring.workspace
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(0, 0, 0, 0)
        self._filled: Census | None = None
        measuring.changed.connect(self._follow)

    def fill(self, census: Census) -> None:
        raise NotImplementedError

    def refill(self, *_: Any) -> None:
        self._filled = None
        self._follow()

    def showEvent(self, _event: Any) -> None:
        self._follow()

    def _follow(self) -> None:
        census = self.measuring.census
        if census is None or (census is not self._filled and self.isVisible()):
            self._filled = census
            if census:
                self.fill(census)


def offer(box: QComboBox, items: dict[str, Any], usual: Any = None) -> None:
    """Keep the choice if it is still there."""
    chosen = box.currentData()
    box.clear()
    for text, value in items.items():
        box.addItem(text, value)
    values = list(items.values())
    box.setCurrentIndex(
        next((values.index(each) for each in (chosen, usual) if each is not None and each in values), 0)
    )
