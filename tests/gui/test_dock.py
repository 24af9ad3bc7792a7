import gc
import threading
import weakref
from concurrent.futures import CancelledError

import dask.array
import numpy as np
import pytest
import tifffile
from drawn import balls, read_rows, rod
from qtpy.QtCore import Qt

from napari_rootseg.gui.dock import Dock
from napari_rootseg.gui.welcome import welcome
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei import finding

CENTRES = [(4, 16, 20), (10, 44, 60)]


@pytest.fixture
def press(qtbot, finish, dock):
    def press(button):
        qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        finish(dock)

    return press


def type_into(qtbot, field, text):
    field.selectAll()
    qtbot.keyClicks(field, text)
    qtbot.keyClick(field, Qt.Key.Key_Return)


def add(viewer, volume, **properties):
    units = ("pixel",) * volume.has_time + (volume.unit,) * 3
    scale = (1,) * volume.has_time + volume.spacing
    return viewer.add_image(volume.data, **{"name": "a", "scale": scale, "units": units} | properties)


def shown(panel):
    return panel.axes_field.text(), [field.text() for field in panel.spacing_fields], panel.unit_box.currentText()


def corners(layer):
    """The outer faces of the first and the last voxel, in the world."""
    return [layer.data_to_world(np.full(3, -0.5)), layer.data_to_world(np.subtract(layer.data.shape, 0.5))]


def test_a_real_window_from_the_sample_to_an_overlay_and_on_to_a_file(make_napari_viewer, qtbot, finish, tmp_path):
    viewer = make_napari_viewer(show=True)
    dock = welcome(viewer, None, None)
    qtbot.mouseClick(dock.pages["Find"].buttons["roots"], Qt.MouseButton.LeftButton)
    finish(dock)
    red, green, blue, _ = np.moveaxis(viewer.screenshot(flash=False).astype(int), 2, 0)
    assert ((red > green + 20) & (green > blue + 40)).sum() > 50, "no orange mask on the canvas"
    write_tiff(tmp_path / "cells.tif", balls(CENTRES))
    dock.workspace.opener.open(tmp_path / "cells.tif")
    qtbot.waitUntil(lambda: [layer.name for layer in viewer.layers] == ["cells"])


def test_a_file_dropped_on_napari_gets_its_axes_and_voxel_size(make_napari_viewer, finish, tmp_path):
    viewer = make_napari_viewer()
    dock = welcome(viewer, None, None)
    data = np.stack([balls([]).data, balls(CENTRES).data], 1)
    metadata = {"axes": "ZCYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(tmp_path / "two.tif", data, imagej=True, resolution=(2, 2), metadata=metadata)
    viewer.layers.clear()
    viewer.open(tmp_path / "two.tif", plugin=None)
    assert shown(dock.workspace.image_panel) == ("ZCYX", ["2", "0.5", "0.5"], "µm")
    dock.workspace.image_panel.channel_box.setCurrentIndex(1)
    dock.pages["Find"].buttons["nuclei"].click()
    finish(dock)
    assert [layer.ndim for layer in viewer.layers] == [3] * 4
    np.testing.assert_allclose(sorted(viewer.layers["two channel 1: centres"].data.tolist()), CENTRES, atol=1)

    rod(0, (0, 9, 9)).data.tofile(tmp_path / "pot_56x48x24.raw")
    assert viewer.open(tmp_path / "pot_56x48x24.raw", plugin="napari-rootseg")[0].data.shape == (24, 48, 56)
    assert "doesn't state its voxel size" in dock.message.text()
    assert [layer.ndim for layer in viewer.open_sample("napari-rootseg", "nuclei")] == [4, 4, 4]


def test_roots_match_the_api_and_lie_on_a_moved_scan(viewer, dock, press, plant, roots):
    scan = add(viewer, plant.scan, translate=(5, -3, 2), rotate=30)
    press(dock.pages["Find"].buttons["roots"])
    mask = viewer.layers["a: roots"]
    np.testing.assert_array_equal(mask.data, roots.mask)
    np.testing.assert_allclose(corners(mask), corners(scan), atol=1e-9)
    scan.translate = (0, 7, 7)
    np.testing.assert_allclose(corners(viewer.layers["a: root probability (%)"]), corners(scan), atol=1e-9)
    assert mask.units == scan.units
    press(dock.pages["Find"].buttons["roots"])
    assert [layer.name for layer in viewer.layers] == [
        "a",
        "a: root probability (%)",
        "a: roots",
        "a: pot",
        "root tree",
    ]


def test_the_threshold_moves_without_the_network_and_is_saved(
    viewer, dock, press, finish, tissue, nuclei, tmp_path, monkeypatch
):
    add(viewer, tissue.stack)
    dock.pages["Find"].diameter_field.setText("7,0")
    press(dock.pages["Find"].buttons["nuclei"])
    np.testing.assert_allclose(viewer.layers["a: centres"].data, nuclei.points)
    monkeypatch.delattr(finding, "detect_with")
    percent = int(100 * np.median(nuclei.scores))
    strict = nuclei.at_threshold(percent / 100)
    dock.pages["Find"].result_panel.threshold.slider.setValue(percent)
    dock.pages["Find"].result_panel.save(tmp_path)
    finish(dock)
    assert len(read_rows(tmp_path / "a/points.csv")) == len(viewer.layers["a: centres"].data) == len(strict.points)
    assert f"{len(strict.points)} nuclei" in dock.pages["Find"].result_panel.summary.text()
    np.testing.assert_array_equal(viewer.layers["a: nuclei"].data, strict.labels)
    assert not viewer.layers["a: nuclei"].editable


def test_an_unknown_voxel_size_is_asked_for(viewer, dock, press, qtbot):
    layer = viewer.add_image(dask.array.from_array(balls(CENTRES).data))
    press(dock.pages["Find"].buttons["nuclei"])
    assert "voxel size is unknown" in dock.message.text()
    for field, text in zip(dock.workspace.image_panel.spacing_fields, ("2", "0,5", "0.5"), strict=True):
        type_into(qtbot, field, text)
    assert layer.scale.tolist() == [2, 0.5, 0.5]
    press(dock.pages["Find"].buttons["nuclei"])
    assert shown(dock.workspace.image_panel) == ("ZYX", ["2", "0.5", "0.5"], "µm")
    assert "2 nuclei were found, with an estimated diameter of" in dock.pages["Find"].result_panel.summary.text()


def test_choosing_the_unit_first_keeps_what_was_typed(viewer, dock, qtbot):
    viewer.add_image(balls([]).data)
    panel = dock.workspace.image_panel
    type_into(qtbot, panel.spacing_fields[0], "2")
    qtbot.keyClick(panel.unit_box, Qt.Key.Key_Down)
    assert shown(panel) == ("ZYX", ["2", "", ""], "µm")


def test_a_result_does_not_outlive_its_voxel_size(viewer, dock, press, qtbot):
    add(viewer, balls(CENTRES))
    press(dock.pages["Find"].buttons["nuclei"])
    type_into(qtbot, dock.workspace.image_panel.spacing_fields[0], "3")
    assert [layer.name for layer in viewer.layers] == ["a"]
    assert not dock.pages["Find"].result_panel.isVisible()
    assert "Run again" in dock.message.text()


def test_ambiguous_axes_are_asked_for_and_can_be_changed_again(viewer, dock, press, finish, qtbot, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((2, 5, 6, 7), np.uint8))
    dock.workspace.opener.open(tmp_path / "a.tif")
    finish(dock)
    press(dock.pages["Find"].buttons["nuclei"])
    assert "what each axis" in dock.message.text()
    type_into(qtbot, dock.workspace.image_panel.axes_field, "czyx")
    assert [(layer.name, layer.data.shape) for layer in viewer.layers] == [(f"a channel {c}", (5, 6, 7)) for c in "01"]
    type_into(qtbot, dock.workspace.image_panel.axes_field, "ZTYX")
    assert [(layer.name, layer.data.shape) for layer in viewer.layers] == [("a", (5, 2, 6, 7))]
    type_into(qtbot, dock.workspace.image_panel.axes_field, "ZYX")
    assert "Give 4 different letters" in dock.message.text()


def test_rgb_and_multiscale_layers(viewer, dock, press):
    stack = balls(CENTRES)
    rgb = np.zeros((*stack.shape, 3), np.uint8)
    rgb[..., 1] = stack.data // 4
    for data, options in ((rgb, {"rgb": True}), ([stack.data, stack.data[:, ::2, ::2]], {"multiscale": True})):
        layer = viewer.add_image(data, scale=stack.spacing, **options)
        press(dock.pages["Find"].buttons["nuclei"])
        assert len(viewer.layers[f"{layer.name}: centres"].data) == 2


def test_errors_appear_as_text_and_leave_the_dock_usable(viewer, dock, press, finish, monkeypatch, tmp_path):
    press(dock.pages["Find"].buttons["roots"])
    assert "No image is open" in dock.message.text()
    dock.workspace.opener.open(tmp_path / "<b>.tif")
    finish(dock)
    assert "<b>.tif: can't be read" in dock.message.text()
    assert dock.message.textFormat() == Qt.TextFormat.PlainText
    add(viewer, balls(CENTRES))
    dock.pages["Find"].diameter_field.setText("big")
    press(dock.pages["Find"].buttons["nuclei"])
    assert "diameter must be a number" in dock.message.text()
    dock.pages["Find"].diameter_field.clear()

    def fail(*_):
        raise RuntimeError("driver crashed")

    with monkeypatch.context() as patch:
        patch.setattr(finding, "detect_with", fail)
        press(dock.pages["Find"].buttons["nuclei"])
    assert "driver crashed" in dock.message.text()
    press(dock.pages["Find"].buttons["nuclei"])
    assert "2 nuclei" in dock.pages["Find"].result_panel.summary.text()


@pytest.fixture
def endless_job(monkeypatch):
    """Reports 40% until it is stopped. The event is set when its thread has left it."""
    ended = threading.Event()

    def detect_with(runner, stack, diameter, threshold, options, examples, progress, *_):
        try:
            while not ended.wait(0.005):
                progress(0.4)
        finally:
            ended.set()

    monkeypatch.setattr(finding, "detect_with", detect_with)
    yield ended
    ended.set()


@pytest.mark.parametrize("how", ["cancel", "remove the layer"])
def test_work_shows_progress_and_can_be_stopped(viewer, dock, qtbot, finish, endless_job, how):
    add(viewer, balls([]))
    dock.pages["Find"].buttons["nuclei"].click()
    qtbot.waitUntil(lambda: dock.progress_bar.value() == 40)
    assert not dock.pages["Find"].buttons["nuclei"].isEnabled()
    dock.cancel_button.click() if how == "cancel" else viewer.layers.clear()
    finish(dock)
    assert dock.message.text() == "Cancelled."
    assert dock.pages["Find"].buttons["nuclei"].isEnabled()
    assert len(viewer.layers) == (how == "cancel")


def test_closing_the_dock_stops_its_work_and_leaves_the_viewer_usable(viewer, qtbot, endless_job):
    dock = Dock(viewer)
    layer = add(viewer, balls([]))
    dock.pages["Find"].buttons["nuclei"].click()
    dock.deleteLater()
    qtbot.waitUntil(endless_job.is_set)
    layer.scale = (3, 1, 1)
    add(viewer, balls([]))
    viewer.layers.remove(layer)
    assert len(viewer.layers) == 1


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_dock_that_is_closed_with_its_x_is_freed_and_opens_again(make_napari_viewer, qtbot, endless_job, is_busy):
    viewer = make_napari_viewer()
    frame, dock = viewer.window.add_plugin_dock_widget("napari-rootseg")
    add(viewer, balls([]))
    if is_busy:
        dock.pages["Find"].buttons["nuclei"].click()
    closed = weakref.ref(dock)
    frame.title.close_button.click()
    del frame, dock
    qtbot.waitUntil(lambda: endless_job.is_set() == is_busy)
    qtbot.wait(50)
    gc.collect()
    assert closed() is None
    add(viewer, balls(CENTRES))
    assert viewer.window.add_plugin_dock_widget("napari-rootseg")[1].workspace.image_panel.layer is viewer.layers[-1]


@pytest.mark.parametrize("error", [CancelledError, MemoryError])
def test_work_that_ends_early_gives_its_memory_back_at_once(dock, finish, error):
    held = []

    def work(_progress):
        array = np.zeros(10)
        held.append(weakref.ref(array))
        raise error

    gc.disable()
    try:
        dock.workspace.work.start("Working…", work, pytest.fail)
        finish(dock)
        assert held[0]() is None
    finally:
        gc.enable()
