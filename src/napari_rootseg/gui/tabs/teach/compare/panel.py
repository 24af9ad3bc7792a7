"""Scoring the model's answer against a truth."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from napari.layers import Labels, Layer
from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from napari_rootseg.errors import RootsegError
from napari_rootseg.gui.overlays import is_result
from napari_rootseg.gui.tabs.teach.compare.comparer import Comparer, Scored, Tolerance, truth_reader
from napari_rootseg.gui.tabs.teach.compare.overlays import NAME
from napari_rootseg.gui.tabs.teach.compare.scores_view import ScoresView
from napari_rootseg.gui.threshold import ThresholdSlider
from napari_rootseg.gui.widgets.fields import TextLabel, reporting, row
from napari_rootseg.gui.widgets.layer_box import LayerBox
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.io.volume import SYMBOLS
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.reporting.scorecards import Scorecard, export_cards
from napari_rootseg.roots.comparison import MOST_STEPS
from napari_rootseg.scoring import FALSE_NEGATIVE, FALSE_POSITIVE, TRUE_POSITIVE

CLASSES = {TRUE_POSITIVE: "Right TP", FALSE_POSITIVE: "False FP", FALSE_NEGATIVE: "Missed FN"}
SAFE_COLOURS = ("#56b4e9", "#d55e00", "#f0e442")
PAPER_COLOURS = ("#00c000", "#3060ff", "#ff0000")
_RULES = {Scored.NUCLEI: "Under 5 voxel indices", Scored.MASK: "In steps"}


class ComparePanel(QWidget):
    """While it compares, the layers that would cover its colours are hidden."""

    said = Signal(str)
    failed = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.comparer: Comparer | None = None
        self.card: Scorecard | None = None
        self.kept: list[Scorecard] = []
        self.truth_file: Path | None = None
        self._hidden: set[Layer] = set()
        self._revision: Any = None
        self.subject_box = QComboBox(toolTip="What to score.")
        self.compare_button = QPushButton(
            "Compare", checkable=True, toolTip="Colour what is right and wrong. Press again to stop."
        )
        self.subject_box.addItems(subject.value for subject in Scored)
        self.truth_box = LayerBox(
            workspace.views.main, lambda layer: isinstance(layer, Labels) and not is_result(layer), ""
        )
        self.truth_box.setToolTip("The truth to score against.")
        self.file_button = QPushButton("File…", toolTip="Points, a mask or a tracing. Cancel to use none.")
        self.tolerance_field = QDoubleSpinBox(
            minimum=0.01,
            maximum=1e4,
            value=1,
            singleStep=0.25,
            keyboardTracking=False,
            toolTip="How far off still counts as right.",
        )
        self.rule_box = QCheckBox(toolTip="The paper's own rule.")
        self.steps_field = QSpinBox(maximum=MOST_STEPS, value=2, toolTip="The tolerance, in voxels of the mask.")
        self.threshold = ThresholdSlider(workspace.results)
        self.class_boxes = {
            kind: QCheckBox(name, checked=True, toolTip="Show or hide these.") for kind, name in CLASSES.items()
        }
        self.colours_box = QCheckBox(
            "The papers' green, blue and red", toolTip="Our own colours suit colour-blind eyes too."
        )
        self.summary = TextLabel()
        self.scores = ScoresView()
        self.keep_button = QPushButton("Keep", toolTip="To set these scores beside another model's, or another file's.")
        self.export_button = QPushButton(
            "Export…", toolTip="Tables and plots of these scores and of all that were kept."
        )
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self.refresh)
        self._lay_out()
        self._connect()
        self._show_subject()

    @property
    def subject(self) -> Scored:
        return Scored(self.subject_box.currentText())

    def start(self) -> None:
        self.stop()
        with reporting(self.failed):
            read = truth_reader(self._workspace, self.subject, self.truth_box.layer or self.truth_file)
            self._workspace.work.start("Reading the truth…", lambda _: read(), self._begin)

    def stop(self) -> None:
        comparer = self.comparer
        self.comparer = None
        self.card = None
        if comparer:
            comparer.overlay.remove()
        while self._hidden:
            self._hidden.pop().visible = True
        self.compare_button.setChecked(False)
        self._body.hide()

    def refresh(self) -> None:
        self._soon.stop()
        if not (comparer := self.comparer):
            return
        colours = dict(zip(CLASSES, PAPER_COLOURS if self.colours_box.isChecked() else SAFE_COLOURS, strict=True))
        for kind, box in self.class_boxes.items():
            box.setStyleSheet(f"color: {colours[kind]}")
        tolerance = Tolerance(self.tolerance_field.value(), self.steps_field.value(), self.rule_box.isChecked())
        try:
            self.card = card = comparer.compare(
                tolerance, {kind: colours[kind] for kind in CLASSES if self.class_boxes[kind].isChecked()}
            )
        except RootsegError as error:
            self.stop()
            self.failed.emit(str(error))
            return
        self.summary.setText(_sentence(card, comparer))
        self.scores.show_cards(card, self.kept)
        self._revision = self._annotations_state()
        self._workspace.views.redraw_soon()

    def keep(self) -> None:
        self.kept = self._cards()
        self.refresh()

    def export(self, directory: Path) -> None:
        with reporting(self.failed):
            self.said.emit(f"Saved in {export_cards(self._cards(), directory)}")

    def _cards(self) -> list[Scorecard]:
        """Return those that were kept, with the present one in place of its earlier self."""
        card = self.card
        points = self.comparer and self.comparer.points
        assert card is not None
        if points:
            card = replace(card, scores=card.scores | {"voxel_f1": points.voxel_f1(self.tolerance_field.value())})
        return list({(each.kind, each.file, each.model): each for each in (*self.kept, card)}.values())

    def _begin(self, read: tuple[Any, str]) -> None:
        self.comparer = Comparer(self._workspace, self.subject, read[0])
        self.said.emit(read[1])
        self.compare_button.setChecked(True)
        self._body.show()
        self.refresh()

    def _draw(self) -> None:
        if not (comparer := self.comparer):
            return
        if self._soon.isActive() or self._revision != self._annotations_state():
            self.refresh()
        for layer in (
            (layer for viewer in self._workspace.views.viewers for layer in viewer.layers) if self.comparer else ()
        ):
            covers = (is_result(layer) and layer.name != NAME) or layer.name in ("root tree", "annotations")
            if covers and layer.visible and layer not in self._hidden:
                layer.visible = False
                self._hidden.add(layer)
        if self.comparer:
            comparer.overlay.draw()

    def _annotations_state(self) -> Any:
        editor = self._workspace.annotator.editor
        return editor and (editor, editor.revision)

    def _on_result(self) -> None:
        result = self._workspace.results.result()
        if self.comparer and self.comparer.image is not self._workspace.image_panel.layer:
            QTimer.singleShot(0, self.stop)
        elif self.comparer:
            self._soon.start()
        elif isinstance(result, NucleiDetection) != (self.subject is Scored.NUCLEI) and result:
            self.subject_box.setCurrentIndex(int(self.subject is Scored.NUCLEI))
        if not self.comparer and isinstance(result, NucleiDetection) and result.diameter:
            self.tolerance_field.setValue(result.diameter / 2)
            self.tolerance_field.setSuffix(f" {SYMBOLS[result.source.unit]}")

    def _show_subject(self, *_: Any) -> None:
        self.stop()
        self.rule_box.setText(_RULES.get(self.subject, ""))
        self.rule_box.setVisible(self.subject in _RULES)
        self.rule_box.setChecked(self.subject is Scored.MASK)
        self.steps_field.setVisible(self.subject is Scored.MASK)
        if self.subject is not Scored.NUCLEI:
            self.tolerance_field.setValue(1)
            self.tolerance_field.setSuffix(" mm")
        self.choose_file(None)

    def choose_file(self, path: Path | None) -> None:
        self.truth_file = path
        self.truth_box.choose(None)
        self.truth_box.name_otherwise(
            path.name if path else "My annotations" if self.subject is Scored.NUCLEI else "Choose one"
        )

    def _lay_out(self) -> None:
        self._body = QWidget()
        form = QFormLayout()
        form.addRow(row(self.subject_box, self.compare_button, stretching=self.subject_box))
        form.addRow("Truth", row(self.truth_box, self.file_button, stretching=self.truth_box))
        body = QFormLayout(self._body)
        body.setContentsMargins(0, 0, 0, 0)
        body.addRow(self.summary)
        body.addRow(row(*self.class_boxes.values()))
        body.addRow("Tolerance", self.tolerance_field)
        body.addRow("", row(self.rule_box, self.steps_field))
        body.addRow("Threshold", self.threshold)
        for part in (self.scores, self.colours_box, row(self.keep_button, self.export_button)):
            body.addRow(part)
        layout = QVBoxLayout(self)
        layout.addLayout(form)
        layout.addWidget(self._body)
        layout.addStretch()

    def _connect(self) -> None:
        workspace = self._workspace
        self.compare_button.clicked.connect(lambda wanted: self.start() if wanted else self.stop())
        self.subject_box.currentIndexChanged.connect(self._show_subject)
        self.truth_box.activated.connect(self.start)
        self.file_button.clicked.connect(self._ask_for_file)
        self.keep_button.clicked.connect(self.keep)
        self.export_button.clicked.connect(self._ask_for_folder)
        toggles = (box.toggled for box in (*self.class_boxes.values(), self.colours_box, self.rule_box))
        for signal in (
            *toggles,
            self.tolerance_field.valueChanged,
            self.steps_field.valueChanged,
            workspace.trees.changed,
        ):
            signal.connect(self._refresh_soon)
        workspace.results.changed.connect(self._on_result)
        workspace.views.changed.connect(self._draw)

    def _refresh_soon(self, *_: Any) -> None:
        self._soon.start()

    def _ask_for_file(self) -> None:
        name = QFileDialog.getOpenFileName(self, "Choose the truth")[0]
        self.choose_file(Path(name) if name else None)
        self.start()

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Save the comparison in"):
            self.export(Path(name))


def _sentence(card: Scorecard, comparer: Comparer) -> str:
    if (points := comparer.points) and not len(points.true) and not points.truth.regions:
        return (
            "No nuclei are marked yet, so there are no scores. Review goes through the least certain detections first."
        )
    scores = card.scores

    def shown(prefix: str) -> str:
        values = {name: scores[prefix + name.lower()] for name in ("precision", "recall", "F1")}
        return ", ".join(f"{name} {'undefined' if value is None else f'{value:.3f}'}" for name, value in values.items())

    if card.kind == "masks":
        lines = [f"Exactly: {shown('')}", f"Within {scores['steps']} steps: {shown('tolerant_')}"]
        lines.append(f"Within {scores['tolerance_mm']:g} mm: {shown('mm_')}")
    elif card.kind == "tracings":
        lines = [
            f"By length: {shown('')}",
            f"{scores['recovered_length_mm']:,.1f} of {scores['true_length_mm']:,.1f} mm recovered",
        ]
    else:
        name, error = list(scores.items())[-1]
        lines = [f"{scores['tp']:,} right, {scores['fp']:,} false, {scores['fn']:,} missed", f"Pooled: {shown('')}"]
        position = "" if error is None else f", position error {error:.3g} {name.rpartition('_')[2].replace('u', 'µ')}"
        lines.append(f"Count error {scores['count_error']:+,}{position}")
    return "\n".join([*lines, *card.notes])
