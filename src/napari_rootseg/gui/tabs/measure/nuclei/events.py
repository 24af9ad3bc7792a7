"""Events, and counts over time."""

from typing import Any

import numpy as np
from qtpy.QtWidgets import QPushButton

from napari_rootseg.gui.tabs.measure.nuclei.layers import TrackLayer
from napari_rootseg.gui.tabs.measure.nuclei.measuring import Measuring
from napari_rootseg.gui.tabs.measure.nuclei.page import Page
from napari_rootseg.gui.views.spheres import point_of
from napari_rootseg.gui.widgets.fields import TextLabel, row, set_available
from napari_rootseg.gui.widgets.plots import Plot
from napari_rootseg.gui.widgets.rows_table import RowsTable
from napari_rootseg.nuclei.events.plots import timeline_plots
from napari_rootseg.nuclei.events.timeline import Timeline
from napari_rootseg.nuclei.measure.census import CLASS_PREFIX, Census
from napari_rootseg.nuclei.measure.tallies import event_rows
from napari_rootseg.nuclei.report import events_sentence

_SHOWN = ("event", "start_t", "end_t", "duration_min", "from_tip_{}", "from_axis_{}", "cut_at_start", "cut_at_end")


class EventsPage(Page):
    def __init__(self, measuring: Measuring) -> None:
        super().__init__(measuring)
        self._tracks = TrackLayer(measuring, "events")
        self.join_button = QPushButton("Join", toolTip="Make the two selected events one.")
        self.split_button = QPushButton("Split", toolTip="Start a new event at the time point that is shown.")
        self.undo_button = QPushButton("Undo", toolTip="Take back the last join or split.")
        self.summary = TextLabel()
        self.table = RowsTable(150, "Click an event to go there. Ctrl+click a second to join.")
        self.plots = {"counts": Plot(140), "from_tip": Plot(130)}
        for widget in (self.summary, *self.plots.values(), self.table):
            self.body.addWidget(widget)
        self.body.addLayout(row(self.join_button, self.split_button, self.undo_button))

        self.join_button.clicked.connect(self.join)
        self.split_button.clicked.connect(self.split)
        self.undo_button.clicked.connect(lambda: measuring.edit_events(Timeline.without_last_edit))
        self.table.clicked.connect(lambda index: self._go_to_event(index.row()))
        self.table.selectionModel().selectionChanged.connect(self._show_buttons)
        self.plots["counts"].clicked.connect(self._go_to_time)
        self.plots["from_tip"].clicked.connect(self._go_to_distance)

    @property
    def timeline(self) -> Timeline:
        assert self.measuring.census is not None
        return self.measuring.census.timeline

    def join(self) -> None:
        self.measuring.edit_events(lambda timeline: timeline.joined(*(row + 1 for row in self.table.selected)))

    def split(self) -> None:
        t = int(point_of(self.workspace.image_panel.image, self.workspace.views.main.dims.point)[0])
        self.measuring.edit_events(lambda timeline: timeline.split(self.table.selected[0] + 1, t))

    def fill(self, census: Census) -> None:
        timeline = census.timeline
        self._tracks.show(timeline.events, {})
        self.summary.setText(events_sentence(timeline))
        names = [
            *(name.format(census.volume.unit) for name in _SHOWN),
            *(CLASS_PREFIX + name for name in census.classes),
        ]
        self.table.show_rows(event_rows(census), names)
        drawings = timeline_plots(timeline)
        for name, plot in self.plots.items():
            plot.setVisible(name in drawings)
            if name in drawings:
                with plot.drawing() as axes:
                    drawings[name](axes)
        self._show_buttons()

    def _show_buttons(self, *_: Any) -> None:
        selected = len(self.table.selected)
        set_available(self.join_button, selected == 2, "Select two events first, with Ctrl+click.")
        set_available(self.split_button, selected == 1, "Select one event first.")
        set_available(self.undo_button, bool(self.timeline.edits.links), "Nothing has been joined or split.")

    def _go_to_event(self, index: int) -> None:
        self.measuring.select(self.timeline.spans[index, :1])

    def _go_to_time(self, time: float) -> None:
        stack = self.timeline.stack
        times = stack.minutes if stack.interval else np.arange(stack.frame_count)
        self.workspace.go_to_time(int(np.abs(times - time).argmin()))

    def _go_to_distance(self, distance: float) -> None:
        index = int(np.abs(self.timeline.distances[self.timeline.spans[:, 0], 0] - distance).argmin())
        self.table.selectRow(index)
        self._go_to_event(index)
