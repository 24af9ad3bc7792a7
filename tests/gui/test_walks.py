"""The two ways through the dock, from a file to the numbers for a paper, and the way back from a result."""

import json

import numpy as np
import psutil
import pytest
from drawn import click, read_rows
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractSpinBox, QCheckBox, QComboBox, QFileDialog, QLineEdit, QMenu, QPushButton, QSlider

from napari_rootseg import read_rsml, root_traits, run_batch, simulate_nuclei, write_tracing
from napari_rootseg.gui.welcome import welcome
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.marks import new_marks
from napari_rootseg.nuclei.task import NUCLEI


@pytest.fixture
def window(make_napari_viewer, qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "out"))
    viewer = make_napari_viewer(show=True)
    viewer.window.set_geometry(0, 0, 1366, 768)
    dock = welcome(viewer, None, None)
    viewer.layers.clear()
    yield viewer, dock
    dock.close()
    qtbot.wait(50)
    for child in psutil.Process().children():
        child.kill()


@pytest.fixture
def press(window, qtbot, finish):
    def press(tab, button):
        window[1].show_tab(tab)
        assert button.isEnabled(), button.toolTip()
        qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        finish(window[1])
        qtbot.wait(20)

    return press


def test_from_a_time_lapse_to_counts_and_a_figure(window, press, qtbot, finish, tmp_path):
    (viewer, dock), truth = window, simulate_nuclei(5, sample="markers", shape=(18, 100, 160), frames=3)
    write_tiff(tmp_path / "root.tif", truth.stack)
    dock.workspace.opener.open(tmp_path / "root.tif")
    finish(dock)
    dock.pages["Find"].diameter_field.setText("7")
    dock.pages["Find"].options.tissue_only.native.setCurrentText("Yes")  # The stack has debris.
    press("Correct", dock.pages["Correct"].nuclei.edit_button)
    marked = truth.points[(truth.points[:, 0] == 0) & (np.abs(truth.points[:, 3] - 80) < 70)][:2]
    for point in marked:
        dock.workspace.go_to(point.round())
        qtbot.wait(50)
        click(dock, point[2:] * 0.6)
    assert len(dock.workspace.annotator.editor.table.snapshot().nuclei) == 2

    dock.pages["Teach"].setCurrentWidget(dock.pages["Teach"].fine_tune)
    jobs = dock.pages["Teach"].fine_tune.jobs
    dock.pages["Teach"].fine_tune.options[NUCLEI].steps.value = 4
    press("Teach", dock.pages["Teach"].fine_tune.start_button)
    qtbot.waitUntil(lambda: (jobs.refresh(), jobs.apply_button.isEnabled())[1], timeout=240_000)
    press("Teach", jobs.apply_button)
    found = dock.workspace.results.result()
    assert found.run.model_name != "bundled"
    assert len(found.points) == pytest.approx(len(truth.points), abs=3)

    dock.pages["Teach"].setCurrentWidget(dock.pages["Teach"].compare)
    compare = dock.pages["Teach"].compare
    press("Teach", compare.compare_button)
    assert (compare.card.scores["tp"], compare.card.scores["fn"]) == (2, 0)
    unmarked = [point for point in found.points if np.linalg.norm(marked - point, axis=1).min() > 6]
    dock.workspace.annotator.editor.add(new_marks(unmarked[:1], 3.5))
    qtbot.waitUntil(lambda: compare.card.scores["tp"] == 3)
    press("Teach", compare.compare_button)

    events = dock.pages["Measure"].nuclei
    press("Measure", events.measure_button)
    events.show_page("Events")
    assert len(viewer.layers["root: events"].data) == len(found.points)
    press("Measure", events.save_button)
    assert [int(row["count"]) for row in read_rows(tmp_path / "out/root/counts.csv")] == found.counts
    assert "Time, min" in (tmp_path / "out/root/counts.svg").read_text()
    assert dock.width() < 0.33 * dock.window().width()
    assert [dock.tabs.widget(index).horizontalScrollBar().maximum() for index in range(5)] == [0] * 5


def test_from_a_raw_scan_to_traits_and_rsml(window, press, qtbot, finish, tmp_path, plant):
    viewer, dock = window
    plant.scan.data.tofile(tmp_path / "pot_65x70x31.raw")
    write_tracing(tmp_path / "true.rsml", plant.tracing)
    dock.workspace.opener.open(tmp_path / "pot_65x70x31.raw")
    finish(dock)
    for field, text in zip(dock.workspace.image_panel.spacing_fields, ("1", "0.27", "0.27"), strict=True):
        qtbot.keyClicks(field, text + "\r")
    press("Find", dock.pages["Find"].buttons["roots"])
    traced = dock.workspace.trees.tracing

    dock.show_tab("Correct")
    dock.pages["Correct"].tree.tool_box.setCurrentText("Cut")
    dock.workspace.views.move_to(
        point := traced.points[traced.root_nodes[traced.root_of[(traced.plants >= 0).argmax()]][-8]]
    )
    qtbot.wait(100)
    click(dock, point[1:])
    length = root_traits(dock.workspace.trees.tracing)["total_length_mm"]
    assert length < root_traits(traced)["total_length_mm"]

    dock.pages["Teach"].setCurrentWidget(dock.pages["Teach"].compare)
    compare = dock.pages["Teach"].compare
    compare.subject_box.setCurrentText("Root tree")
    compare.truth_file = tmp_path / "true.rsml"
    press("Teach", compare.compare_button)
    assert compare.card.scores["precision"] > 0.9
    press("Find", dock.pages["Find"].result_panel.save_button)
    folder = tmp_path / "out/pot_65x70x31"
    assert float(read_rows(folder / "traits.csv")[0]["total_length_mm"]) == length
    assert root_traits(read_rsml(folder / "roots.rsml"))["total_length_mm"] == pytest.approx(length, rel=1e-4)
    assert len(viewer.layers) < 7


def test_a_result_of_the_command_line_is_opened_and_corrected(window, press, qtbot, finish, tmp_path, tissue, plant):
    viewer, dock = window
    for job, volume in (("nuclei", tissue.stack), ("roots", plant.scan)):
        write_tiff(tmp_path / job / "a.tif", volume)
        run_batch(job, [tmp_path / job], tmp_path / f"{job} results", **({"diameter": 7} if job == "nuclei" else {}))
    viewer.open(record := tmp_path / "nuclei results/a/run.json", plugin=None)
    qtbot.waitUntil(lambda: dock.workspace.results.result() is not None)
    press("Correct", dock.pages["Correct"].nuclei.take_button)
    assert (
        len(dock.workspace.annotator.editor.table.snapshot().nuclei)
        == json.loads(record.read_text())["figures"]["nuclei"]
    )

    viewer.layers.clear()
    dock.workspace.opener.open(tmp_path / "roots results/a")
    finish(dock)
    saved = root_traits(read_rsml(tmp_path / "roots results/a/roots.rsml"))
    assert root_traits(dock.workspace.trees.tracing) == saved
    menu = next(each for each in dock.window().findChildren(QMenu) if each.title() == "Measure")
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if "Division events" in action.text()).trigger()
    del menu
    assert dock.pages["Measure"].growth.isVisible()


def test_every_control_has_a_tooltip(dock):
    kinds = (QPushButton, QCheckBox, QComboBox, QAbstractSpinBox, QLineEdit, QSlider)
    controls = [each for kind in kinds for each in dock.findChildren(kind)]
    assert len(controls) > 100
    assert [
        (type(each), type(each.parent())) for each in controls if not (each.toolTip() or each.parent().toolTip())
    ] == []
