"""Tracks through divisions, and correcting their links."""

from typing import Any

import numpy as np
from qtpy.QtWidgets import QCheckBox, QPushButton, QVBoxLayout, QWidget

from napari_rootseg.gui.tabs.measure.nuclei.layers import TrackLayer
from napari_rootseg.gui.tabs.measure.nuclei.measuring import Measuring
from napari_rootseg.gui.tabs.measure.nuclei.page import Page
from napari_rootseg.gui.widgets.fields import TextLabel, reporting, row, set_available
from napari_rootseg.gui.widgets.rows_table import RowsTable
from napari_rootseg.nuclei.corrections.kinds import LINK, UNLINK, correction_at
from napari_rootseg.nuclei.measure.census import Census
from napari_rootseg.nuclei.report import lineage_sentence


class LineagesPage(Page):
    """`setting` is the field of the option that asks for lineages."""

    def __init__(self, measuring: Measuring, setting: Any) -> None:
        super().__init__(measuring)
        self._tracks = TrackLayer(measuring, "lineages")
        self._earlier: np.ndarray | None = None
        self.track_box = QCheckBox(
            "Track lineages", toolTip="For nuclei that last. Saving and batches then have them too."
        )
        self.summary = TextLabel()
        self.table = RowsTable(220, "Click a track to go to its end.")
        self.from_button = QPushButton("Link from", toolTip="Remember the selected nucleus.")
        self.to_button = QPushButton("Link to", toolTip="The selected nucleus is the remembered one, or its daughter.")
        self.cut_button = QPushButton("Cut", toolTip="The selected nucleus follows from no other.")
        self.undo_button = QPushButton("Undo", toolTip="Take back the last correction.")
        self._tracked = QWidget()
        tracked = QVBoxLayout(self._tracked)
        tracked.setContentsMargins(0, 0, 0, 0)
        tracked.addWidget(self.summary)
        tracked.addWidget(self.table)
        tracked.addLayout(row(self.from_button, self.to_button, self.cut_button, self.undo_button))
        self.body.addWidget(self.track_box)
        self.body.addWidget(self._tracked)

        self.track_box.clicked.connect(lambda is_on: setattr(setting, "value", is_on))
        self.table.clicked.connect(self._go_to_track)
        self.from_button.clicked.connect(self._remember)
        self.to_button.clicked.connect(lambda: self._correct(LINK))
        self.cut_button.clicked.connect(lambda: self._correct(UNLINK))
        self.undo_button.clicked.connect(self._undo)
        self.workspace.corrector.selection.changed.connect(self._show_buttons)

    def fill(self, census: Census) -> None:
        self.track_box.setChecked(census.options.lineages)
        self._tracked.setVisible(census.lineage is not None)
        if lineage := census.lineage:
            graph = {track: [mother] for track, mother in enumerate(lineage.mothers.tolist(), 1) if mother}
            self._tracks.show(lineage.tracks, graph)
            self.summary.setText(lineage_sentence(lineage))
            self.table.show_rows(lineage.track_rows())
        self._show_buttons()

    def _show_buttons(self) -> None:
        points = self.workspace.corrector.selection.points
        is_other_time = len(points) == 1 and self._earlier is not None and self._earlier[0] != points[0, 0]
        for button in (self.from_button, self.cut_button):
            set_available(button, len(points) == 1, "Click a nucleus first.")
        set_available(
            self.to_button, bool(is_other_time), "Press Link from, then click a nucleus at another time point."
        )
        census = self.measuring.census
        set_available(self.undo_button, bool(census and census.corrections), "Nothing has been corrected.")

    def _go_to_track(self, index: Any) -> None:
        if self.measuring.census and (lineage := self.measuring.census.lineage):
            self.measuring.select(lineage.spans[index.row(), 1:])

    def _remember(self) -> None:
        self._earlier = self.workspace.corrector.selection.points[0]
        self.workspace.work.say("Go to another time point, click the same nucleus or a daughter, and press Link to.")
        self._show_buttons()

    def _correct(self, kind: str) -> None:
        assert self.measuring.census is not None
        points = self.workspace.corrector.selection.points
        if kind == LINK:
            points = np.vstack([self._earlier, points])
        with reporting(self.measuring.failed):
            in_order = points[points[:, 0].argsort()]
            self.workspace.corrector.add([correction_at(kind, in_order, 0, self.measuring.census.volume)])
            self.workspace.work.say("")

    def _undo(self) -> None:
        with reporting(self.measuring.failed):
            self.workspace.corrector.analysis.undo()
            self.measuring.follow_soon()
