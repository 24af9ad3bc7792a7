"""What is done in the Annotate tab reaches the result."""

import numpy as np
import pytest
from drawn import balls, read_rows

from napari_rootseg import run_batch
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.marks import new_marks

CENTRES = [(4, 16, 18), (4, 46, 60), (11, 16, 58), (11, 46, 20)]
EMPTY = np.array([0, 8, 31, 40.0])


@pytest.fixture
def found(dock, finish, tmp_path, monkeypatch):
    monkeypatch.setattr(dock.views, "show_side_views", lambda _: None)  # They need a window.
    write_tiff(tmp_path / "a.tif", balls(CENTRES))
    dock.open_file(tmp_path / "a.tif")
    finish(dock)
    dock.find_panel.nuclei_button.click()
    finish(dock)
    return dock


def count(dock):
    (counted,) = dock.result_panel.result().counts
    assert len(dock.views.main.layers["a: centres"].data) == counted
    assert dock.result_panel.summary.text().startswith(f"{counted} nucle")
    return counted


def test_deleted_detections_stay_deleted(found, finish, tmp_path):
    found.annotate_panel.take_detections()
    sitting = found.annotator.sitting
    assert found.result_panel.result().corrections == ()
    sitting.select([0, 1])
    sitting.delete()
    assert count(found) == 2
    found.find_panel.save(tmp_path / "out")
    finish(found)
    assert read_rows(tmp_path / "out/summary.csv")[0]["nuclei"] == "2"
    assert run_batch("nuclei", [tmp_path / "a.tif"], tmp_path / "batch").results[0].record.figures["nuclei"] == 2
    found.find_panel.nuclei_button.click()
    finish(found)
    found.annotate_panel.take_detections()
    assert count(found) == sitting.table.counts.total() == 2


def test_undoing_any_edit_undoes_its_correction(found):
    found.annotate_panel.take_detections()
    sitting = found.annotator.sitting
    edits = [
        (lambda: sitting.mark(EMPTY), 5),
        (lambda: sitting.set_radius(3), 5),
        (lambda: sitting.move(np.array([0, 3, 3])), 5),
        (sitting.toggle_artefact, 4),
        (lambda: (sitting.select([0]), sitting.toggle_artefact()), 3),
        (lambda: (sitting.select([1]), sitting.move(np.array([0, 2, -2]))), 3),
        (sitting.delete, 2),
        (lambda: (sitting.select([0]), sitting.toggle_artefact()), 3),
    ]
    states = [set()]
    for edit, expected in edits:
        edit()
        assert count(found) == expected
        states.append(set(found.result_panel.analysis.corrections))
    for state in states[-2::-1]:
        sitting.undo()
        assert set(found.result_panel.analysis.corrections) == state
    assert count(found) == 4


def test_imported_marks_are_a_reference_until_they_are_adopted(found, qtbot):
    sitting = found.annotator.open()
    sitting.add(new_marks([EMPTY, *((0, *centre) for centre in CENTRES[:2])], 4))
    assert count(found) == 4
    found.annotate_panel.adopt_marks()
    assert count(found) == 5
    sitting.set_complete(True)
    found.annotate_panel.adopt_marks()
    assert count(found) == 3
