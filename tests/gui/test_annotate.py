"""Real mouse and key events in a real window."""

import numpy as np
import pytest
from drawn import CONFOCAL, balls, read_rows, rgba_of
from napari.qt import QtViewer
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest

from napari_rootseg import Volume
from napari_rootseg.gui.welcome import welcome
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.annotations.loading import load
from napari_rootseg.nuclei.marks import Region, new_marks

Key, Button, Modifier = Qt.Key, Qt.MouseButton, Qt.KeyboardModifier
MIDDLE = np.array([1, 8, 32, 40.0])
VIEWS = {"XY": (1, 2, 3), "XZ": (2, 1, 3), "YZ": (3, 1, 2)}  # The normal, the vertical and the horizontal axis.


class Bench:
    def __init__(self, viewer, qtbot, path):
        self.viewer, self.qtbot, self.path = viewer, qtbot, path
        viewer.window.set_geometry(0, 0, 1300, 900)
        self.dock = welcome(viewer, read_stack(path), None)
        self.panel, self.window = self.dock.pages["Correct"].nuclei, self.dock.window()
        self.window.activateWindow()
        qtbot.waitUntil(self.window.isActiveWindow)
        self.dock.show_tab("Correct")
        qtbot.mouseClick(self.panel.edit_button, Button.LeftButton)
        self.settle()
        viewer.scene.camera.zoom = 6
        self.editor.go_to(MIDDLE)
        self.settle()

    @property
    def editor(self):
        return self.dock.workspace.annotator.editor

    def settle(self):
        self.qtbot.wait(20)
        self.dock.workspace.views.redraw()

    def model(self, view):
        return self.dock.workspace.views.viewers[list(VIEWS).index(view)]

    def canvas(self, view):
        widgets = self.window.findChildren(QtViewer)
        return next(widget for widget in widgets if widget.viewer is self.model(view)).canvas.native

    def pixel(self, view, point):
        camera, canvas = self.model(view).scene.camera, self.canvas(view)
        down, right = (np.multiply(point, (1, *CONFOCAL))[list(VIEWS[view][1:])] - camera.center[1:]) * camera.zoom
        return QPoint(round(canvas.width() / 2 + right), round(canvas.height() / 2 + down))

    def click(self, view, point, modifier=Modifier.NoModifier, button=Button.LeftButton):
        QTest.mouseClick(self.canvas(view), button, modifier, self.pixel(view, point))
        self.settle()

    def drag(self, view, start, end, modifier=Modifier.NoModifier):
        canvas, start, end = self.canvas(view), self.pixel(view, start), self.pixel(view, end)
        QTest.mousePress(canvas, Button.LeftButton, modifier, start)
        for point in ((start + end) / 2, end):
            QTest.mouseMove(canvas, point)
            self.settle()
        QTest.mouseRelease(canvas, Button.LeftButton, modifier, end)
        self.settle()

    def key(self, key, modifier=Modifier.NoModifier, view="XY"):
        self.window.activateWindow()  # A window of another test process may have taken the focus.
        self.qtbot.waitUntil(self.window.isActiveWindow)
        QTest.keyClick(self.canvas(view), key, modifier)
        self.settle()

    def saved(self):
        return load(read_stack(self.path)).saved.annotations

    def assert_saved(self, *coords):
        np.testing.assert_allclose(self.saved().nuclei["place"], np.reshape(coords, (-1, 4)), atol=0.4)


@pytest.fixture
def bench(make_napari_viewer, qtbot, tmp_path):
    frames = np.stack([balls([(4, 16, 20), (10, 44, 60)]).data] * 3)
    write_tiff(tmp_path / "cells.tif", Volume(frames, CONFOCAL, "um"))
    bench = Bench(make_napari_viewer(show=True), qtbot, tmp_path / "cells.tif")
    yield bench
    bench.dock.close()
    vars(bench).clear()
    qtbot.wait(50)


def along(axis, voxels):
    return np.eye(4)[axis] * voxels


def test_add_move_and_delete_in_each_view(bench):
    for view, (normal, vertical, horizontal) in VIEWS.items():
        bench.editor.go_to(MIDDLE)
        bench.settle()
        point = MIDDLE + along(horizontal, -8)
        bench.click(view, point)
        bench.assert_saved(point)
        bench.click(view, point + along(horizontal, 2))
        bench.assert_saved(point)
        bench.drag(view, point, point := point + along(horizontal, 14) + along(vertical, 2))
        bench.assert_saved(point)
        bench.key(Key.Key_Up, view=view)
        bench.key(Key.Key_Down, Modifier.ShiftModifier, view)
        bench.assert_saved(point := point - along(vertical, 1) + along(normal, 1))
        bench.key(Key.Key_Delete, view=view)
        bench.assert_saved()
        QTest.mouseMove(bench.canvas(view), bench.pixel(view, point := point + along(horizontal, -12)))
        bench.qtbot.wait(200)
        bench.key(Key.Key_Space, view=view)
        bench.assert_saved(point)
        bench.key(Key.Key_Z, Modifier.ControlModifier, view)
        bench.assert_saved()


def test_rendered_circles_are_sections_of_the_sphere(bench):
    bench.viewer.layers["cells"].visible = bench.viewer.canvas.overlays.scale_bar.visible = False
    bench.editor.add(new_marks(MIDDLE, radius=5))
    bench.viewer.scene.camera.zoom = zoom = 12

    def yellow(view, point):
        bench.editor.go_to(point)
        bench.settle()
        bench.model(view).scene.camera.center = (0, *(MIDDLE * (1, *CONFOCAL))[list(VIEWS[view][1:])])
        red, _, blue, _ = rgba_of(bench.canvas(view)).transpose(2, 0, 1).astype(int)
        centre = np.array(red.shape) / 2 - 0.5
        return np.linalg.norm(np.argwhere(red > blue + 80) - centre, axis=1) / zoom

    for view, (normal, _, _) in VIEWS.items():
        for distance, expected in ((0, 5), (2, 4.58), (4, 3)):
            radii = yellow(view, MIDDLE + along(normal, distance / CONFOCAL[normal - 1]))
            assert radii[radii > 1].mean() == pytest.approx(expected, abs=0.05), (view, distance)
            assert np.ptp(radii[radii > 1]) < 0.25, "it is not round"
            assert (radii < 1).any() == (distance == 0), "the cross belongs on the centre slice"
        assert len(yellow(view, MIDDLE + along(0, 1))) == 0
    bench.panel.ghost_box.click()
    bench.settle()
    assert [drawing.layer.size.tolist() for drawing in bench.dock.workspace.annotator.drawings] == [[20]] * 3
    bench.editor.go_to(MIDDLE + along(1, 5))
    bench.viewer.dims.ndisplay = 3
    bench.settle()
    spheres = bench.viewer.layers["annotations"]
    assert (spheres.shading, spheres.data.tolist(), spheres.size.tolist()) == ("spherical", [MIDDLE.tolist()], [20])


def test_selecting_several_stays_within_the_time_point(bench):
    coords = [MIDDLE + along(3, x) for x in (-20, 0, 20)]
    bench.editor.add(new_marks([*coords, MIDDLE + along(0, 1)]))
    bench.drag("XY", MIDDLE + np.array([0, 0, -10, -30]), MIDDLE + np.array([0, 0, 10, 8]), Modifier.ShiftModifier)
    bench.click("XY", coords[0], Modifier.ShiftModifier)
    bench.click("XY", coords[2], Modifier.ShiftModifier)
    assert bench.editor.selected.tolist() == [1, 2]
    bench.key(Key.Key_D)
    bench.key(Key.Key_Delete)
    assert len(bench.saved().nuclei) == 4
    bench.key(Key.Key_A, Modifier.ControlModifier)
    bench.key(Key.Key_Delete)
    bench.assert_saved(*coords)
    bench.key(Key.Key_A)
    assert bench.viewer.canvas.overlays.text.text == "t 1: 3 nuclei marked"
    bench.key(Key.Key_Z, Modifier.ControlModifier)
    assert (bench.editor.t, [bench.panel.counts.cell(0, t) for t in range(3)]) == (2, ["0", "3", "1"])
    bench.click("XY", MIDDLE + along(3, 2), Modifier.ControlModifier)
    assert bench.editor.table.counts[2] == 2
    bench.key(Key.Key_A)
    bench.key(Key.Key_Q)
    assert bench.editor.crosshair.tolist() == coords[2].tolist()
    table = bench.panel.table
    QTest.mouseClick(table.viewport(), Button.LeftButton, pos=table.visualRect(table.model().index(0, 0)).center())
    assert bench.editor.crosshair.tolist() == coords[0].tolist()


def test_marks_for_training_and_snapping(bench):
    bench.panel.tool_box.setCurrentText("Not a nucleus")
    bench.click("XY", MIDDLE)
    bench.panel.tool_box.setCurrentText("Complete box")
    bench.drag("XY", (1, 8, 20, 10), (1, 8, 50, 60))
    bench.drag("XZ", (1, 5, 32, 20), (1, 11, 32, 70))
    bench.key(Key.Key_D)
    bench.panel.complete_box.click()
    saved = bench.saved()
    assert (len(saved.nuclei), len(saved.artefacts), saved.regions[1:]) == (0, 1, (Region(2),))
    np.testing.assert_allclose([saved.regions[0].low, saved.regions[0].high], [(5, 20, 20), (11, 50, 60)], atol=0.4)
    bench.panel.tool_box.setCurrentText("Nucleus")
    bench.panel.snap_box.click()
    bench.editor.set_radius(4)
    QTest.mouseMove(bench.canvas("XY"), bench.pixel("XY", (2, 8, 41, 63)))  # S steps the view under the pointer.
    bench.qtbot.wait(200)
    bench.key(Key.Key_S)
    bench.click("XY", (2, 9, 41, 63))
    bench.assert_saved((2, 10, 44, 60))


def test_detections_are_taken_over_once_and_shown_in_all_views(bench, finish):
    bench.editor.add(mine := new_marks((0, 4, 17, 21), 4))
    bench.dock.pages["Find"].diameter_field.setText("8")
    for _ in range(2):
        bench.dock.pages["Find"].buttons["nuclei"].click()
        finish(bench.dock)
        bench.panel.take_button.click()
        nuclei = bench.saved().nuclei
        assert (nuclei[:1].tobytes(), nuclei["detected"].sum()) == (mine.tobytes(), 5)
    bench.viewer.layers["cells"].contrast_limits = (5, 500)
    bench.dock.workspace.views.panes.parentWidget().setFloating(True)
    bench.settle()
    for pane in bench.dock.workspace.views.side_viewers:
        assert [layer.name for layer in pane.layers][:3] == ["cells", "cells: nuclei", "cells: centres"]
        assert (pane.layers[0].contrast_limits, pane.scene.camera.zoom) == ([5, 500], 6)
    bench.editor.go_to(MIDDLE)
    bench.settle()
    bench.click("YZ", MIDDLE)
    assert len(bench.saved().nuclei) == 7


def test_annotations_outlive_their_layers_and_go_to_and_from_fiji(bench, finish, tmp_path):
    (tmp_path / "fiji.csv").write_text("5;7,5;2;1\n9;9;99;1\n")
    dialog = bench.panel.import_file(tmp_path / "fiji.csv")
    assert "no header" in dialog.summary.text()
    assert not dialog.import_button.isEnabled()
    QTest.keyClicks(dialog.columns_field, "xyzt")
    dialog.first_index_box.setCurrentIndex(3)
    assert "outside the image (line 2)" in dialog.summary.text()
    dialog.import_button.click()
    bench.settle()
    assert bench.viewer.layers["annotations"].as_layer_data_tuple()[0].tolist() == [[0, 1, 7.5, 5]]
    bench.viewer.layers["cells"].scale = (1, 3, 1, 1)
    bench.settle()
    assert bench.viewer.layers["annotations"].scale.tolist() == [1, 3, 1, 1]
    bench.viewer.layers.clear()
    bench.settle()
    assert bench.editor is None
    assert [row["z_um"] for row in read_rows(tmp_path / "cells.points.csv")] == ["3.0"]
    bench.dock.workspace.opener.open(bench.path)
    finish(bench.dock)
    bench.settle()
    assert bench.editor.table.counts == {0: 1}
    bench.panel.export_file(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "x,y,z,t\n5.0,7.5,1.0,0\n"
