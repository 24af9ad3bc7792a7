"""The table of this time point's marks, and the strip of counts for every time point."""

from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from napari_rootseg.gui.annotations.editor import NO_ROWS, AnnotationEditor
from napari_rootseg.nuclei.marks import Region

_SHOWN = Qt.ItemDataRole.DisplayRole
_COLUMNS = ("z", "y", "x", "radius", "kind")


class _Model(QAbstractTableModel):
    """Cells are made as they are shown, so the size of the table costs nothing."""

    def __init__(self, view: "_View") -> None:
        super().__init__(view)
        self._view = view
        self.shape = (0, 0)

    def rowCount(self, _parent: QModelIndex | None = None) -> int:
        return self.shape[0]

    def columnCount(self, _parent: QModelIndex | None = None) -> int:
        return self.shape[1]

    def data(self, index: QModelIndex, role: int = _SHOWN) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignCenter
        return self._view.cell(index.row(), index.column()) if role == _SHOWN else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _SHOWN) -> Any:
        return self._view.heading(section) if role == _SHOWN and orientation == Qt.Orientation.Horizontal else None


class _View(QTableView):
    editor: AnnotationEditor

    def __init__(self) -> None:
        super().__init__()
        self.setModel(_Model(self))
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(20)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.clicked.connect(lambda index: self.jump(index.row(), index.column()))

    def cell(self, row: int, column: int) -> str:
        raise NotImplementedError

    def heading(self, column: int) -> str:
        raise NotImplementedError

    def jump(self, row: int, column: int) -> None:
        raise NotImplementedError

    def show_cells(self, shape: tuple[int, int], current: tuple[int, int] | None = None) -> None:
        model = self.model()
        if shape != model.shape:
            model.beginResetModel()
            model.shape = shape
            model.endResetModel()
        self.setCurrentIndex(model.index(*current) if current else QModelIndex())
        self.viewport().update()


class MarksTable(_View):
    def __init__(self) -> None:
        super().__init__()
        self._rows = NO_ROWS
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.setToolTip("The marks at this time point, in voxels from 0. Click one to go there.")
        self.setFixedHeight(130)

    def show_editor(self, editor: AnnotationEditor) -> None:
        self.editor = editor
        self._rows = editor.table.rows_at(editor.t)
        current = (int(np.searchsorted(self._rows, editor.selected[0])), 0) if len(editor.selected) else None
        self.show_cells((len(self._rows), len(_COLUMNS)), current)

    def cell(self, row: int, column: int) -> str:
        mark = self.editor.table.marks[self._rows[row]]
        if column < 3:
            return f"{mark['place'][column + 1]:.1f}"
        if column == 3:
            return "" if np.isnan(mark["radius"]) else f"{mark['radius']:.3g}"
        return "artefact" if mark["artefact"] else "detected" if mark["detected"] else "clicked"

    def heading(self, column: int) -> str:
        return _COLUMNS[column]

    def jump(self, row: int, column: int) -> None:
        self.editor.show_row(self._rows[row])


class CountsStrip(_View):
    def __init__(self) -> None:
        super().__init__()
        self.horizontalHeader().setDefaultSectionSize(58)
        self.setToolTip("Nuclei at each time point; ✓ where it is complete. Click one to go there.")
        self.setFixedHeight(66)

    def show_editor(self, editor: AnnotationEditor) -> None:
        self.editor = editor
        self.setVisible(editor.shape[0] > 1)
        self.show_cells((1, editor.shape[0]), (0, editor.t))

    def cell(self, row: int, column: int) -> str:
        table = self.editor.table
        return f"{table.counts[column]:,}" + (" ✓" if Region(column) in table.regions else "")

    def heading(self, column: int) -> str:
        return f"t {column}"

    def jump(self, row: int, column: int) -> None:
        self.editor.go_to_time(column)
