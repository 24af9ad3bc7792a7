from dataclasses import replace

import numpy as np
import pytest
from drawn import CONFOCAL, balls, read_rows
from qtpy.QtWidgets import QAbstractItemView

from napari_rootseg import Volume, run_batch, simulate_roots
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.detect import network
from napari_rootseg.nuclei.task import NUCLEI

FIRST, SECOND = (8, 20, 20), (8, 44, 60)


@pytest.fixture
def press(dock, finish, qtbot):
    def press(button):
        assert button.isEnabled(), button.toolTip()
        button.click()
        finish(dock)
        qtbot.wait(10)

    return press


@pytest.fixture
def found(dock, finish, press, tmp_path):
    frames = [balls(centres).data for centres in ([FIRST], [FIRST], [FIRST], [SECOND])]
    write_tiff(path := tmp_path / "in/a.tif", Volume(np.stack(frames), CONFOCAL, "um", interval=15))
    dock.workspace.opener.open(path)
    finish(dock)
    dock.pages["Find"].diameter_field.setText("8")
    press(dock.pages["Find"].buttons["nuclei"])
    return path


def test_events_are_split_and_joined_and_the_command_line_agrees(dock, viewer, press, found, qtbot, tmp_path):
    dock.show_tab("Measure")
    panel = dock.pages["Measure"].nuclei
    events = panel.events
    press(panel.measure_button)
    panel.show_page("Events")
    assert "2 events, 1.33 new ones an hour" in events.summary.text()
    assert "shows no root" in events.summary.text()
    assert "Select one event" in events.split_button.toolTip()
    events.table.clicked.emit(events.table.model().index(1, 0))
    assert viewer.dims.point[:2] == (3, 16)
    events.plots["counts"].clicked.emit(31)
    events.table.selectRow(0)
    press(events.split_button)
    events.table.setSelectionMode(QAbstractItemView.SelectionMode.MultiSelection)
    events.table.selectRow(1)
    events.table.selectRow(2)
    press(events.join_button)
    assert viewer.layers["a: events"].data[:, 0].tolist() == [1, 1, 2, 2]
    panel.root.axis.set_points([(0, 8, 20, 0), (0, 8, 20, 9)])
    qtbot.waitUntil(lambda: "root's axis" in viewer.layers)
    rows = read_rows(run_batch("nuclei", [found], tmp_path / "out", diameter=8).results[0].folder / "events.csv")
    assert [(row["start_min"], round(float(row["from_tip_um"]))) for row in rows] == [("0.0", 10), ("30.0", 10)]
    dock.show_tab("Find")
    dock.pages["Find"].result_panel.threshold.slider.setValue(95)
    qtbot.waitUntil(lambda: panel.measuring.census is None)
    assert "a: events" not in viewer.layers


def test_an_erased_outline_leaves_nuclei_out_and_is_kept_for_the_next_run(dock, viewer, press, found, tmp_path):
    press(dock.pages["Find"].result_panel.outline_button)
    outline = viewer.layers["a: tissue"]
    outline.paint(outline.world_to_data((3, *np.multiply(SECOND, CONFOCAL))), 0)
    assert dock.workspace.results.result().counts == [1, 1, 1, 0]
    press(dock.pages["Find"].buttons["nuclei"])
    assert dock.workspace.results.result().counts == [1, 1, 1, 0]
    assert len(viewer.layers) == 4
    assert run_batch("nuclei", [found], tmp_path / "out", diameter=8).results[0].record.figures["outside_tissue"] == 1


def test_the_shown_time_point_comes_first_and_cancelling_keeps_the_old_result(
    dock, viewer, found, qtbot, finish, monkeypatch
):
    earlier, find, seen = dock.workspace.results.result(), network.find_in_block, []

    def first_only(stack, engine, item, progress, **settings):
        while seen:
            progress(0)
        seen.append(item[0].t)
        return find(stack, engine, item, progress, **settings)

    monkeypatch.setattr(network, "find_in_block", first_only)
    viewer.dims.set_current_step(0, 3)
    dock.pages["Find"].buttons["nuclei"].click()
    dock.workspace.find(NUCLEI)
    assert "still running" in dock.message.text()
    viewer.layers["a"].name = "renamed"
    qtbot.waitUntil(lambda: "renamed: centres" in viewer.layers, timeout=60_000)
    assert viewer.layers["renamed: centres"].data[:, 0].tolist() == seen == [3]
    dock.cancel_button.click()
    finish(dock)
    assert (len(viewer.layers), dock.workspace.results.result()) == (3, earlier)


def test_a_folder_runs_from_the_dock_and_a_full_disk_is_survived(dock, press, finish, found, tmp_path, monkeypatch):
    (found.parent / "bad.tif").write_text("?")
    batch = dock.pages["Find"].batch
    batch.form.stacks.value, batch.form.results.value = found.parent, tmp_path / "out"
    press(batch.buttons[NUCLEI])
    assert "1 done; 1 failed" in dock.message.text()
    assert "bad.tif" in batch.errors.text()

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    dock.pages["Find"].result_panel.save(tmp_path / "full")
    finish(dock)
    assert "No space left" in dock.message.text()
    assert not list((tmp_path / "full").iterdir())
    assert dock.workspace.results.result().counts == [1] * 4


def test_a_stack_is_simulated_in_the_dock(dock, press):
    simulate = dock.pages["Open"].simulate
    simulate.task_box.setCurrentText("Nuclei")
    simulate.forms[NUCLEI].frames.value = 1
    press(simulate.button)
    assert len(dock.workspace.annotator.open().table.snapshot().nuclei) > 20


def test_the_growth_in_a_4d_scan(dock, viewer, press, finish, tmp_path):
    scans = [simulate_roots(5, shape=(36, 60, 60), plant="small-lupine", contrast=25, age=age).scan for age in (0.8, 1)]
    write_tiff(tmp_path / "pot.tif", replace(scans[0], data=np.stack([each.data for each in scans]), interval=2880))
    dock.workspace.opener.open(tmp_path / "pot.tif")
    finish(dock)
    growth = dock.pages["Measure"].growth
    press(growth.measure_button)
    first, last = growth.table.rows
    assert last["total_length_mm_per_day"] == pytest.approx(
        (last["total_length_mm"] - first["total_length_mm"]) / 2, abs=0.01
    )
    assert last["total_length_mm_per_day"] > 0
    growth.plot.clicked.emit(1.8)
    assert viewer.dims.point[0] == 1
