import json
import multiprocessing
import os
import random
import time
from dataclasses import replace

import numpy as np
import pytest
from drawn import CONFOCAL, balls, read_rows
from hypothesis import given
from hypothesis import strategies as st

from napari_rootseg.io.layout import Layout
from napari_rootseg.io.stack import Stack
from napari_rootseg.nuclei.annotations import claim
from napari_rootseg.nuclei.annotations import store as store_module
from napari_rootseg.nuclei.annotations.editor import Editor
from napari_rootseg.nuclei.annotations.loading import load, read_current_points, with_saved_geometry
from napari_rootseg.nuclei.annotations.store import Store
from napari_rootseg.nuclei.marks import Region, new_marks
from napari_rootseg.nuclei.spheres import bright_centre, sections

LAYOUT = Layout("TZYX", (3, 10, 400, 400), "uint8", CONFOCAL, "um")
A, B, C = np.array([[0, 2, 10, 10.5], [1, 4, 50, 60], [1, 6, 90, 20]])
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="starting Python anew for each kill would take minutes")


def stack_in(folder, name="cells.tif"):
    (folder / name).touch()
    return Stack(np.broadcast_to(np.uint8(0), LAYOUT.shape), LAYOUT, name.split(".")[0], folder / name)


def edit(stack, *coords):
    editor = Editor(Store(load(stack), stack.layout))
    for point in coords:
        editor.add_at(point)
    return editor


def saved_places(stack):
    return load(stack).saved.annotations.nuclei["place"].tolist()


def crash_after(work):
    def die():
        work()
        os._exit(0)

    child = multiprocessing.get_context("fork").Process(target=die)
    child.start()
    child.join()
    assert child.exitcode == 0


@pytest.fixture
def stack(tmp_path):
    return stack_in(tmp_path)


def test_everything_comes_back_and_the_table_holds_nuclei_only(stack, tmp_path):
    edit(stack).store.close()
    assert [path.name for path in tmp_path.iterdir()] == ["cells.tif"]
    editor = edit(stack, A)
    editor.add(new_marks(B, 4, 0.5, detected=True))
    editor.add_at(C, artefact=True)
    editor.set_regions(regions := (Region(2), Region(1, (0, 1, 2), (3, 4, 5.5))))
    expected = editor.table.snapshot().marks.tobytes()
    for _ in ("from the journal", "from the files"):
        annotations = load(stack).saved.annotations
        assert (annotations.marks.tobytes(), annotations.regions) == (expected, regions)
        editor.store.close()
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "cells.annotations.json",
        "cells.points.csv",
        "cells.tif",
    ]
    rows = read_rows(tmp_path / "cells.points.csv")
    assert [(row["x"], row["x_um"], row["radius_um"], row["origin"]) for row in rows] == [
        ("10.5", "5.25", "2.5", "clicked"),
        ("60.0", "30.0", "4.0", "detected"),
    ]


def test_the_table_follows_in_the_background_and_the_last_point_can_go(stack, tmp_path):
    editor = edit(stack, A)
    deadline = time.monotonic() + 60
    while not (tmp_path / "cells.annotations.json").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(read_rows(tmp_path / "cells.points.csv")) == 1
    editor.remove(editor.table.rows())
    assert len(read_current_points(tmp_path / "cells.points.csv", LAYOUT).marks) == 0
    editor.store.close()
    assert read_rows(tmp_path / "cells.points.csv") == saved_places(stack) == []


def random_edit(editor, rng):
    rows, kind = editor.table.rows(), rng.randrange(8)
    some = rows[[rng.random() < 0.3 for _ in rows]] if len(rows) else rows
    [
        *[lambda: editor.add_at(np.array([rng.randrange(3), 5, rng.uniform(0, 399), rng.uniform(0, 399)]))] * 3,
        lambda: editor.remove(some),
        lambda: editor.move(some, np.array([1, -2.5, 3])),
        lambda: editor.set_regions([Region(rng.randrange(3))]),
        editor.undo,
        editor.redo,
    ][kind]()


def state(annotations):
    return sorted(annotations.marks["place"].tolist()), annotations.regions


@given(st.randoms(use_true_random=False))
def test_undo_goes_back_to_the_start_and_redo_to_the_end(tmp_path_factory, rng):
    editor = edit(stack := stack_in(tmp_path_factory.mktemp("undo")))
    for _ in range(12):
        random_edit(editor, rng)
    end, steps = state(editor.table.snapshot()), 0
    while editor.undo():
        steps += 1
    assert (state(editor.table.snapshot()), editor.table.counts.total()) == (([], ()), 0)
    for _ in range(steps):
        editor.redo()
    assert state(editor.table.snapshot()) == state(load(stack).saved.annotations) == end
    editor.store.close()


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fifty_kills_lose_no_finished_edit(stack, monkeypatch):
    """Each child adds points at x = 0, 1, 2 … and rewrites the files without pause. It reports each finished edit."""
    monkeypatch.setattr(store_module, "_LEAST_PAUSE_SECONDS", 0)
    monkeypatch.setattr(store_module, "_PAUSE_PER_SECOND_OF_WRITING", 0)
    context, rng = multiprocessing.get_context("fork"), random.Random(0)
    finished = context.RawValue("i", 0)

    def annotate():
        editor = edit(stack)
        while True:
            count = editor.table.counts.total()
            editor.add_at(np.array([0, 0, *divmod(count, 400)]))
            finished.value = count + 1
            if count % 7 == 0:
                editor.store.close()
                editor = edit(stack)

    for _ in range(50):
        child, before = context.Process(target=annotate), finished.value
        child.start()
        while finished.value == before and child.is_alive():
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.04))
        child.kill()
        child.join()
        coords = saved_places(stack)
        assert child.exitcode < 0
        assert finished.value <= len(coords) <= finished.value + 1
        assert coords == [[0, 0, *divmod(count, 400)] for count in range(len(coords))]
    edit(stack).store.close()
    assert len(load(stack).home.versions()) == 1
    assert len(read_rows(stack.path.with_suffix(".points.csv"))) == len(coords)


@needs_fork
def test_a_torn_line_and_a_table_changed_after_a_crash(stack, tmp_path):
    crash_after(lambda: edit(stack, A, B))
    with (tmp_path / "cells.annotations.journal").open("ab") as journal:
        journal.write(b'{"rows":[2],"pla')
    (tmp_path / "cells.points.csv").write_text(theirs := "t,z,y,x\n2,2,2,2\n")
    edit(stack).store.close()
    assert (tmp_path / "cells.points.csv").read_text() == theirs
    assert saved_places(stack) == [A.tolist(), B.tolist()]
    assert len(load(stack).home.versions()) == 2


@pytest.mark.parametrize("edits_follow", [True, False])
def test_a_table_that_another_program_changes_is_never_overwritten(stack, tmp_path, edits_follow):
    editor = edit(stack, A)
    editor.store.write_files()
    editor.add_at(B)
    (tmp_path / "cells.points.csv").write_text(theirs := "t,z,y,x\n2,2,2,2\n")
    if edits_follow:
        editor.add_at(C)
    editor.store.close()
    assert (tmp_path / "cells.points.csv").read_text() == theirs
    assert len(read_rows(tmp_path / "cells.copy-2.points.csv")) == 2 + edits_follow
    assert "changed cells.points.csv" in editor.store.status


@pytest.mark.parametrize("first_closes", [True, False])
def test_two_windows_keep_their_own_points(stack, tmp_path, first_closes):
    first = edit(stack, A)
    second = edit(stack)
    first.add_at(B)
    if first_closes:
        first.store.close()
    second.add_at(C)
    for editor in (second, first):
        editor.store.close()
    assert [row["y"] for row in read_rows(tmp_path / "cells.points.csv")] == ["10.0", "50.0"]
    assert [row["y"] for row in read_rows(tmp_path / "cells.copy-2.points.csv")] == ["10.0", "90.0"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cells.points.csv", "t,z,y,x\n0,1,oops,3\n"),
        ("cells.annotations.json", "{"),
        ("cells.annotations.json", json.dumps({"format_version": 2})),
        ("cells.annotations.journal", "?\n"),
    ],
)
def test_a_file_that_can_not_be_read_is_left_alone(stack, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    editor = edit(stack, A)
    editor.store.close()
    assert name in editor.store.status
    assert (tmp_path / name).read_text() == content
    assert saved_places(stack) == [A.tolist()]


def test_a_table_from_elsewhere_is_kept_before_it_is_rewritten(stack, tmp_path):
    (tmp_path / "cells.points.csv").write_text(theirs := "x;y;z;t;note\n1;2;3;0;dividing\n")
    for point in (B, C):
        edit(stack, point).store.close()
    assert [path.read_text() for path in tmp_path.glob("*earlier*")] == [theirs]
    assert saved_places(stack) == [[0, 3, 2, 1], B.tolist(), C.tolist()]


def test_a_read_only_folder(stack, tmp_path, user_folder, monkeypatch):
    edit(stack, A).store.close()
    file_lock = claim.FileLock

    def refuse_beside_the_image(path, **options):
        if path.parent == tmp_path:
            raise PermissionError
        return file_lock(path, **options)

    monkeypatch.setattr(claim, "FileLock", refuse_beside_the_image)
    editor = edit(stack, B)
    editor.store.close()
    assert editor.store.files.points.is_relative_to(user_folder)
    assert "can't be written" in editor.store.status
    assert saved_places(stack) == [A.tolist(), B.tolist()]


def test_a_folder_that_goes_away_in_mid_work(tmp_path):
    (drive := tmp_path / "drive").mkdir()
    editor = edit(stack := stack_in(drive), A)
    drive.rename(tmp_path / "unplugged")
    drive.touch()
    editor.add_at(B)
    editor.store.close()
    assert saved_places(stack) == [A.tolist(), B.tolist()]


def test_images_do_not_share_annotations(tmp_path):
    unsaved = Stack(np.zeros(LAYOUT.shape, np.uint8), LAYOUT, "a/b")
    stacks = [stack_in(tmp_path), stack_in(tmp_path, "cells.ome.tif"), unsaved, replace(unsaved, name="scene 2")]
    stacks.append(replace(unsaved, data=unsaved.data + 1))
    for z, stack in enumerate(stacks):
        edit(stack, np.array([0, z, 0, 0])).store.close()
    assert [saved_places(stack) for stack in stacks] == [[[0, z, 0, 0]] for z in range(5)]


def test_a_corrected_voxel_size_leaves_points_on_their_voxels_and_is_remembered(stack, tmp_path):
    editor = edit(stack, B)
    editor.store.set_layout(corrected := replace(LAYOUT, spacing=(3.0, 1.0, 1.0)))
    editor.store.close()
    assert [(row["z"], row["z_um"]) for row in read_rows(tmp_path / "cells.points.csv")] == [("4.0", "12.0")]
    bare = replace(stack, layout=replace(LAYOUT, spacing=None, unit=None))
    assert with_saved_geometry(bare, load(bare)).layout == corrected


def test_hits_are_physical_and_marks_account_for_one_detection_each(stack):
    editor = edit(stack, B)
    hits = [
        editor.row_at(B + offset) for offset in ([0, 1, 0, 0], [0, 2, 0, 0], [0, 0, 4.9, 0], [0, 0, 4, 4], [1, 0, 0, 0])
    ]
    assert hits == [0, None, 0, None, None]
    offered = new_marks(B + np.array([[0, 0, 3, 0], [0, 0, 1, 0], [1, 0, 0, 0]]))
    assert editor.unmarked(offered).tobytes() == offered[[0, 2]].tobytes()
    editor.move(editor.table.rows(), np.array([99, -99, 0]))
    assert saved_places(stack) == [[1, 9, 0, 60]]
    editor.store.close()


def test_sections_of_a_sphere():
    radii, is_centre = sections(np.array([7, 8, 5, 10, 7.4]), np.array([5, 5, 5, 5, 0.5]), 7, 2.0)
    np.testing.assert_allclose(radii, [5, 21**0.5, 3, 0, 0])
    assert is_centre.tolist() == [True, False, False, False, True]


@given(st.tuples(st.integers(-1, 1), st.floats(-4, 4), st.floats(-4, 4)))
def test_snapping_finds_the_centre_in_3d(offset):
    centre, spacing = np.array([7.3, 30.4, 25.0]), np.array(CONFOCAL)
    found = bright_centre(balls([centre, (7, 30, 44)]).data, centre.round() + offset, 4, spacing)
    assert np.linalg.norm((found - centre) * spacing) < 0.6
