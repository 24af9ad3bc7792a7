from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from drawn import click, read_rows
from qtpy.QtWidgets import QInputDialog, QMessageBox

from napari_rootseg import open_analysis, read_rsml, root_traits, run_batch, write_tracing
from napari_rootseg.gui.tree.editor import Tool
from napari_rootseg.gui.welcome import welcome
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.roots.tree import editing


@pytest.fixture
def pot(tmp_path, plant):
    write_tiff(tmp_path / "pot.tif", plant.scan)
    return tmp_path / "pot.tif"


def count(tracing):
    return root_traits(tracing)["root_count"]


def test_one_click_ends_in_a_tree_that_can_be_corrected(make_napari_viewer, qtbot, finish, pot, roots):
    viewer = make_napari_viewer(show=True)
    dock = welcome(viewer, read_stack(pot), None)
    trees, panel = dock.workspace.trees, dock.pages["Correct"].tree
    dock.pages["Find"].buttons["roots"].click()
    finish(dock)
    traced = trees.tracing
    assert root_traits(traced) == root_traits(roots.traced().tracing)
    assert not pot.with_suffix(".rsml").exists()

    dock.show_tab("Correct")
    assert panel.traits.table.item(1, 0).text() == str(count(traced))
    leaves = [nodes for root, nodes in enumerate(traced.root_nodes) if root not in traced.parent_roots]
    tip = traced.points[max(leaves, key=len)[-2]]
    dock.workspace.views.move_to(tip)
    panel.tool_box.setCurrentText("Delete a root")
    qtbot.wait(100)
    click(dock, tip[1:])
    assert count(open_analysis(pot).run("roots").tracing) == count(trees.tracing) == count(traced) - 1
    assert f"{count(traced) - 1} roots" in dock.pages["Find"].result_panel.tree_summary.text()
    assert panel.traits.table.item(1, 0).text() == str(count(traced) - 1)

    dock.pages["Find"].buttons["roots"].click()
    finish(dock)
    panel.trace_button.click()
    finish(dock)
    dock.pages["Find"].result_panel.save(pot.parent / "out")
    finish(dock)
    assert read_rows(pot.parent / "out/pot/traits.csv")[0]["root_count"] == str(count(traced) - 1)
    panel.undo_button.click()
    assert count(open_analysis(pot).run("roots").tracing) == count(trees.tracing) == count(traced)
    panel.redo_button.click()

    viewer.layers.clear()
    dock.workspace.opener.open(pot)
    finish(dock)
    dock.pages["Find"].buttons["roots"].click()
    finish(dock)
    assert count(trees.tracing) == count(traced) - 1


def test_a_reference_is_in_no_result_until_it_is_adopted(viewer, dock, finish, pot, plant, monkeypatch):
    def saved_length():
        dock.pages["Find"].result_panel.save(pot.parent / "out")
        finish(dock)
        in_batch = run_batch("roots", [pot], pot.parent / "batch").results[0].record.figures["total_length_mm"]
        assert float(read_rows(pot.parent / "out/summary.csv")[0]["total_length_mm"]) == in_batch
        return in_batch

    write_tracing(theirs := pot.with_name("theirs.rsml"), half := editing.cut(plant.tracing, 12).attached())
    dock.workspace.opener.open(pot)
    finish(dock)
    dock.pages["Find"].buttons["roots"].click()
    finish(dock)
    found = root_traits(dock.workspace.trees.tracing)["total_length_mm"]
    dock.pages["Correct"].tree.open_file(theirs)
    assert "is a reference" in dock.pages["Correct"].tree.summary.text()
    assert saved_length() == found > half.lengths.sum() + 10
    dock.pages["Correct"].tree.adopt_button.click()
    assert saved_length() == pytest.approx(half.lengths.sum(), abs=0.01)

    for answer, length in (
        (QMessageBox.StandardButton.No, half.lengths.sum()),
        (QMessageBox.StandardButton.Yes, found),
    ):
        monkeypatch.setattr(QMessageBox, "question", lambda *_, answer=answer: answer)
        dock.pages["Correct"].tree.trace_button.click()
        finish(dock)
        assert saved_length() == pytest.approx(length, abs=0.01)
    assert count(read_rsml(pot.with_name("pot.earlier.rsml"))) == count(half)


def test_an_excluded_box_is_drawn_stored_and_undone(viewer, dock, finish, pot):
    dock.workspace.opener.open(pot)
    finish(dock)
    dock.pages["Find"].buttons["roots"].click()
    finish(dock)
    whole = dock.workspace.trees.tracing
    depth = np.median(whole.points[:, 0])
    dock.workspace.trees.editor.exclude(np.array([(depth, -1, -1), (999, 999, 999)]))
    assert open_analysis(pot).run("roots").tracing.points[:, 0].max() < depth
    viewer.dims.ndisplay = 3
    dock.workspace.views.redraw()
    assert len(viewer.layers["root tree"].data) > len(dock.workspace.trees.tracing.points) + 11
    dock.pages["Find"].result_panel.undo_button.click()
    assert root_traits(dock.workspace.trees.tracing) == root_traits(whole)


def test_the_tree_lies_on_a_moved_scan_and_follows_the_threshold(viewer, dock, qtbot, finish, pot):
    dock.workspace.opener.open(pot)
    finish(dock)
    dock.pages["Find"].buttons["roots"].click()
    finish(dock)
    first = dock.workspace.trees.tracing
    viewer.layers["pot"].translate = (5, -3, 2)
    viewer.dims.ndisplay = 3
    dock.workspace.views.redraw()
    layer = viewer.layers["root tree"]
    np.testing.assert_allclose(layer.data.sum(1) * layer.scale, first.points + np.array([5, -3, 2]), atol=1e-4)
    click = SimpleNamespace(position=first.points[9] + np.array([25, -3, 2]), view_direction=(1, 0, 0))
    assert dock.workspace.trees.overlay.drawings[0].pick(click) == 9
    dock.pages["Find"].result_panel.threshold.slider.setValue(95)
    qtbot.waitUntil(lambda: dock.workspace.trees.tracing is not first, timeout=60_000)
    assert root_traits(dock.workspace.trees.tracing)["volume_mm3"] < root_traits(first)["volume_mm3"]
    editor = dock.workspace.trees.editor
    editor.click(Tool.SHOOT, int(editor.tracing.attached().points[:, 0].argmax()), None)
    assert editor.tracing.frame.down == -1


def test_a_dropped_tracing_is_asked_for_its_unit_and_fitted(make_napari_viewer, qtbot, finish, pot, plant, monkeypatch):
    viewer = make_napari_viewer()
    dock = welcome(viewer, read_stack(pot), None)
    write_tracing(path := pot.with_name("theirs.rsml"), replace(plant.tracing.moved(np.array([3, -20, 7])), frame=None))
    path.write_text(path.read_text().replace("<unit>cm</unit>", ""))
    monkeypatch.setattr(QInputDialog, "getItem", lambda *_: ("cm", True))
    viewer.open(path, plugin=None)
    qtbot.waitUntil(lambda: dock.workspace.trees.editor is not None, timeout=60_000)
    assert [layer.name for layer in viewer.layers] == ["pot", "root tree"]
    offsets = dock.pages["Correct"].tree.fit_box.offsets
    assert [offset.value() for offset in offsets] == pytest.approx([-3, 20, -7], abs=0.4)
    offsets[2].setValue(0)
    assert dock.workspace.trees.tracing.points[0, 2] == pytest.approx(plant.tracing.points[0, 2] + 7, abs=1e-4)


def test_a_stroke_on_the_pot_goes_through_all_slices_and_reaches_every_number(dock, viewer, qtbot, finish, pot):
    dock.workspace.opener.open(pot)
    finish(dock)
    dock.pages["Find"].buttons["roots"].click()
    finish(dock)
    assert "The contrast is" in dock.pages["Find"].result_panel.summary.text()
    assert "are doubtful" in dock.pages["Find"].result_panel.tree_summary.text()
    whole = dock.workspace.trees.tracing
    dock.pages["Find"].result_panel.outline_button.click()
    layer = viewer.layers.selection.active
    half = layer.data.shape[2] // 2
    found_pot = dock.workspace.results.result().pot.data
    layer.data_setitem(tuple(np.indices((1, layer.data.shape[1], half)).reshape(3, -1)), 0)
    qtbot.waitUntil(
        lambda: dock.workspace.trees.tracing is not whole and not dock.workspace.work.worker.is_busy, timeout=30_000
    )
    traits, edge = root_traits(dock.workspace.trees.tracing), layer.data_to_world((0, 0, half - 0.5))[2]
    assert dock.workspace.trees.tracing.attached().points[:, 2].min(initial=np.inf) > edge - 0.3
    assert not viewer.layers["pot: roots"].data[..., : int(2 * edge / 0.27)].any()
    assert traits["total_length_mm"] < 0.9 * root_traits(whole)["total_length_mm"]
    batch = run_batch("roots", [pot], pot.parent / "out").results[0].record.figures
    assert batch["total_length_mm"] == traits["total_length_mm"]
    layer.undo()
    np.testing.assert_array_equal(dock.workspace.results.result().pot.data, found_pot)
    np.testing.assert_array_equal(read_stack(pot.with_name("pot.pot.tif")).data, found_pot)


def test_the_pot_of_a_time_lapse_is_shown_and_edited_for_all_time_points(dock, viewer, finish, plant, tmp_path):
    write_tiff(tmp_path / "a.tif", replace(plant.scan, data=np.stack([plant.scan.data] * 2)))
    dock.workspace.opener.open(tmp_path / "a.tif")
    finish(dock)
    dock.pages["Find"].buttons["roots"].click()
    finish(dock)
    before = dock.workspace.results.result().volumes_mm3
    layer = viewer.layers["a: pot"]
    layer.data_setitem(tuple(np.indices((1, 1, layer.data.shape[2], 9)).reshape(4, -1)), 0)
    first, second = dock.workspace.results.result().volumes_mm3
    assert first == second < before[0]
