"""A table of columns that sorts. It costs the same however many rows there are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, QModelIndex, Qt
from qtpy.QtWidgets import QTableView

from napari_rootseg.gui.widgets.rows_table import cell_text, heading, set_up

_MOST_HIGHLIGHTED = 500


class ColumnsTable(QTableView):
    """A row is known by its place in the columns, however they are sorted."""

    def __init__(self, height: int, tip: str) -> None:
        super().__init__(toolTip=tip)
        self._model = _Model(self)
        set_up(self, self._model, height)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)

    @property
    def selected(self) -> np.ndarray:
        spans = [np.arange(span.top(), span.bottom() + 1) for span in self.selectionModel().selection()]
        return self._model.order[np.unique(np.concatenate([np.empty(0, int), *spans]))]

    def show_columns(self, columns: Mapping[str, np.ndarray]) -> None:
        is_new = list(columns) != self._model.names
        self._model.show(columns)
        if is_new:
            self.resizeColumnsToContents()

    def select(self, rows: np.ndarray) -> None:
        selection = QItemSelection()
        shown = np.argsort(self._model.order)[rows[:_MOST_HIGHLIGHTED]].tolist()
        for at in shown:
            selection.select(self._model.index(at, 0), self._model.index(at, len(self._model.names) - 1))
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        if shown:
            self.scrollTo(self._model.index(shown[0], max(0, self.columnAt(0))))


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.names: list[str] = []
        self.order = np.empty(0, int)
        self._columns: Mapping[str, np.ndarray] = {}
        self._sorting = "", False

    def show(self, columns: Mapping[str, np.ndarray]) -> None:
        """Empty cells come last, in either order."""
        self.beginResetModel()
        self._columns = columns
        self.names = list(columns)
        name, is_falling = self._sorting
        values = columns.get(name, np.arange(len(next(iter(columns.values()), ()))))
        ranks = values if values.dtype.kind == "f" else np.unique(values, return_inverse=True)[1]
        self.order = np.argsort(-ranks if is_falling and name in columns else ranks, kind="stable")
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self.names):
            self._sorting = self.names[column], order == Qt.SortOrder.DescendingOrder
            self.show(self._columns)

    def rowCount(self, _parent: QModelIndex | None = None) -> int:
        return len(self.order)

    def columnCount(self, _parent: QModelIndex | None = None) -> int:
        return len(self.names)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        return cell_text(self._columns[self.names[index.column()]][self.order[index.row()]].item())

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_asked = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return heading(self.names[section]) if is_asked else None
