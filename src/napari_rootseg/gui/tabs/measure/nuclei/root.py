"""The root's axis, its zones, and profiles along it."""

import numpy as np
from qtpy.QtWidgets import QCheckBox, QLineEdit, QPushButton, QVBoxLayout, QWidget

from napari_rootseg.errors import RootsegError
from napari_rootseg.gui.tabs.measure.nuclei.axis import AxisOverlay
from napari_rootseg.gui.tabs.measure.nuclei.measuring import Measuring
from napari_rootseg.gui.tabs.measure.nuclei.page import Page, offer
from napari_rootseg.gui.widgets.fields import TextLabel, narrow_box, row, set_available
from napari_rootseg.gui.widgets.plots import Drag, Plot
from napari_rootseg.gui.widgets.rows_table import RowsTable
from napari_rootseg.nuclei.measure.census import Census
from napari_rootseg.nuclei.measure.plots import draw_profile
from napari_rootseg.nuclei.measure.scheme import LONGEST_NAME, Scheme
from napari_rootseg.nuclei.measure.tallies import zone_rows


class RootPage(Page):
    def __init__(self, measuring: Measuring) -> None:
        super().__init__(measuring)
        self.axis = AxisOverlay(measuring, self)
        self.why_not = TextLabel()
        self.click_button = QPushButton("Click the axis", toolTip="The tip, then a place up the root.")
        self.bend_button = QPushButton("Drag it", toolTip="Move the tip, or bend the axis.")
        self.automatic_button = QPushButton("Automatic", toolTip="Forget your axis, and find it again.")
        self.centre_button = QPushButton("Quiescent centre", toolTip="Click it, to measure from it too.")
        self.centre_box = QCheckBox("Measure from it", toolTip="Zones and profiles start there, in all stacks.")
        self.measure_box = narrow_box("What the profile shows.")
        self.plot = Plot(150)
        self.plot.setToolTip("Drag to move the start of the nearest zone.")
        self.name_field = QLineEdit(
            placeholderText="such as meristem", maxLength=LONGEST_NAME, toolTip="A zone's name."
        )
        self.add_button = QPushButton(
            "Add zone", toolTip="After the last one. It serves all the stacks of this folder."
        )
        self.remove_button = QPushButton("Remove", toolTip="The selected zone, or else the last.")
        self.table = RowsTable(110, "The nuclei of each zone.")
        self._along = QWidget()
        along = QVBoxLayout(self._along)
        along.setContentsMargins(0, 0, 0, 0)
        along.addLayout(row(self.centre_button, self.centre_box))
        for widget in (self.measure_box, self.plot):
            along.addWidget(widget)
        along.addLayout(row(self.name_field, self.add_button, self.remove_button, stretching=self.name_field))
        along.addWidget(self.table)
        self.body.addWidget(self.why_not)
        self.body.addLayout(row(self.click_button, self.bend_button, self.automatic_button))
        self.body.addWidget(self._along)

        self.click_button.clicked.connect(self.axis.click_axis)
        self.bend_button.clicked.connect(self.axis.bend)
        self.automatic_button.clicked.connect(lambda: self.axis.set_points([]))
        self.centre_button.clicked.connect(self.axis.click_centre)
        self.centre_box.clicked.connect(
            lambda is_on: measuring.edit_scheme(lambda census: census.scheme.changed(from_quiescent_centre=is_on))
        )
        self.measure_box.activated.connect(self.refill)
        self.add_button.clicked.connect(self.add_zone)
        self.name_field.returnPressed.connect(self.add_zone)
        self.remove_button.clicked.connect(self._remove_zone)
        self.plot.dragged.connect(self._drag_zone)

    def add_zone(self) -> None:
        name = self.name_field.text().strip()

        def added(census: Census) -> Scheme:
            if not name:
                raise RootsegError("Type the zone's name first.")
            last = max(census.scheme.zones.values(), default=None)
            end = np.nanmax(census.along, initial=0)
            start = 0 if last is None else float(f"{last + max(end - last, 4 * census.timeline.diameter) / 2:.3g}")
            return census.scheme.changed(zones={name: start} | census.scheme.zones)

        if self.measuring.edit_scheme(added):
            self.name_field.clear()

    def fill(self, census: Census) -> None:
        timeline = census.timeline
        unit = census.volume.unit
        self.why_not.setText(f"{timeline.why_no_axis}, so there are no distances from the tip.")
        self.why_not.setVisible(not timeline.axes)
        self._along.setVisible(bool(timeline.axes))
        set_available(self.bend_button, bool(timeline.axes), "There is no axis yet.")
        set_available(self.automatic_button, bool(timeline.edits.axis), "The axis is automatic already.")
        set_available(self.remove_button, bool(census.scheme.zones), "There are no zones.")
        self.centre_box.setChecked(census.scheme.from_quiescent_centre)
        measures = {"Share of each class": "fraction"} if census.classes else {}
        measures |= {"Count": "count", "Density": "nuclei_per_mm3", "Volume": f"mean_volume_{unit}3"}
        if census.lineage:
            measures |= {"Division rate": "divisions_per_nucleus_hour", "Velocity": f"velocity_{unit}_per_min"}
        offer(self.measure_box, measures)
        if timeline.axes:
            with self.plot.drawing() as axes:
                draw_profile(axes, census, self.measure_box.currentData())
            shown = [
                "zone",
                "count",
                *(f"fraction_{name}" for name in census.classes),
                f"start_{unit}",
                "nuclei_per_mm3",
            ]
            self.table.show_rows(zone_rows(census), ["t", *shown] if census.volume.has_time else shown)

    def _remove_zone(self) -> None:
        chosen = [self.table.rows[at]["zone"] for at in self.table.selected]

        def removed(census: Census) -> Scheme:
            gone = chosen or list(census.scheme.zones)[-1:]
            return census.scheme.changed(
                zones={name: at for name, at in census.scheme.zones.items() if name not in gone}
            )

        self.measuring.edit_scheme(removed)

    def _drag_zone(self, drag: Drag) -> None:
        def moved(census: Census) -> Scheme:
            zones = census.scheme.zones
            if not zones:
                raise RootsegError("Add a zone first.")
            nearest = min(zones, key=lambda name: abs(zones[name] - drag.start[0]))
            start = drag.end[0] if census.scheme.from_quiescent_centre else max(drag.end[0], 0)
            return census.scheme.changed(zones=zones | {nearest: float(f"{start:.3g}")})

        self.measuring.edit_scheme(moved)
