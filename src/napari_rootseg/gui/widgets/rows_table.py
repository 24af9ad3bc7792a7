"""A table that only shows rows. It costs the same however many there are."""

from collections.abc import Sequence
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QAbstractItemView, QTableView

from napari_rootseg.scoring import Row

_MEASURED_ROWS = 20


class RowsTable(QTableView):
    def __init__(self, height: int, tip: str) -> None:
        super().__init__(toolTip=tip)
        self._model = _Model(self)
        self.setModel(self._model)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(20)
        self.horizontalHeader().setResizeContentsPrecision(_MEASURED_ROWS)
        self.setFixedHeight(height)

    @property
    def rows(self) -> Sequence[Row]:
        return self._model.rows

    @property
    def selected(self) -> list[int]:
        return sorted(index.row() for index in self.selectionModel().selectedRows())

    def show_rows(self, rows: Sequence[Row], names: Sequence[str] = ()) -> None:
        """By default all columns are shown."""
        self._model.beginResetModel()
        self._model.rows, self._model.names = rows, names or list(dict.fromkeys(name for row in rows for name in row))
        self._model.endResetModel()
        self.setVisible(bool(rows))
        self.resizeColumnsToContents()


class _Model(QAbstractTableModel):
    rows: Sequence[Row] = ()
    names: Sequence[str] = ()

    def rowCount(self, _parent: QModelIndex | None = None) -> int:
        return len(self.rows)

    def columnCount(self, _parent: QModelIndex | None = None) -> int:
        return len(self.names)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self.rows[index.row()].get(self.names[index.column()])
        if isinstance(value, bool):
            return "yes" if value else ""
        return (
            ""
            if value is None
            else f"{value:.{3 if abs(value) < 10 else 1}f}"
            if isinstance(value, float)
            else str(value)
        )

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return self.names[section].replace("_um", ", µm").replace("_", " ")
        return None
