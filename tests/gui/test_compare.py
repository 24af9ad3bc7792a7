import numpy as np
import pytest
from drawn import CONFOCAL, MRI, balls, read_rows, rgba_of, rod
from napari.qt import QtViewer
from napari.utils.colormaps.standardize_color import transform_color
from qtpy.QtTest import QTest

from napari_rootseg import write_tracing
from napari_rootseg.gui.tabs.teach.compare.panel import PAPER_COLOURS, SAFE_COLOURS
from napari_rootseg.nuclei.marks import new_marks

OFFSET = np.array([30, -12, 7])


@pytest.fixture
def window(make_napari_viewer, qtbot):
    viewer = make_napari_viewer(show=True)
    viewer.window.set_geometry(0, 0, 1300, 900)
    _, dock = viewer.window.add_plugin_dock_widget("napari-rootseg")
    dock.show_tab("Teach")
    dock.pages["Teach"].setCurrentWidget(dock.pages["Teach"].compare)
    yield [viewer, dock]
    dock.close()
    qtbot.wait(50)


def centre_of(colour, dock, view=0):
    """Return where the pixels of `colour` lie in a view, as the world's two shown coordinates, or None."""
    QTest.qWait(50)
    dock.workspace.views.redraw()
    viewer = dock.workspace.views.viewers[view]
    canvas = next(each for each in dock.window().findChildren(QtViewer) if each.viewer is viewer).canvas.native
    pixels = rgba_of(canvas)
    where = np.argwhere(np.abs(pixels - 255 * transform_color(colour))[..., :3].max(2) < 12)
    camera = viewer.scene.camera
    if not len(where):
        return None
    middle = (where.min(0) + where.max(0) + 1) / 2  # The crosshair hides some pixels, which would pull their mean.
    return (middle - np.divide(pixels.shape[:2], 2)) / camera.zoom + camera.center[1:]


def test_each_class_of_a_mask_has_its_colour_at_its_place(window, finish, tmp_path):
    viewer, dock = window
    scan = np.maximum(rod(0, (0, 12, 14)).data, rod(0, (0, 12, 40)).data)
    viewer.add_image(scan, scale=MRI, translate=OFFSET, units="mm")
    dock.pages["Find"].buttons["roots"].click()
    finish(dock)
    panel, truth = dock.pages["Teach"].compare, (rod(0, (0, 12, 14)).data > 2000) | (rod(0, (0, 36, 30)).data > 2000)
    panel.truth_box.choose(viewer.add_labels(truth, scale=MRI, translate=OFFSET, units="mm", visible=False))
    panel.compare_button.click()
    finish(dock)
    viewer.reset_view()
    assert panel.card.scores["tolerant_f1"] == pytest.approx(0.5, abs=0.08)
    for colours in (SAFE_COLOURS, PAPER_COLOURS):
        for colour, voxel in zip(colours, ((12, 14), (12, 40), (36, 30)), strict=True):
            assert centre_of(colour, dock) == pytest.approx(np.multiply(voxel, MRI[1:]) + OFFSET[1:], abs=0.06)
        panel.colours_box.click()
    panel.class_boxes[2].click()
    assert centre_of(SAFE_COLOURS[1], dock) is None

    write_tracing(tmp_path / "true.rsml", dock.workspace.trees.tracing)
    panel.subject_box.setCurrentText("Root tree")
    assert viewer.layers["scan: roots"].visible
    panel.choose_file(tmp_path / "true.rsml")
    panel.compare_button.click()
    finish(dock)
    assert panel.card.scores["f1"] == 1
    window.clear()


def test_nuclei_are_shown_in_three_views_and_scores_follow_the_marks(window, finish, qtbot, tmp_path):
    viewer, dock = window
    right, false, missed = np.array([(8, 16, 20), (8, 44, 60), (8, 16, 60)])
    viewer.add_image(balls([right, false]).data, name="a", scale=CONFOCAL, translate=OFFSET, units="um")
    dock.pages["Find"].diameter_field.setText("8")
    dock.pages["Find"].buttons["nuclei"].click()
    finish(dock)
    panel = dock.pages["Teach"].compare
    panel.compare_button.click()
    finish(dock)
    assert "no scores" in panel.summary.text()
    editor = dock.workspace.annotator.editor
    editor.add(new_marks([(0, *right), (0, *missed)], 4))
    dock.workspace.views.show_side_views(True)
    qtbot.wait(100)
    viewer.scene.camera.zoom = 5
    for colour, voxel in zip(SAFE_COLOURS, (right, false, missed), strict=True):
        editor.go_to(np.r_[0, voxel])
        for view, axes in enumerate(([1, 2], [0, 2], [0, 1])):
            assert centre_of(colour, dock, view) == pytest.approx((voxel * CONFOCAL + OFFSET)[axes], abs=0.4)

    def counts():
        qtbot.wait(50)
        dock.workspace.views.redraw()
        return [panel.card.scores[name] for name in ("tp", "fp", "fn")]

    assert counts() == [1, 1, 1]
    editor.add(new_marks([min(dock.workspace.results.result().points, key=lambda at: abs(at[2] - false[1]))], 4))
    assert counts() == [2, 0, 1]
    panel.tolerance_field.setValue(0.01)
    assert counts()[0] == 1
    panel.threshold.slider.setValue(95)
    qtbot.waitUntil(lambda: sum(counts()[:2]) == dock.workspace.results.result().uncorrected.counts[0])
    panel.export(tmp_path)
    assert len(read_rows(tmp_path / "comparison/curve.csv")) == 19
    window.clear()
