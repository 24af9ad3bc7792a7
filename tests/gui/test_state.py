"""What the dock shows and edits, and what it leaves behind."""

import gc
import shutil
import weakref
from pathlib import Path

import numpy as np
import pytest
from drawn import CONFOCAL, MRI, balls, click, rod
from napari.components._viewer_key_bindings import rotate_layers
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_rootseg.gui import placement
from napari_rootseg.gui.dock import Dock
from napari_rootseg.gui.remembered import remember_answers
from napari_rootseg.gui.welcome import welcome
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.stack import Overrides
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.annotations.loading import load

CENTRES = [(4, 16, 18), (11, 46, 60)]


@pytest.fixture
def window(make_napari_viewer, qtbot):
    viewer = make_napari_viewer(show=True)
    viewer.window.set_geometry(0, 0, 1300, 900)
    opened = [viewer, viewer.window.add_plugin_dock_widget("napari-rootseg")[1]]
    opened[1].window().activateWindow()
    qtbot.waitUntil(opened[1].window().isActiveWindow)
    yield opened
    if opened:
        opened.pop().close()
    qtbot.wait(50)


def find(dock, finish, path, volume, task):
    write_tiff(path, volume)
    dock.workspace.opener.open(path)
    finish(dock)
    dock.pages["Find"].buttons[task].click()
    finish(dock)


def marks(dock):
    return dock.workspace.annotator.editor.table.snapshot().marks["place"][:, 1:].round().tolist()


def our_listeners(viewer):
    """Return what of ours still hears the viewer or its layers."""
    models = [viewer, viewer.dims, viewer.scene.camera, viewer.layers, viewer.layers.selection, *viewer.layers]
    callbacks = [each for model in models for emitter in model.events.emitters.values() for each in emitter.callbacks]
    listeners = [each[0]() if isinstance(each, tuple) else each for each in callbacks]
    for model in (viewer, *viewer.layers):
        listeners += [*model.mouse_drag_callbacks, *model.mouse_double_click_callbacks, *model.keymap.values()]
    # The layers of a result stay, and stay locked.
    listeners = [each for each in listeners if each not in [*viewer.layers, placement._forbid_again]]
    return [each for each in listeners if getattr(each, "__module__", "").startswith("napari_rootseg")]


def test_a_closed_dock_leaves_no_widget_and_no_connection(make_napari_viewer, qtbot, finish, tmp_path):
    viewer = make_napari_viewer(show=True)
    qtbot.wait(50)
    gc.collect()
    before = weakref.WeakSet(QApplication.allWidgets())
    frame, dock = viewer.window.add_plugin_dock_widget("napari-rootseg")
    find(dock, finish, tmp_path / "pot.tif", rod(0, (0, 24, 14)), "roots")
    dock.show_tab("Correct")
    dock.pages["Correct"].tree.tool_box.setCurrentText("Cut")
    find(dock, finish, tmp_path / "a.tif", balls(CENTRES), "nuclei")
    dock.pages["Correct"].nuclei.take_button.click()
    for button in (dock.pages["Measure"].nuclei.measure_button, dock.pages["Teach"].compare.compare_button):
        button.click()
        finish(dock)
    assert our_listeners(viewer)
    frame.title.close_button.click()
    del frame, dock, button
    for _ in range(2):
        qtbot.wait(100)
        gc.collect()
    left = [each for each in QApplication.allWidgets() if each not in before]
    assert [each for each in left if type(each).__module__.startswith(("napari_rootseg", "magicgui"))] == []
    assert [each for each in left if type(each).__name__ == "QtViewer"] == []
    assert our_listeners(viewer) == []

    dock = viewer.window.add_plugin_dock_widget("napari-rootseg")[1]
    qtbot.waitUntil(lambda: dock.status.text() == "a: 2 nuclei")
    assert [layer.name for layer in viewer.layers if layer.name.startswith("a: ")] == ["a: nuclei", "a: centres"]


def test_nothing_is_edited_outside_a_mode_that_shows(window, finish, qtbot, tmp_path):
    dock = window[1]
    find(dock, finish, tmp_path / "a.tif", balls(CENTRES), "nuclei")
    for leave in (lambda: QTest.keyClick(dock, Qt.Key.Key_Escape), lambda: dock.show_tab("Measure")):
        dock.show_tab("Correct")
        dock.pages["Correct"].nuclei.take_button.click()
        qtbot.wait(100)
        assert dock.mode_label.isVisible()
        leave()
        assert not dock.mode_label.isVisible()
        click(dock, np.multiply((31, 40), CONFOCAL[1:]))
        assert marks(dock) == list(map(list, CENTRES))


def test_deleting_all_layers_from_their_list_keeps_the_marks(window, finish, qtbot, tmp_path):
    viewer, dock = window
    find(dock, finish, tmp_path / "a.tif", balls(CENTRES), "nuclei")
    dock.pages["Correct"].nuclei.take_button.click()
    layer_list = viewer.window._qt_viewer.layers
    layer_list.setFocus()
    qtbot.waitUntil(layer_list.hasFocus)
    QTest.keyClick(layer_list, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    QTest.keyClick(layer_list, Qt.Key.Key_Delete)
    qtbot.waitUntil(lambda: not viewer.layers)
    assert len(load(read_stack(tmp_path / "a.tif")).saved.annotations.marks) == 2


def test_a_click_from_the_side_of_a_turned_image_marks_the_voxel_that_is_shown(window, qtbot):
    viewer, dock = window
    image = viewer.add_image(balls(CENTRES).data, scale=CONFOCAL, units="um", rotate=30)
    dock.pages["Correct"].nuclei.edit_button.click()
    qtbot.wait(100)
    dock.workspace.go_to(np.array([0, *CENTRES[1]]))
    qtbot.wait(100)
    click(dock, np.array(image.data_to_world(CENTRES[1]))[[0, 2]], view=1)
    assert marks(dock) == [list(CENTRES[1])]


def test_overlays_lie_on_the_scan_when_all_layers_are_turned_or_it_is_flipped(window, finish, qtbot, tmp_path):
    viewer, dock = window
    find(dock, finish, tmp_path / "pot.tif", rod(0, (0, 12, 14)), "roots")
    scan = viewer.layers["pot"]
    for change in (
        lambda: rotate_layers(viewer),
        lambda: setattr(scan, "scale", np.multiply(MRI, (1, -1, 1))),
    ):
        before = scan.data_to_world((12, 12, 14))
        change()
        qtbot.wait(100)
        centre = scan.data_to_world((12, 12, 14))
        assert centre != pytest.approx(before)
        assert viewer.layers["pot: roots"].data_to_world((24.5, 24.5, 28.5)) == pytest.approx(centre)
        tree = viewer.layers["root tree"]
        assert tree.data_to_world(tree.data[0, 0])[1:] == pytest.approx(centre[1:], abs=0.2)


def test_only_the_chosen_image_is_shown(viewer, dock, finish, qtbot, tmp_path):
    for name in "ab":
        find(dock, finish, tmp_path / f"{name}.tif", balls(CENTRES), "nuclei")
    for name in "bab":
        qtbot.keyClick(dock.workspace.image_panel.layer_box, Qt.Key.Key_Up if name == "a" else Qt.Key.Key_Down)
        qtbot.wait(20)
        assert [layer.name for layer in viewer.layers if layer.visible] == [name, f"{name}: nuclei", f"{name}: centres"]


def test_a_stack_that_is_opened_after_a_pot_fills_the_view(make_napari_viewer, finish, qtbot, tmp_path):
    viewer = make_napari_viewer(show=True)
    dock = welcome(viewer, None, None)
    dock.pages["Find"].buttons["roots"].click()
    finish(dock)
    write_tiff(tmp_path / "a.tif", balls(CENTRES))
    dock.workspace.opener.open(tmp_path / "a.tif")
    finish(dock)
    qtbot.wait(100)
    size = np.multiply(viewer.layers["a"].data.shape, CONFOCAL)
    assert (size[1:] * viewer.scene.camera.zoom / viewer.canvas.size).max() == pytest.approx(0.95, abs=0.05)
    assert viewer.dims.point[0] == pytest.approx(size[0] / 2, abs=2)


def test_a_pot_is_corrected_where_it_is_clicked_while_a_stack_is_open_too(window, finish, qtbot, tmp_path):
    viewer, dock = window
    write_tiff(tmp_path / "a.tif", balls(CENTRES))
    dock.workspace.opener.open(tmp_path / "a.tif")
    finish(dock)
    find(dock, finish, tmp_path / "pot.tif", rod(0, (0, 24, 14)), "roots")
    dock.show_tab("Correct")
    dock.pages["Correct"].tree.tool_box.setCurrentText("Cut")
    qtbot.wait(100)
    click(dock, np.multiply((24, 14), MRI[1:]))
    depths = dock.workspace.results.result().tracing.attached().points[:, 0]
    assert min(abs(depths.min() - 12), abs(depths.max() - 12)) < 2  # The shoot may be at either end.
    assert (viewer.screenshot(flash=False)[..., :3].max(2) > 10).mean() > 0.3


def test_scribbles_come_back_with_their_scan(viewer, dock, finish, qtbot, tmp_path):
    write_tiff(tmp_path / "pot.tif", rod(0, (0, 24, 14)))
    dock.workspace.opener.open(tmp_path / "pot.tif")
    finish(dock)
    dock.pages["Teach"].fine_tune.paint_button.click()
    viewer.layers["scribbles"].paint((12, 24, 14), 2)
    painted = viewer.layers["scribbles"].data.copy()
    dock.close()
    viewer.layers.clear()
    qtbot.addWidget(dock := Dock(viewer))
    dock.workspace.opener.open(tmp_path / "pot.tif")
    qtbot.waitUntil(lambda: "scribbles" in viewer.layers)
    assert painted[12, 24, 14] == 2
    np.testing.assert_array_equal(viewer.layers["scribbles"].data, painted)


def test_time_lapses_with_marks_and_a_scan_are_chosen_in_turn(window, finish, qtbot, tmp_path):
    viewer, dock = window
    samples = Path(__file__).parents[2] / "sample_data"
    shutil.copy(samples / "nuclei_0.points.csv", tmp_path / "b.points.csv")
    for name in "ab":
        dock.workspace.opener.open(Path(shutil.copy(samples / "nuclei_0.tif", tmp_path / f"{name}.tif")))
        finish(dock)
    dock.pages["Find"].buttons["nuclei"].click()
    finish(dock)
    qtbot.keyClick(dock.workspace.image_panel.layer_box, Qt.Key.Key_Up)
    qtbot.wait(200)
    assert [layer.name for layer in viewer.layers if layer.visible] == ["a"]
    dock.workspace.opener.open(samples / "roots_6.tif")
    finish(dock)
    qtbot.wait(200)
    assert (viewer.screenshot(flash=False)[..., :3].max(2) > 10).mean() > 0.3


def test_a_raw_scan_with_a_remembered_voxel_size_opens_on_a_slice_of_it(make_napari_viewer, qtbot, tmp_path):
    rod(0, (0, 24, 14)).data.tofile(tmp_path / "pot_56x48x24.raw")
    stack = read_stack(tmp_path / "pot_56x48x24.raw")
    remember_answers(stack.corrected(Overrides(None, (0.5, 0.2, 0.2), "mm")))
    viewer = make_napari_viewer(show=True)
    welcome(viewer, stack, None)
    qtbot.wait(100)
    assert viewer.layers[0].scale.tolist() == [0.5, 0.2, 0.2]
    assert (viewer.screenshot(flash=False)[..., :3].min(2) > 200).sum() > 100


def test_a_model_for_nuclei_is_not_used_for_roots(dock, finish, tmp_path):
    dock.pages["Find"].models["nuclei"].value = Path(__file__).parents[1] / "released/version_1/nuclei_model"
    find(dock, finish, tmp_path / "pot.tif", rod(0, (0, 24, 14)), "roots")
    assert dock.workspace.results.result().run.model_name == "bundled"
