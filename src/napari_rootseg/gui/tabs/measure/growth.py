"""Root growth, from a 4D scan or from further scans of the same pot."""

from pathlib import Path

import numpy as np
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFileDialog, QFormLayout, QLineEdit, QPushButton, QWidget

from napari_rootseg.gui import images
from napari_rootseg.gui.remembered import last_folder
from napari_rootseg.gui.widgets.fields import TextLabel, reporting, row, set_available
from napari_rootseg.gui.widgets.plots import Plot
from napari_rootseg.gui.widgets.rows_table import RowsTable
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.io.catalogue import FILE_FILTER
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.stack import Overrides
from napari_rootseg.progress import Progress
from napari_rootseg.roots.growth import RootGrowth, days_in, measure_growth
from napari_rootseg.roots.growth_plot import draw_growth
from napari_rootseg.roots.report import report
from napari_rootseg.roots.task import ROOTS
from napari_rootseg.roots.tracer.options import TraceOptions


class GrowthBox(QWidget):
    said = Signal(str)
    failed = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.files: list[Path] = []
        self.growth: RootGrowth | None = None
        self.files_button = QPushButton(
            "Only this scan", toolTip="Choose the other scans of this pot. A 4D scan needs none."
        )
        self.days_field = QLineEdit(
            placeholderText="from the names", toolTip="Like 7, 10, 14: this scan's day, then the others' by name."
        )
        self.measure_button = QPushButton("Measure growth", toolTip="Align the scans, trace each, and compare them.")
        self.save_button = QPushButton("Save results…", toolTip="Tables, tracings, plots, and a picture of each scan.")
        self.summary = TextLabel()
        self.plot = Plot()
        self.table = RowsTable(150, "Click a row to see that scan.")
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Scans", self.files_button)
        form.addRow("Days", self.days_field)
        form.addRow(row(self.measure_button, self.save_button))
        for widget in (self.summary, self.plot, self.table):
            form.addRow(widget)
        self.files_button.clicked.connect(self._ask_for_files)
        self.measure_button.clicked.connect(self.measure)
        self.save_button.clicked.connect(lambda: workspace.ask_for_results_folder(self.save))
        self.table.clicked.connect(lambda index: self._go_to(self.table.rows[index.row()]["t"]))
        self.plot.clicked.connect(self._go_to_day)
        self._show(None)

    def set_files(self, files: list[Path]) -> None:
        self.files = sorted(files)
        self.files_button.setText(f"This scan and {len(files)} more" if files else "Only this scan")

    def measure(self) -> None:
        with reporting(self.failed):
            workspace = self._workspace
            days = days_in(self.days_field.text())
            first = workspace.image_panel.volume(ROOTS)
            settings = workspace.settings.for_task(ROOTS)
            files = [file for file in self.files if file != first.path]
            tracing = workspace.settings.values(TraceOptions)

            first_stack = images.stack_of(workspace.image_panel.image)

            def work(progress: Progress) -> RootGrowth:
                # Scans of one pot that state no voxel size have that of the open one.
                stacks = map(read_stack, files)
                known = [
                    each if each.layout.spacing else each.corrected(Overrides(None, first.spacing, first.unit))
                    for each in stacks
                ]
                scans = [first, *(ROOTS.with_unit(each).volume(first.channel) for each in known)]
                pots = list(map(ROOTS.painted_pot, [first_stack, *known]))
                return measure_growth(
                    scans,
                    days=days,
                    pots=pots,
                    correctors=list(map(ROOTS.corrector, [first_stack, *known])),
                    model=settings.model,
                    device=settings.device,
                    progress=progress,
                    **tracing,
                )

            workspace.work.start("Aligning and tracing the scans…", work, self._show)

    def save(self, directory: Path) -> None:
        if growth := self.growth:
            self._workspace.work.save(lambda _: growth, directory)

    def _show(self, growth: RootGrowth | None) -> None:
        self.growth = growth
        set_available(self.save_button, growth is not None, "Press Measure growth first.")
        self.summary.setText(f"{growth.source.name}: {report(growth).sentence}" if growth else "")
        self.table.show_rows(growth.rows() if growth else [])
        self.plot.setVisible(growth is not None)
        if growth:
            with self.plot.drawing() as axes:
                draw_growth(axes, growth)
            self.said.emit("")

    def _ask_for_files(self) -> None:
        self.set_files(
            list(map(Path, QFileDialog.getOpenFileNames(self, "The other scans", last_folder(), FILE_FILTER)[0]))
        )

    def _go_to_day(self, day: float) -> None:
        if self.growth:
            self._go_to(int(np.abs(np.subtract(self.growth.days or range(len(self.growth.scans)), day)).argmin()))

    def _go_to(self, t: int) -> None:
        if self.growth and self.growth.source.has_time:
            self._workspace.go_to_time(t)
        elif self.growth and (path := self.growth.scans[t].source.path):
            self._workspace.opener.open(path)
