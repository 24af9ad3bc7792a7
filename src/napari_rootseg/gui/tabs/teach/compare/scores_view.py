"""The scores of a comparison, and of those that the user has kept to set beside it."""

from collections.abc import Sequence

from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_rootseg.gui.widgets.plots import Plot
from napari_rootseg.gui.widgets.rows_table import RowsTable
from napari_rootseg.reporting.scorecards import Scorecard, mean_rows, plot_curves
from napari_rootseg.scoring import Row


class ScoresView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.details = RowsTable(130, "The scores in detail.")
        self.means = RowsTable(130, "The means of all that were kept.")
        self._plot = Plot()
        self._plotted: list[list[Row]] = []
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self._plot, self.details, self.means):
            layout.addWidget(widget)

    def show_cards(self, card: Scorecard, kept: Sequence[Scorecard]) -> None:
        self.details.show_rows(card.rows)
        self.means.show_rows([row for row in mean_rows(kept) if row["score"].endswith("f1")])
        alike = [
            card,
            *(each for each in kept if (each.kind, each.file) == (card.kind, card.file) and each.model != card.model),
        ]
        self._plot.setVisible(bool(card.curve))
        if self._plotted != (curves := [each.curve for each in alike]):
            self._plotted = curves
            with self._plot.drawing() as axes:
                plot_curves(axes, alike)
