"""What is done to marks reaches the result."""

import numpy as np
import pytest
from drawn import balls, read_rows

from napari_rootseg import Scheme, run_batch
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.marks import new_marks

CENTRES = [(4, 16, 18), (4, 46, 60), (11, 16, 58), (11, 46, 20)]
EMPTY = np.array([0, 8, 31, 40.0])


@pytest.fixture
def found(dock, finish, tmp_path, monkeypatch):
    monkeypatch.setattr(dock.workspace.views, "show_side_views", lambda _: None)  # They need a window.
    write_tiff(tmp_path / "a.tif", balls(CENTRES))
    dock.workspace.opener.open(tmp_path / "a.tif")
    finish(dock)
    dock.pages["Find"].buttons["nuclei"].click()
    finish(dock)
    return dock


def count(dock):
    (counted,) = dock.workspace.results.result().counts
    assert len(dock.workspace.views.main.layers["a: centres"].data) == counted
    assert dock.pages["Find"].result_panel.summary.text().startswith(f"{counted} nucle")
    return counted


def test_deleted_detections_stay_deleted(found, finish, tmp_path):
    found.pages["Correct"].nuclei.take_detections()
    editor = found.workspace.annotator.editor
    assert found.workspace.results.result().corrections == ()
    editor.select([0, 1])
    editor.delete()
    assert count(found) == 2
    found.pages["Find"].result_panel.save(tmp_path / "out")
    finish(found)
    assert read_rows(tmp_path / "out/summary.csv")[0]["nuclei"] == "2"
    assert run_batch("nuclei", [tmp_path / "a.tif"], tmp_path / "batch").results[0].record.figures["nuclei"] == 2
    found.pages["Find"].buttons["nuclei"].click()
    finish(found)
    found.pages["Correct"].nuclei.take_detections()
    assert count(found) == editor.table.counts.total() == 2


def test_undoing_any_edit_undoes_its_correction(found):
    found.pages["Correct"].nuclei.take_detections()
    editor = found.workspace.annotator.editor
    edits = [
        (lambda: editor.mark(EMPTY), 5),
        (lambda: editor.set_radius(3), 5),
        (lambda: editor.move(np.array([0, 3, 3])), 5),
        (editor.toggle_artefact, 4),
        (lambda: (editor.select([0]), editor.toggle_artefact()), 3),
        (lambda: (editor.select([1]), editor.move(np.array([0, 2, -2]))), 3),
        (editor.delete, 2),
        (lambda: (editor.select([0]), editor.toggle_artefact()), 3),
    ]
    states = [set()]
    for edit, expected in edits:
        edit()
        assert count(found) == expected
        states.append(set(found.workspace.results.analysis.corrections))
    for state in states[-2::-1]:
        editor.undo()
        assert set(found.workspace.results.analysis.corrections) == state
    assert count(found) == 4


def test_imported_marks_are_a_reference_until_they_are_adopted(found, qtbot):
    editor = found.workspace.annotator.open()
    editor.add(new_marks([EMPTY, *((0, *centre) for centre in CENTRES[:2])], 4))
    assert count(found) == 4
    found.pages["Correct"].nuclei.adopt_marks()
    assert count(found) == 5
    editor.set_complete(True)
    found.pages["Correct"].nuclei.adopt_marks()
    assert count(found) == 3


def test_undoing_a_correction_brings_its_mark_back(found):
    found.pages["Correct"].nuclei.take_detections()
    editor = found.workspace.annotator.editor
    editor.select([0])
    editor.delete()
    panel = found.pages["Find"].result_panel
    for button, expected in ((panel.undo_button, 4), (panel.redo_button, 3)):
        button.click()
        assert count(found) == editor.table.counts.total() == expected


def test_a_class_is_undone_before_its_mark_and_moves_with_it(found):
    corrector = found.workspace.corrector
    corrector.set_scheme(Scheme().with_class("G2"))
    editor = found.workspace.annotator.open()
    editor.mark(EMPTY)

    def classed():
        return [each.points for each in corrector.analysis.corrections if each.name]

    editor.classed.emit(1, True)
    editor.undo()
    assert (classed(), editor.table.counts.total()) == ([], 1)
    editor.classed.emit(1, True)
    editor.move(np.array([0, 0, 20]))
    assert classed() == [((0, 8, 31, 60),)]
