import pytest
from drawn import markers_and_debris, read_rows
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from scipy.spatial import KDTree

from napari_rootseg import simulate_roots
from napari_rootseg.io.writing import write_tiff


def found_in(dock, finish, path, stack, task):
    write_tiff(path, stack)
    dock.workspace.opener.open(path)
    finish(dock)
    dock.pages["Find"].diameter_field.setText("8")
    dock.pages["Find"].buttons[task].click()
    finish(dock)
    dock.show_tab("Teach")
    return dock.pages["Teach"].review


def test_keys_answer_and_what_is_learnt_becomes_the_model_in_use(make_napari_viewer, finish, qtbot, tmp_path):
    viewer = make_napari_viewer(show=True)
    _, dock = viewer.window.add_plugin_dock_widget("napari-rootseg")
    stack, centres = markers_and_debris(0)
    panel = found_in(dock, finish, tmp_path / "a.tif", stack, "nuclei")
    panel.start_button.click()
    finish(dock)
    dock.window().activateWindow()
    qtbot.waitUntil(dock.window().isActiveWindow)
    QTest.keyClick(panel, Qt.Key.Key_N)
    for _ in range(10):
        is_real = KDTree(centres).query(panel.review.question()[1][1:])[0] < 3
        QTest.keyClick(panel, Qt.Key.Key_R if is_real else Qt.Key.Key_F)
    assert panel.asking.progress.text().endswith("→ 15, from 10 answers.")
    gallery = panel.open_gallery()
    assert all(is_real == (KDTree(centres).query(point[1:])[0] < 3) for (_, point), is_real in gallery.answers)
    gallery.accept()
    assert panel.review.lesson_count == 10 + len(gallery.buttons)
    panel.name_field.setText("markers")
    dock.pages["Teach"].setCurrentWidget(dock.pages["Teach"].models)
    qtbot.waitUntil(lambda: dock.pages["Teach"].models.model_box.currentText() == "markers (in use)")
    found_in(dock, finish, tmp_path / "b.tif", markers_and_debris(1)[0], "nuclei")
    assert dock.workspace.results.result().counts == [15]
    dock.close()
    qtbot.wait(50)


def test_an_audit_is_saved_as_a_table(dock, finish, tmp_path, monkeypatch):
    box = found_in(dock, finish, tmp_path / "a.tif", markers_and_debris(0)[0], "nuclei").audit
    box.start_button.click()
    for key in "RFFF" * 5:
        assert not box.scores.text()
        box.asking.buttons[key].click()
    monkeypatch.setattr("napari_rootseg.gui.tabs.teach.review.audit.ask_where_to_save", lambda *_: tmp_path / "a.csv")
    box.save_button.click()
    (row,) = read_rows(tmp_path / "a.csv")
    assert [float(row[name]) for name in ("precision", "recall", "count")] == [0.5, 1, int(row["found"]) / 2]


def test_an_audit_waits_while_another_image_is_looked_at(dock, finish, tmp_path):
    box = found_in(dock, finish, tmp_path / "a.tif", markers_and_debris(0)[0], "nuclei").audit
    box.start_button.click()
    box.asking.buttons["R"].click()
    found_in(dock, finish, tmp_path / "b.tif", markers_and_debris(1)[0], "nuclei")
    assert box.audit is None
    QTest.keyClick(dock.workspace.image_panel.layer_box, Qt.Key.Key_Up)
    assert box.audit.answer_count == 1


def test_a_refused_branch_leaves_the_tree_that_is_shown(dock, finish, tmp_path):
    scan = simulate_roots(3, shape=(31, 70, 65), contrast=15, plant="between").scan
    panel = found_in(dock, finish, tmp_path / "pot.tif", scan, "roots")
    length = dock.workspace.trees.tracing.lengths.sum()
    panel.start_button.click()
    finish(dock)
    assert panel.asking.question.text() == "Is this a root?"
    for _ in range(4):
        panel.asking.buttons["F"].click()
    shown = dock.workspace.trees.tracing.lengths.sum()
    assert shown == pytest.approx(dock.workspace.results.result().tree.lengths.sum())
    assert shown < length - 2
