import h5py
import numpy as np
import pytest
import tifffile
from drawn import balls
from qtpy.QtCore import Qt

from napari_rootseg.gui.dock import Dock
from napari_rootseg.gui.widgets.raw_form import RawForm
from napari_rootseg.io import reading

CENTRES = [(4, 16, 20), (10, 44, 60)]


@pytest.fixture
def opened(dock, finish):
    def opened(path):
        dock.workspace.opener.open(path)
        finish(dock)
        return dock.workspace.image_panel

    return opened


def test_answers_are_remembered_for_the_next_file_of_that_kind_and_never_overrule_one(dock, opened, qtbot, tmp_path):
    for name, shape in (("a", (2, 5, 6, 7)), ("b", (3, 8, 6, 7)), ("c", (2, 5, 9, 9))):
        tifffile.imwrite(tmp_path / f"{name}.tif", np.zeros(shape, np.uint8), photometric="minisblack")
    stated = {"axes": "TZYX", "spacing": 9, "unit": "um"}
    tifffile.imwrite(
        tmp_path / "d.tif", np.zeros((2, 5, 6, 7), np.uint8), imagej=True, resolution=(1, 1), metadata=stated
    )
    panel = opened(tmp_path / "a.tif")
    for field, text in zip((panel.axes_field, *panel.spacing_fields), ("TZYX", "3", "2", "1"), strict=True):
        field.selectAll()
        qtbot.keyClicks(field, text)
        qtbot.keyClick(field, Qt.Key.Key_Return)
    assert opened(tmp_path / "b.tif").layer.scale.tolist() == [1, 3, 2, 1]
    assert "Check the axes and voxel size" in dock.message.text()
    assert opened(tmp_path / "c.tif").axes_field.text() == "??YX"
    assert opened(tmp_path / "d.tif").layer.scale.tolist() == [1, 9, 1, 1]


def test_settings_are_remembered_and_shown(dock, viewer, qtbot):
    dock.pages["Find"].options.method.value = type(dock.pages["Find"].options.method.value)("dog")
    qtbot.addWidget(again := Dock(viewer))
    assert (again.pages["Find"].options.method.value, again.pages["Find"].advanced.isExpanded()) == ("dog", True)


def test_a_scene_is_chosen_in_the_dock(dock, viewer, opened, finish, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["left"], file["right"] = np.zeros((3, 4, 5)), np.ones((6, 7, 8))
    panel = opened(tmp_path / "a.h5")
    assert panel.scene_box.isVisible()
    panel.scene_box.textActivated.emit("right")
    finish(dock)
    assert [(layer.name, layer.data.shape) for layer in viewer.layers] == [("a_right", (6, 7, 8))]


def test_a_raw_file_whose_name_says_nothing_gets_a_form(opened, tmp_path, monkeypatch):
    (data := np.arange(24, dtype=">i2").reshape(2, 3, 4)).tofile(tmp_path / "scan.raw")

    def fill(form):
        assert not form.buttons.buttons()[0].isEnabled()
        for field, size in zip(form.sizes, (4, 3, 2), strict=True):
            field.setValue(size)
        form.order_box.setCurrentText("big-endian")
        return form.buttons.buttons()[0].isEnabled()

    monkeypatch.setattr(RawForm, "exec", fill)
    np.testing.assert_array_equal(opened(tmp_path / "scan.raw").layer.data, data)


def test_a_flat_image_is_called_that(dock, viewer):
    viewer.add_image(np.zeros((9, 9)))
    assert "2D image" in dock.message.text()
    dock.pages["Find"].buttons["nuclei"].click()
    assert "2D image" in dock.message.text()


def test_a_large_file_stays_on_the_disk(dock, viewer, opened, finish, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_LAZY_ABOVE_BYTES", 100)
    data, stated = np.stack([balls([]).data, balls(CENTRES).data], 1), {"axes": "ZCYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(
        tmp_path / "a.tif", data.astype(">u2"), imagej=True, resolution=(2, 2), metadata=stated, byteorder=">"
    )
    panel = opened(tmp_path / "a.tif")
    assert not isinstance(panel.layer.data, np.ndarray)
    panel.channel_box.setCurrentIndex(1)
    dock.pages["Find"].buttons["nuclei"].click()
    finish(dock)
    assert len(viewer.layers["a channel 1: centres"].data) == 2


def test_napari_opens_a_microscopes_file_with_its_channels(make_napari_viewer, public_data, qtbot):
    viewer = make_napari_viewer()
    layers = viewer.open(public_data / "stacks/cluster.nd2", plugin=None)
    qtbot.addWidget(dock := Dock(viewer))
    assert [layer.data.shape for layer in layers] == [(3, 10, 31, 38)] * 2
    assert dock.workspace.image_panel.channel_box.itemText(1) == "1 (FM 4-64/2% CHAPS)"
    assert layers[0].scale[1] == 0.5
