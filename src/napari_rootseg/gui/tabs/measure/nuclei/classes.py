"""Naming classes of nuclei, and setting them by a gate, by hand or by examples."""

from collections.abc import Callable
from typing import Any

from qtpy.QtWidgets import QCheckBox, QLineEdit, QMessageBox, QPushButton, QVBoxLayout, QWidget

from napari_rootseg.errors import RootsegError
from napari_rootseg.gui.tabs.measure.nuclei.measuring import Measuring
from napari_rootseg.gui.tabs.measure.nuclei.page import Page, offer
from napari_rootseg.gui.widgets.fields import TextLabel, folded, narrow_box, reporting, row
from napari_rootseg.gui.widgets.plots import Drag, Plot
from napari_rootseg.nuclei.measure.census import CLASS_PREFIX, Census, propose_gate
from napari_rootseg.nuclei.measure.plots import draw_fading, draw_gate
from napari_rootseg.nuclei.measure.populations import find_populations
from napari_rootseg.nuclei.measure.scheme import LONGEST_NAME, Gate, Scheme, Signal

_GRAB = 0.04  # Of the plot's width.


class ClassesPage(Page):
    def __init__(self, measuring: Measuring, colour_by: Callable[[str], None]) -> None:
        super().__init__(measuring)
        self._colour_by = colour_by
        self.name_field = QLineEdit(
            placeholderText="such as EdU+", maxLength=LONGEST_NAME, toolTip="A new class's name."
        )
        self.add_button = QPushButton("Add class", toolTip="It serves all the stacks of this folder.")
        self.class_box = narrow_box("The class to set. Its number is its key.")
        self.remove_button = QPushButton("Remove", toolTip="Forget this class and its gate.")
        self.channel_box = narrow_box("The marker's channel.")
        self.propose_button = QPushButton(
            "Propose a gate", toolTip="Fit two populations, the fading and any bleed-through."
        )
        self.x_box = narrow_box("The measure along the plot.")
        self.y_box = narrow_box("The measure up the plot.")
        self.plot = Plot(170)
        self.plot.setToolTip("Drag the gate's line, or drag out a new range or box.")
        self.gate_label = TextLabel()
        self.hand_button = QPushButton("Set by hand", toolTip="Select nuclei, and press the class's number.")
        self.learn_button = QPushButton("Learn from these", toolTip="Make a gate from those that you set by hand.")
        self.fading_box = QCheckBox("Correct the fading", toolTip="Fit it in this stack, and use it in all.")
        self.fading_plot = Plot(150)
        self._lay_out()
        self._connect()

    def add_class(self) -> None:
        name = self.name_field.text().strip()

        def added(census: Census) -> Scheme:
            if not name:
                raise RootsegError("Type the class's name first.")
            return census.scheme.with_class(name, *census.scheme.classes.get(name, ()))

        if self.measuring.edit_scheme(added):
            self.name_field.clear()
            self.class_box.setCurrentIndex(self.class_box.findData(name))
            self._choose_class()

    def propose(self) -> None:
        census = self.measuring.census
        assert census is not None
        name = self._name
        channel = self.channel_box.currentData()

        def show(outcome: Any) -> None:
            scheme, found = outcome
            self.measuring.edit_scheme(lambda _: scheme)
            self._choose_class()
            (self.workspace.work.said if found.are_two else self.workspace.work.failed).emit(found.sentence)

        self.workspace.work.start("Fitting…", lambda _: propose_gate([census], name, channel), show)

    def fill(self, census: Census) -> None:
        names = census.volume.channel_names
        channels = {f"Channel {at} {names[at] if at < len(names) else ''}".strip(): at for at in census.channels}
        markers = [at for at in census.channels if at != (census.volume.channel or 0)] or census.channels
        offer(self.channel_box, channels, markers[0])
        offer(self.class_box, {f"{number}: {name}": name for number, name in enumerate(census.scheme.classes, 1)})
        columns = {name: name for name, values in census.numbers.items() if values.dtype.kind == "f"}
        offer(self.x_box, columns, f"signal_{markers[0]}")
        offer(self.y_box, {"Histogram": ""} | columns)
        self._settings.setVisible(bool(census.scheme.classes))
        channel = self.channel_box.currentData()
        self.fading_box.setChecked(bool(census.signals[channel].fading))
        if census.scheme.classes:
            gates = census.scheme.classes[self._name]
            said = f"Gate: {' and '.join(map(str, gates))}." if gates else "It has no gate."
            judged = len(census.by_hand.get(self._name, {}))
            self.gate_label.setText(f"{said} Set by hand: {judged:,}." if judged else said)
            with self.plot.drawing() as axes:
                draw_gate(axes, census, self._name, self._columns)
        if self._fading.isExpanded() and len(census.depths):
            with self.fading_plot.drawing() as axes:
                draw_fading(axes, census, channel)

    @property
    def _name(self) -> str:
        return str(self.class_box.currentData())

    @property
    def _columns(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.x_box.currentData(), self.y_box.currentData()))))

    def _lay_out(self) -> None:
        self._settings = QWidget()
        settings = QVBoxLayout(self._settings)
        settings.setContentsMargins(0, 0, 0, 0)
        settings.addLayout(row(self.class_box, self.remove_button, stretching=self.class_box))
        settings.addLayout(row(self.x_box, self.y_box))
        settings.addWidget(self.plot)
        settings.addWidget(self.gate_label)
        settings.addLayout(row(self.hand_button, self.learn_button))
        settings.insertWidget(1, self.propose_button)
        self._fading = folded("Fading with depth", self.fading_box, self.fading_plot)
        self.body.addLayout(row(self.channel_box, self.name_field, self.add_button, stretching=self.name_field))
        self.channel_box.setMinimumContentsLength(7)
        self.body.addWidget(self._settings)
        self.body.addWidget(self._fading)

    def _connect(self) -> None:
        self.add_button.clicked.connect(self.add_class)
        self.name_field.returnPressed.connect(self.add_class)
        self.remove_button.clicked.connect(self._remove_class)
        self.propose_button.clicked.connect(self.propose)
        self.hand_button.clicked.connect(self._set_by_hand)
        self.learn_button.clicked.connect(self._learn)
        self.class_box.activated.connect(self._choose_class)
        self.fading_box.clicked.connect(self._correct_fading)
        self.plot.dragged.connect(self._drag_gate)
        for signal in (self.channel_box.activated, self.x_box.activated, self.y_box.activated, self._fading.toggled):
            signal.connect(self.refill)

    def _choose_class(self, *_: Any) -> None:
        """Show its gate, and its nuclei."""
        assert self.measuring.census is not None
        gates = self.measuring.census.scheme.classes.get(self._name, ())
        if columns := list(dict.fromkeys(gate.column for gate in gates if gate.column)):
            for box, column in zip((self.x_box, self.y_box), (*columns, ""), strict=False):
                box.setCurrentIndex(max(0, box.findData(column)))
        self._colour_by(CLASS_PREFIX + self._name)
        self.refill()

    def _remove_class(self) -> None:
        name = self._name
        question = "Remove this class from all the stacks of this folder, with its gate and what you set by hand here?"
        if QMessageBox.question(self, "Remove the class", question) != QMessageBox.StandardButton.Yes:
            return
        with reporting(self.measuring.failed):
            self.workspace.corrector.analysis.correct(lambda earlier: (each for each in earlier if each.name != name))
        self.measuring.edit_scheme(
            lambda census: census.scheme.changed(
                classes={own: gates for own, gates in census.scheme.classes.items() if own != name}
            )
        )

    def _set_by_hand(self) -> None:
        self._colour_by(CLASS_PREFIX + self._name)
        with reporting(self.measuring.failed):
            if self.measuring.uses_marks:
                self.workspace.annotator.set_editing(True)
            else:
                self.workspace.corrector.start()
            number = self.class_box.currentIndex() + 1
            self.workspace.work.say(f"Click a nucleus. Press {number} if it is {self._name}, and Ctrl+{number} if not.")

    def _learn(self) -> None:
        self.measuring.edit_scheme(lambda census: census.with_examples_learnt(self._name))

    def _correct_fading(self, correcting: bool) -> None:
        channel = self.channel_box.currentData()

        def changed(census: Census) -> Scheme:
            fitted = find_populations(census.measures[f"mean_{channel}"], None, census.depths) if correcting else None
            bleed = census.signals[channel].bleed
            return census.scheme.with_signal(channel, Signal(fading=fitted.signal.fading if fitted else 0, bleed=bleed))

        self.measuring.edit_scheme(changed)
        self.refill()

    def _drag_gate(self, drag: Drag) -> None:
        self.measuring.edit_scheme(
            lambda census: census.scheme.with_class(
                self._name, *_dragged(census.scheme.classes[self._name], self._columns, drag)
            )
        )


def _dragged(gates: tuple[Gate, ...], columns: list[str], drag: Drag) -> list[Gate]:
    """A drag from a line moves that line. Any other makes a new gate, which is open where it leaves the plot."""
    for index, gate in enumerate(gates):
        for side in ("low", "high"):
            if gate.column in columns and (limit := getattr(gate, side)) is not None:
                axis = columns.index(gate.column)
                low, high = drag.limits[axis]
                if abs(drag.start[axis] - limit) < _GRAB * (high - low):
                    return [*gates[:index], gate.model_copy(update={side: _short(drag.end[axis])}), *gates[index + 1 :]]
    new = []
    for column, start, end, (lowest, highest) in zip(columns, drag.start, drag.end, drag.limits, strict=False):
        low, high = sorted((start, end))
        new.append(Gate.on(column, _short(low) if low > lowest else None, _short(high) if high < highest else None))
    return new


def _short(value: float) -> float:
    return float(f"{value:.4g}")
