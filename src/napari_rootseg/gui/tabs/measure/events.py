"""Events, counts over time, and distances from the root's tip."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QComboBox, QPushButton, QVBoxLayout, QWidget

from napari_rootseg.errors import RootsegError
from napari_rootseg.gui import images
from napari_rootseg.gui.tabs.measure.layers import EventLayers
from napari_rootseg.gui.views import gestures
from napari_rootseg.gui.widgets.fields import TextLabel, folded, options_form, reporting, row, set_available
from napari_rootseg.gui.widgets.plots import Plot
from napari_rootseg.gui.widgets.rows_table import RowsTable
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.nuclei.events.edits import EventEdits
from napari_rootseg.nuclei.events.options import LinkOptions
from napari_rootseg.nuclei.events.plots import timeline_plots
from napari_rootseg.nuclei.events.timeline import Timeline
from napari_rootseg.nuclei.report import events_sentence
from napari_rootseg.nuclei.result import LinkedMarks, NucleiDetection
from napari_rootseg.nuclei.task import NUCLEI
from napari_rootseg.progress import Progress

SOURCES = ("What was found", "My annotations")
_SHOWN = ("event", "start_t", "end_t", "duration_min", "from_tip_{}", "from_axis_{}", "cut_at_start", "cut_at_end")


class EventsBox(QWidget):
    """An edit is on the disk before it is shown. What is shown goes when its points or settings change."""

    said = Signal(str)
    failed = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.timeline: Timeline | None = None
        self._layers: EventLayers | None = None
        self._measured: Any = None
        self._clicks: list[np.ndarray] = []
        self.source_box = QComboBox(toolTip="The points to link and to measure.")
        self.source_box.addItems(SOURCES)
        self.source_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.measure_button = QPushButton("Measure", toolTip="Link the nuclei into events, and find the root's axis.")
        self.join_button = QPushButton("Join", toolTip="Make the two selected events one.")
        self.split_button = QPushButton("Split", toolTip="Start a new event at the time point that is shown.")
        self.undo_button = QPushButton("Undo", toolTip="Take back the last join or split.")
        self.axis_button = QPushButton("Click the axis", checkable=True, toolTip="The tip, then a place up the root.")
        self.unclick_button = QPushButton("Automatic axis", toolTip="Forget your clicks, and find the axis again.")
        self.save_button = QPushButton("Save…", toolTip="Tables, plots as PNG and SVG, and a picture to check.")
        self.summary = TextLabel()
        self.table = RowsTable(150, "Click an event to go there. Ctrl+click a second to join.")
        self.plots = {"counts": Plot(140), "from_tip": Plot(130)}
        self.options = options_form(LinkOptions)
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self._drop_if_outdated)
        self._lay_out()
        self._connect()
        self._show(None)

    def measure(self) -> None:
        with reporting(self.failed):
            work = self._work()
            measured = self._subject()

            def show(timeline: Timeline) -> None:
                self._measured = measured
                self._show(timeline)
                self.said.emit("")

            self._workspace.work.start("Measuring…", lambda progress: work(progress).timeline, show)

    def save(self, directory: Path) -> None:
        with reporting(self.failed):
            self._workspace.work.save(self._work(), directory)

    def join(self) -> None:
        self._edit(lambda timeline: timeline.joined(*(row + 1 for row in self.table.selected)))

    def split(self) -> None:
        self._edit(lambda timeline: timeline.split(self.table.selected[0] + 1, round(self._here()[0])))

    def set_axis(self, coords: list[Any]) -> None:
        self._edit(lambda timeline: replace(timeline, edits=timeline.edits.with_axis(coords)))

    def hideEvent(self, _event: Any) -> None:
        self.axis_button.setChecked(False)

    @property
    def _stack(self) -> Any:
        return images.stack_of(self._workspace.image_panel.layer)

    def _subject(self) -> Any:
        editor = self._workspace.annotator.editor
        points = (
            self._workspace.results.result()
            if self.source_box.currentIndex() == 0
            else editor and editor.table.snapshot().nuclei.tobytes()
        )
        return points, self._workspace.image_panel.layer is not None and self._stack.layout, self.options.asdict()

    def _work(self) -> Callable[[Progress], Any]:
        workspace = self._workspace
        volume = workspace.image_panel.volume(NUCLEI)
        result = workspace.results.result()
        if not isinstance(result, NucleiDetection):
            self.source_box.setCurrentIndex(1)
        elif self.source_box.currentIndex() == 0:
            return workspace.whole_result()
        if not len(marks := workspace.annotator.open().table.snapshot().nuclei):
            raise RootsegError("There are no nuclei to measure. Press Find nuclei, or mark some in the Correct tab.")
        diameter = workspace.settings.typed_diameter()
        settings = self.options.asdict() | {"edits": EventEdits.load(self._stack)}
        return lambda progress: LinkedMarks.of(marks, volume, diameter, progress=progress, **settings)

    def _lay_out(self) -> None:
        self._body = QWidget()
        body = QVBoxLayout(self._body)
        layout = QVBoxLayout(self)
        for widget in (self.summary, *self.plots.values(), self.table):
            body.addWidget(widget)
        body.addLayout(row(self.join_button, self.split_button, self.undo_button))
        body.addLayout(row(self.axis_button, self.unclick_button))
        layout.addLayout(row(self.source_box, self.measure_button, self.save_button, stretching=self.source_box))
        layout.addWidget(self._body)
        layout.addWidget(
            folded("Advanced", self.options.native, is_open=self._workspace.settings.bind(self.options, "linking"))
        )
        for each in (body, layout):
            each.setContentsMargins(0, 0, 0, 0)

    def _connect(self) -> None:
        workspace = self._workspace
        self.measure_button.clicked.connect(self.measure)
        self.join_button.clicked.connect(self.join)
        self.split_button.clicked.connect(self.split)
        self.undo_button.clicked.connect(lambda: self._edit(Timeline.without_last_edit))
        self.unclick_button.clicked.connect(lambda: self.set_axis([]))
        self.axis_button.toggled.connect(self._listen_for_clicks)
        self.save_button.clicked.connect(lambda: workspace.ask_for_results_folder(self.save))
        self.table.clicked.connect(lambda index: self._go_to_event(index.row()))
        self.table.selectionModel().selectionChanged.connect(self._show_buttons)
        self.plots["counts"].clicked.connect(self._go_to_time)
        self.plots["from_tip"].clicked.connect(self._go_to_distance)
        for signal in (
            workspace.results.changed,
            workspace.annotator.changed,
            self.source_box.currentIndexChanged,
            self.options.changed,
        ):
            signal.connect(self._check_soon)

    def _check_soon(self, *_: Any) -> None:
        if self.timeline:
            self._soon.start()

    def _drop_if_outdated(self) -> None:
        if self.timeline and self._subject() != self._measured:
            self._show(None)

    def _edit(self, change: Callable[[Timeline], Timeline]) -> None:
        with reporting(self.failed):
            if self.timeline:
                changed = change(replace(self.timeline, edits=EventEdits.load(self._stack)))
                changed.edits.save(self._stack)
                self._show(changed)

    def _show(self, timeline: Timeline | None) -> None:
        self.timeline = timeline
        if self._layers:
            self._layers.remove()
        self._body.setVisible(timeline is not None)
        self.axis_button.setChecked(False)
        if timeline:
            self._layers = EventLayers(self._workspace.views.main, self._workspace.image_panel.layer, timeline)
            self.summary.setText(f"{len(timeline.points):,} nuclei. {events_sentence(timeline)}")
            self.table.show_rows(timeline.event_rows(), [name.format(timeline.stack.unit) for name in _SHOWN])
            drawings = timeline_plots(timeline)
            for name, plot in self.plots.items():
                plot.setVisible(name in drawings)
                if name in drawings:
                    with plot.drawing() as axes:
                        drawings[name](axes)
            self._show_buttons()

    def _show_buttons(self, *_: Any) -> None:
        edits = self.timeline.edits if self.timeline else EventEdits()
        selected = len(self.table.selected)
        set_available(self.join_button, selected == 2, "Select two events first, with Ctrl+click.")
        set_available(self.split_button, selected == 1, "Select one event first.")
        set_available(self.undo_button, bool(edits.links), "Nothing has been joined or split.")
        set_available(self.unclick_button, bool(edits.axis), "The axis is automatic already.")

    def _here(self, world: Any = None) -> np.ndarray:
        """Return the (t, z, y, x) voxel of a place in the world, by default that of the sliders."""
        point = self._workspace.image_panel.image.world_to_data(
            self._workspace.views.main.dims.point if world is None else world
        )
        return np.r_[round(point[0]) if len(point) == 4 else 0, point[-3:]]

    def _go_to_event(self, index: int) -> None:
        assert self.timeline is not None
        self._workspace.go_to(self.timeline.points[self.timeline.spans[index, 0]])

    def _go_to_time(self, time: float) -> None:
        assert self.timeline is not None
        self._workspace.go_to_time(round(time / (self.timeline.stack.interval or 1)))

    def _go_to_distance(self, distance: float) -> None:
        assert self.timeline is not None
        index = int(np.abs(self.timeline.distances[self.timeline.spans[:, 0], 0] - distance).argmin())
        self.table.selectRow(index)
        self._go_to_event(index)

    def _listen_for_clicks(self, listening: bool) -> None:
        self._clicks = []
        callbacks = self._workspace.views.main.mouse_drag_callbacks
        if listening:
            callbacks.append(self._on_press)
            advice = "Go to the slice through the root's middle. Click its tip, then a place up the root."
            self._workspace.mode.enter(self, advice, lambda: self.axis_button.setChecked(False))
        else:
            self._workspace.mode.leave(self)
            callbacks.remove(self._on_press)

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        if (
            gestures.is_free(viewer, event)
            and event.button == gestures.LEFT
            and not (yield from gestures.follow(viewer, event))
        ):
            self._clicks.append(self._here(event.position))
            if len(self._clicks) == 2:
                # napari is still going through its callbacks, which this would change.
                QTimer.singleShot(0, self._take_clicks)

    def _take_clicks(self) -> None:
        self.set_axis([click.tolist() for click in self._clicks[:2]])
        self.axis_button.setChecked(False)
