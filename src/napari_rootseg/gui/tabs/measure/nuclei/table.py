"""Every measure of every nucleus, and the nuclei in the colours of one."""

from typing import Any

from qtpy.QtWidgets import QLabel

from napari_rootseg.gui.tabs.measure.nuclei.layers import ColourLayer
from napari_rootseg.gui.tabs.measure.nuclei.measuring import Measuring
from napari_rootseg.gui.tabs.measure.nuclei.page import Page, offer
from napari_rootseg.gui.widgets.columns_table import ColumnsTable
from napari_rootseg.gui.widgets.fields import TextLabel, narrow_box, row
from napari_rootseg.nuclei.measure.census import Census


class TablePage(Page):
    def __init__(self, measuring: Measuring) -> None:
        super().__init__(measuring)
        self._layer: ColourLayer | None = None
        self._is_syncing = False
        self.table = ColumnsTable(300, "Click a heading to sort, and a row to go to its nucleus.")
        self.colour_box = narrow_box("The column whose values colour the nuclei.")
        self.legend = TextLabel()
        self.body.addLayout(row(QLabel("Colour by"), self.colour_box, stretching=self.colour_box))
        self.body.addWidget(self.legend)
        self.body.addWidget(self.table)
        self.colour_box.activated.connect(self._colour)
        self.table.selectionModel().selectionChanged.connect(self._select_nuclei)
        self.table.model().modelReset.connect(self._select_rows)
        self.workspace.corrector.selection.changed.connect(self._select_rows)
        measuring.changed.connect(self._colour)

    def colour_by(self, column: str) -> None:
        self._offer_columns()
        self.colour_box.setCurrentIndex(max(0, self.colour_box.findData(column)))
        self._colour()

    def fill(self, census: Census) -> None:
        times = {"t": census.timeline.times} if census.volume.has_time else {}
        classes = {name: values for name, values in census.columns.items() if name not in census.numbers}
        self.table.show_columns(times | classes | census.columns)

    def _offer_columns(self) -> None:
        if census := self.measuring.census:
            offer(self.colour_box, {"Nothing": ""} | {name: name for name in census.columns})

    def _colour(self, *_: Any) -> None:
        self._offer_columns()
        census = self.measuring.census
        column = self.colour_box.currentData() if census else ""
        if self._layer and not (column and self._layer.fits(self.measuring.measured, column)):
            self._layer.remove()
            self._layer = None
        if census and column:
            self._layer = self._layer or ColourLayer(self.workspace, self.measuring.measured, column)
            self.legend.setText(self._layer.show(census))
        self.legend.setVisible(self._layer is not None)

    def _select_nuclei(self, *_: Any) -> None:
        if self.measuring.census and not self._is_syncing:
            self._is_syncing = True
            self.measuring.select(self.table.selected)
            self._is_syncing = False

    def _select_rows(self) -> None:
        if self.measuring.census is self._filled and not self._is_syncing:
            self._is_syncing = True
            self.table.select(self.measuring.selected)
            self._is_syncing = False
