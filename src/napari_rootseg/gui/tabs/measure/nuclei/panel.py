"""The part of the Measure tab for nuclei."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QPushButton, QTabBar, QVBoxLayout, QWidget

from napari_rootseg.gui.tabs.measure.nuclei.classes import ClassesPage
from napari_rootseg.gui.tabs.measure.nuclei.events import EventsPage
from napari_rootseg.gui.tabs.measure.nuclei.lineages import LineagesPage
from napari_rootseg.gui.tabs.measure.nuclei.measuring import Measuring
from napari_rootseg.gui.tabs.measure.nuclei.root import RootPage
from napari_rootseg.gui.tabs.measure.nuclei.table import TablePage
from napari_rootseg.gui.views import gestures
from napari_rootseg.gui.views.spheres import point_of
from napari_rootseg.gui.widgets.fields import TextLabel, folded, narrow_box, options_form, reporting, row
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.nuclei.events.options import LinkOptions
from napari_rootseg.nuclei.measure.options import MeasureOptions
from napari_rootseg.nuclei.report import classes_sentence

SOURCES = ("What was found", "My annotations")


class NucleiPanel(QWidget):
    """While it shows a census, a click on a nucleus selects it."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.measuring = measuring = Measuring(workspace, self)
        self._analysis_identity = 0
        self._listening: list[Any] = []
        self.source_box = narrow_box("The nuclei to measure.")
        self.source_box.addItems(SOURCES)
        self.measure_button = QPushButton("Measure", toolTip="Each nucleus, in every channel, and the root's axis.")
        self.save_button = QPushButton("Save…", toolTip="Tables, plots as PNG and SVG, and a picture to check.")
        self.summary = TextLabel()
        forms = {"measuring": options_form(MeasureOptions), "linking": options_form(LinkOptions)}
        is_changed = [workspace.settings.bind(form, group) for group, form in forms.items()]
        self.table = TablePage(measuring)
        self.classes = ClassesPage(measuring, self.table.colour_by)
        self.root = RootPage(measuring)
        self.events = EventsPage(measuring)
        self.lineages = LineagesPage(measuring, forms["measuring"].lineages)
        self._pages = {
            "Table": self.table,
            "Classes": self.classes,
            "Root": self.root,
            "Events": self.events,
            "Lineages": self.lineages,
        }
        self.bar = QTabBar(expanding=False, drawBase=False, usesScrollButtons=False)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(row(self.source_box, self.measure_button, self.save_button, stretching=self.source_box))
        layout.addWidget(self.summary)
        layout.addWidget(self.bar)
        for name, page in self._pages.items():
            self.bar.addTab(name)
            layout.addWidget(page)
        layout.addWidget(folded("Advanced", *(form.native for form in forms.values()), is_open=any(is_changed)))

        self.source_box.currentIndexChanged.connect(self._choose_source)
        self.measure_button.clicked.connect(self.measure)
        self.save_button.clicked.connect(lambda: workspace.ask_for_results_folder(self.save))
        self.bar.currentChanged.connect(self._show)
        measuring.changed.connect(self._show)
        workspace.views.side_views_toggled.connect(self._listen)
        workspace.results.changed.connect(self._prefer_new_result)
        self._show()

    def measure(self) -> None:
        self.measuring.uses_marks = self.source_box.currentIndex() == 1
        self.measuring.measure()

    def save(self, directory: Path) -> None:
        with reporting(self._workspace.work.failed):
            self.measuring.uses_marks = self.source_box.currentIndex() == 1
            self._workspace.work.save(self.measuring.work(), directory)

    def show_page(self, name: str) -> None:
        self.bar.setCurrentIndex(list(self._pages).index(name))

    def stop(self) -> None:
        self.measuring.is_watched = False
        self._listen()
        self.root.axis.remove()

    def showEvent(self, _event: Any) -> None:
        self.measuring.is_watched = True
        self.measuring.follow_soon()
        self._listen()

    def hideEvent(self, _event: Any) -> None:
        self.measuring.is_watched = False
        self._listen()

    def _prefer_new_result(self) -> None:
        if (identity := id(self._workspace.results.analysis)) != self._analysis_identity:
            self._analysis_identity = identity
            if self._workspace.corrector.has_result:
                self.source_box.setCurrentIndex(0)

    def _choose_source(self, index: int) -> None:
        self.measuring.uses_marks = index == 1
        self.measuring.follow_soon()

    def _show(self, *_: Any) -> None:
        census = self.measuring.census
        for widget in (self.summary, self.bar):
            widget.setVisible(census is not None)
        if census:
            self.source_box.setCurrentIndex(int(self.measuring.uses_marks))
            self.summary.setText(f"{len(census.depths):,} nuclei. {classes_sentence(census)}")
            self.summary.set_alarming(bool(census.flags))
            for name in ("Events", "Lineages"):
                self.bar.setTabVisible(list(self._pages).index(name), census.volume.frame_count > 1)
        for index, page in enumerate(self._pages.values()):
            page.setVisible(census is not None and index == self.bar.currentIndex())

    def _listen(self, *_: Any) -> None:
        while self._listening:
            self._listening.pop().mouse_drag_callbacks.remove(self._on_press)
        if self.measuring.is_watched:
            self._listening = self._workspace.views.viewers
            for viewer in self._listening:
                viewer.mouse_drag_callbacks.append(self._on_press)

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        workspace = self._workspace
        is_ours = not workspace.mode.text and event.button == gestures.LEFT and gestures.is_free(viewer, event)
        if is_ours and not (yield from gestures.follow(viewer, event)) and (census := self.measuring.census):
            rows = census.timeline.rows_at(point_of(workspace.image_panel.image, event.position, viewer), 0.7)
            self.measuring.highlight(rows[rows >= 0])
