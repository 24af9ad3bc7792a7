"""Correcting nuclei where they are, and measuring them, in a real window."""

from dataclasses import replace

import numpy as np
import pytest
from drawn import CONFOCAL, balls, click, drag, drag_pixels, read_rows, write_channels
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.simulation.stained_root import Staining, stained_root
from napari_rootseg.nuclei.task import NUCLEI

CENTRES = np.array([(8, 16, 18), (8, 46, 60), (8, 16, 58), (3, 46, 20)])
SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def dock(make_napari_viewer, qtbot):
    viewer = make_napari_viewer(show=True)
    viewer.window.set_geometry(0, 0, 1366, 900)
    opened = [viewer.window.add_plugin_dock_widget("napari-rootseg")[1]]
    opened[0].window().activateWindow()
    qtbot.waitUntil(opened[0].window().isActiveWindow)
    yield opened[0]
    opened.pop().close()
    qtbot.wait(50)


@pytest.fixture
def press(dock, finish, qtbot):
    def press(button):
        assert button.isVisible()
        assert button.isEnabled(), button.toolTip()
        button.click()
        qtbot.wait(30)
        finish(dock)
        qtbot.wait(30)

    return press


@pytest.fixture
def find(dock, finish, press):
    def find(path):
        dock.workspace.opener.open(path)
        finish(dock)
        dock.show_tab("Find")
        press(dock.pages["Find"].buttons["nuclei"])

    return find


def drag_on(plot, *points):
    QTest.qWait(100)
    canvas = plot.layout().itemAt(0).widget()
    canvas.draw()
    pixels = canvas.figure.axes[0].transData.transform(points) / canvas.device_pixel_ratio
    drag_pixels(canvas, [(x, canvas.height() - y) for x, y in pixels])


def test_the_result_is_corrected_with_the_mouse_and_the_keys(dock, find, press, qtbot, tmp_path):
    def after(key, keys=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(dock, key, keys)
        qtbot.wait(20)
        (count,) = dock.workspace.results.result().counts
        assert dock.status.text().startswith(f"a: {count} nucle")
        return count

    write_tiff(tmp_path / "a.tif", balls(CENTRES))
    find(tmp_path / "a.tif")
    dock.show_tab("Correct")
    press(dock.pages["Correct"].result.edit_button)
    selection, world = dock.workspace.corrector.selection, CENTRES * CONFOCAL
    click(dock, world[0, 1:] + 2)
    assert selection.points[:, 1:].round().tolist() == [CENTRES[0].tolist()]
    assert after(Qt.Key.Key_V) == 5
    drag(dock, [(1, 2), (10, 10), (15, 16)], keys=SHIFT)
    assert after(Qt.Key.Key_M) == 4
    drag(dock, [(1, 2), (1, 38), (30, 38), (30, 22), (14, 22), (14, 2)], keys=CONTROL)
    assert after(Qt.Key.Key_Delete) == 1
    assert [after(key, CONTROL) for key in (Qt.Key.Key_Z, Qt.Key.Key_Y)] == [4, 1]

    dock.workspace.go_to(np.r_[0, CENTRES[1]])
    qtbot.wait(50)
    click(dock, world[1, [0, 2]] + 1, view=1)
    assert after(Qt.Key.Key_T) == 2
    dock.workspace.go_to(np.array([0, 11, 30, 30]))
    qtbot.wait(50)
    click(dock, world[2, 1:])
    result = dock.workspace.results.result()
    np.testing.assert_allclose(result.points[1:, 1:], CENTRES[1:3], atol=0.6)
    assert result.volumes[1:] == pytest.approx([np.pi / 6 * 8**3] * 2, rel=0.15)
    assert [after(Qt.Key.Key_Escape), after(Qt.Key.Key_Escape)] == [3, 3]
    assert not any(dock.workspace.views.main.dims.thickness)
    assert not dock.mode_label.isVisible()


def test_what_share_is_positive_in_each_zone_of_each_genotype(dock, find, press, qtbot, tmp_path):
    roots = {
        "wild": stained_root(1, 150, Staining(0.5, 10, 0.5, 0.1)),
        "mutant": stained_root(2, 150, Staining(0.1, 10, 0.5, 0.1)),
    }
    for name, root in roots.items():
        write_channels(tmp_path / f"in/{name}.tif", root.stack)
    (tmp_path / "samples.csv").write_text("file,genotype\nwild,Col-0\nmutant,e2fa\n")
    find(tmp_path / "in/wild.tif")
    dock.show_tab("Measure")
    panel = dock.pages["Measure"].nuclei
    press(panel.measure_button)
    panel.show_page("Classes")
    qtbot.keyClicks(panel.classes.name_field, "EdU+\r")
    press(panel.classes.propose_button)
    assert "There are two populations" in dock.message.text()
    panel.show_page("Root")
    qtbot.keyClicks(panel.root.name_field, "meristem\relongation\r")
    drag_on(panel.root.plot, (panel.measuring.census.scheme.zones["elongation"], 50), (40, 50), (45, 50))
    border = panel.measuring.census.scheme.zones["elongation"]
    assert border == pytest.approx(45, abs=1)

    dock.show_tab("Find")
    batch = dock.pages["Find"].batch
    for name, value in (("stacks", "in"), ("results", "out"), ("samples", "samples.csv")):
        batch.form[name].value = tmp_path / value
    batch.buttons[NUCLEI].click()
    qtbot.waitUntil(lambda: "2 done" in dock.message.text(), timeout=120_000)
    answer = {
        (row["genotype"], row["zone"]): float(row["fraction_EdU+"])
        for row in read_rows(tmp_path / "out/tables/zones.csv")
    }
    true = {}
    for genotype, root in zip(("Col-0", "e2fa"), roots.values(), strict=True):
        is_young = root.points[:, 3] * root.stack.spacing[2] - root.tip[2] < border
        true[genotype, "meristem"] = root.is_positive[is_young].mean()
        true[genotype, "elongation"] = root.is_positive[~is_young].mean()
    assert answer == pytest.approx(true, abs=0.05)


def test_rows_gates_keys_and_the_axis_follow_the_mouse(dock, find, press, qtbot, tmp_path):
    find(write_channels(tmp_path / "a.tif", stained_root(4, 100).stack))
    dock.show_tab("Measure")
    panel, viewer = dock.pages["Measure"].nuclei, dock.workspace.views.main
    press(panel.measure_button)
    census, table = panel.measuring.census, panel.table.table
    table.sortByColumn(list(census.columns).index("mean_1"), Qt.SortOrder.DescendingOrder)
    table.selectRow(0)
    brightest = census.columns["mean_1"].argmax()
    centre = census.timeline.coords[brightest]
    assert dock.workspace.views.point == pytest.approx(centre, abs=0.8)
    table.clearSelection()
    qtbot.wait(50)
    click(dock, centre[1:])
    assert table.selected.tolist() == [brightest]
    panel.table.colour_by("mean_1")
    shades = np.asarray(viewer.layers["a channel 0: mean_1"].data)
    assert shades[*census.timeline.points[brightest, 1:].round().astype(int)] == shades.max()

    panel.show_page("Classes")
    qtbot.keyClicks(panel.classes.name_field, "G2\r")
    drag_on(panel.classes.plot, (500, 2), (700, 2), (1500, 2))
    drag_on(panel.classes.plot, (500, 2), (550, 2), (600, 2))
    (gate,) = panel.measuring.census.scheme.classes["G2"]
    assert (gate.low, gate.high) == (pytest.approx(600, abs=5), None)
    assert panel.measuring.census.classes["G2"].sum() == (census.columns["mean_1"] > gate.low).sum() > 20
    press(panel.classes.hand_button)
    click(dock, centre[1:])
    QTest.keyClick(dock, Qt.Key.Key_1, CONTROL)
    qtbot.waitUntil(lambda: not panel.measuring.census.classes["G2"][brightest])

    panel.show_page("Root")
    press(panel.root.bend_button)
    tip = census.timeline.axes[0].points[0]
    drag(dock, [tip[1:], tip[1:] - 3, tip[1:] - (0, 8)])
    assert panel.measuring.census.timeline.axes[0].points[0] == pytest.approx(tip - (0, 0, 8), abs=0.5)
    press(panel.root.centre_button)
    click(dock, tip[1:] + np.array([0, 20]))
    qtbot.waitUntil(lambda: "from_quiescent_centre_um" in panel.measuring.census.columns)
    assert panel.measuring.census.timeline.quiescent_centres[0] == pytest.approx(28, abs=1.5)


def test_a_lineage_is_shown_corrected_and_saved(dock, find, press, finish, tmp_path):
    frames = [balls(centres).data for centres in ([(8, 30, 40)], [(8, 30, 40)], [(8, 30, 30), (8, 30, 50)])]
    write_tiff(tmp_path / "a.tif", replace(balls([]), data=np.stack(frames), interval=10))
    find(tmp_path / "a.tif")
    dock.show_tab("Measure")
    panel, viewer = dock.pages["Measure"].nuclei, dock.workspace.views.main
    press(panel.measure_button)
    panel.show_page("Lineages")
    page = panel.lineages
    press(page.track_box)
    assert viewer.layers["a: lineages"].graph == {2: [1], 3: [1]}
    panel.measuring.select(np.array([3]))
    press(page.cut_button)
    assert "0 divisions" in page.summary.text()
    press(page.from_button)
    panel.measuring.select(np.array([1]))
    press(page.to_button)
    panel.save(tmp_path / "out")
    finish(dock)
    assert [row["mother"] for row in read_rows(tmp_path / "out/a/tracks.csv")] == ["", "1", "1"]
