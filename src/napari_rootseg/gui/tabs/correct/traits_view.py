"""A tracing's traits: a table, and the length at each depth."""

from collections import Counter

from qtpy.QtWidgets import QAbstractItemView, QTableWidget, QTableWidgetItem, QVBoxLayout, QWidget

from napari_rootseg.gui.widgets.plots import Plot
from napari_rootseg.reporting.plots import COLOURS
from napari_rootseg.roots.tree.tracing import Tracing
from napari_rootseg.roots.tree.traits import depth_rows, trait_rows
from napari_rootseg.scoring import Row

_LABELS = ("level", "plant", "order", "root", "parent_root")
_UNITS = {"mm": "mm", "mm2": "mm²", "mm3": "mm³", "px": "px", "px2": "px²", "px3": "px³", "deg": "°"}


class TraitsView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.table = QTableWidget(toolTip="Export… saves these for each root too.")
        self._plot = Plot()
        self.table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.table.verticalHeader().setDefaultSectionSize(20)
        self.table.horizontalHeader().setDefaultSectionSize(66)
        self.table.setFixedHeight(300)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.table)
        layout.addWidget(self._plot)

    def show_tracing(self, tracing: Tracing) -> None:
        columns = trait_rows(tracing, with_roots=False)
        has_several = sum(column["level"] == "plant" for column in columns) > 1
        columns = [column for column in columns if has_several or column["level"] != "plant"]
        names = [name for name in columns[0] if name not in _LABELS]
        self.table.setRowCount(len(names))
        self.table.setColumnCount(len(columns))
        self.table.setVerticalHeaderLabels(list(map(_label, names)))
        self.table.setHorizontalHeaderLabels([_heading(column, has_several) for column in columns])
        for row, name in enumerate(names):
            for index, column in enumerate(columns):
                value = column[name]
                text = "" if value is None else f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
                self.table.setItem(row, index, QTableWidgetItem(text))
        self._draw_profile(tracing)

    def _draw_profile(self, tracing: Tracing) -> None:
        with self._plot.drawing() as axes:
            stacked: Counter[float] = Counter()
            for row in sorted(depth_rows(tracing), key=lambda row: row["order"]):
                _, order, top, bottom, length = row.values()
                axes.barh(top, length, 0.9 * (bottom - top), stacked[top], align="edge", color=COLOURS[min(order, 3)])
                stacked[top] += length
            axes.invert_yaxis()
            axes.set(xlabel=f"Root length, {tracing.unit}", ylabel=f"Depth, {tracing.unit}")


def _label(name: str) -> str:
    *words, last = name.removeprefix("total_").removeprefix("mean_").split("_")
    return (
        f"{' '.join(words)}, {_UNITS[last]}" if last in _UNITS and "per" not in words else " ".join([*words, last])
    ).capitalize()


def _heading(column: Row, has_several: bool) -> str:
    if column["level"] == "order":
        return f"{column['plant']}: order {column['order']}" if has_several else f"Order {column['order']}"
    return "All" if column["level"] == "all" else f"Plant {column['plant']}"
