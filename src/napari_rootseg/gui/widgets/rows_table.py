"""A table that only shows rows. It costs the same however many there are."""

import math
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
        set_up(self, self._model, height)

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
        return cell_text(self.rows[index.row()].get(self.names[index.column()]))

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return heading(self.names[section])
        return None


def set_up(table: QTableView, model: QAbstractTableModel, height: int) -> None:
    table.setModel(model)
    table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(20)
    table.horizontalHeader().setResizeContentsPrecision(_MEASURED_ROWS)
    table.horizontalHeader().setHighlightSections(False)  # That looks at every selected row.
    table.setFixedHeight(height)


def heading(name: str) -> str:
    return name.replace("_um3", ", µm³").replace("_um", ", µm").replace("_", " ")


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.{3 if abs(value) < 10 else 1}f}"
    if isinstance(value, bool):
        return "yes" if value else ""
    return "" if value is None else str(value)
