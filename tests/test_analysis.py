"""The corrected result is the result."""

import json
import multiprocessing
import shutil
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from drawn import CONFOCAL, MRI, balls, read_rows, rod
from typer.testing import CliRunner

from napari_rootseg import (
    Analysis,
    RootsegError,
    compare,
    detect_nuclei,
    load_result,
    open_analysis,
    read_rsml,
    read_volume,
    root_traits,
    run_batch,
    write_tables,
    write_tracing,
)
from napari_rootseg.cli import app
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.roots.tree.saving import TracingFile
from napari_rootseg.tasks import TASKS

CENTRES = [(4, 16, 18), (4, 46, 60), (11, 16, 58), (11, 46, 20)]
EMPTY = [(4, 46, 20), (11, 16, 18), (8, 31, 40)]


def write_stack(folder):
    write_tiff(folder / "a.tif", replace(balls(CENTRES), data=np.stack([balls(CENTRES).data] * 2)))
    return folder / "a.tif"


@pytest.fixture
def nuclei_found(tmp_path):
    analysis = open_analysis(write_stack(tmp_path))
    analysis.run("nuclei", diameter=8)
    return analysis


def write_scan(folder):
    """A root along z, 23 mm long, and a lateral along x from its middle, 11 mm long."""
    main, lateral = rod(0, (0, 24, 14)), rod(2, (12, 24, 0), 0.5)
    data = np.where(np.arange(56) > 14, np.maximum(main.data, lateral.data), main.data)
    write_tiff(folder / "pot.tif", replace(main, data=data))
    return folder / "pot.tif"


@pytest.fixture
def roots_found(tmp_path):
    analysis = open_analysis(write_scan(tmp_path))
    analysis.run("roots")
    return analysis


def mm(voxel):
    return np.multiply(voxel, MRI)


def summary(tracing):
    traits = root_traits(tracing)
    return traits["root_count"], pytest.approx(traits["total_length_mm"], abs=2)


def test_corrections_reach_every_number_of_nuclei(nuclei_found, tmp_path):
    nuclei_found.remove_nucleus((0, 5, 18, 20))
    nuclei_found.remove_nucleus((1, *CENTRES[0]))
    nuclei_found.remove_nucleus((1, *CENTRES[1]))
    nuclei_found.add_nucleus((0, *EMPTY[2]))
    result = nuclei_found.result
    assert (result.counts, result.uncorrected.counts) == ([4, 2], [4, 4])
    assert result.volumes[3] == pytest.approx(np.pi / 6 * 8**3, rel=0.1)
    folder = nuclei_found.save(tmp_path / "out")
    labels = tifffile.imread(folder / "labels.tif")
    assert (labels[0, *CENTRES[0]], labels[0, *EMPTY[2]], labels[1].max()) == (0, 4, 2)
    assert [row["origin"] for row in read_rows(folder / "points.csv")].count("clicked") == 1
    assert len(read_rows(folder / "events.csv")) == 4
    write_tables(tmp_path / "out")
    assert read_rows(tmp_path / "out/summary.csv")[0].items() >= {"nuclei": "6", "corrections": "4"}.items()
    assert [(row["count"], row["corrections"]) for row in read_rows(tmp_path / "out/tables/time_points.csv")] == [
        ("4", "4"),
        ("2", "4"),
    ]
    assert detect_nuclei(read_volume(tmp_path / "a.tif"), diameter=8).counts == [4, 4]


def test_corrections_hold_under_another_model_and_another_voxel_size(nuclei_found, tmp_path):
    nuclei_found.remove_nucleus((0, *CENTRES[0]))
    nuclei_found.add_nucleus((0, *CENTRES[1]))
    nuclei_found.add_nucleus((1, *EMPTY[0]))
    model = Path(__file__).parent / "released/version_1/nuclei_model"
    assert open_analysis(tmp_path / "a.tif").run("nuclei", model=model, diameter=8).counts == [3, 5]
    assert open_analysis(tmp_path / "a.tif", spacing=(4, 1, 1)).run("nuclei").counts == [3, 5]
    nuclei_found.set_threshold(0.95)
    result = nuclei_found.result
    assert [result.row_at(point) is None for point in ((0, *CENTRES[0]), (0, *CENTRES[1]), (1, *EMPTY[0]))] == [
        True,
        False,
        False,
    ]
    assert sum(result.uncorrected.counts) < 8
    assert nuclei_found.result.labels[0, *CENTRES[1]] > 0


def test_a_merged_nucleus_is_replaced_by_two_that_share_no_voxel(nuclei_found):
    nuclei_found.remove_nucleus((0, *CENTRES[0]))
    for x in (13, 23):
        nuclei_found.add_nucleus((0, 4, 16, x))
    result = nuclei_found.result
    assert result.counts == [5, 4]
    assert result.labels[0, 4, 16, [17, 19]].tolist() == [4, 5]
    np.testing.assert_allclose(result.volumes[:5], np.bincount(result.labels[0].ravel())[1:] * np.prod(CONFOCAL))


def test_a_result_is_scored_by_the_models_own_answer(nuclei_found, tmp_path):
    nuclei_found.remove_nucleus((0, *CENTRES[0]))
    folder = nuclei_found.save(tmp_path / "out")
    rows = "".join(f"{t},{z},{y},{x}\n" for t in (0, 1) for z, y, x in CENTRES)
    (tmp_path / "a.points.csv").write_text(f"t,z,y,x\n{rows}")
    card = compare(folder / "points.csv", tmp_path / "a.points.csv", image=tmp_path / "a.tif", tolerance=4)
    assert card.scores["f1"] == 1
    assert "model's own answer" in card.notes[0]
    assert open_analysis(tmp_path / "a.tif").run("nuclei", diameter=8).counts == [3, 4]


def test_a_result_that_is_copied_without_the_file_of_corrections_keeps_them(nuclei_found, tmp_path):
    nuclei_found.remove_nucleus((0, *CENTRES[0]))
    folder = nuclei_found.save(tmp_path / "out")
    (tmp_path / "a.corrections.json").unlink()
    reopened = open_analysis(folder)
    reopened.remove_nucleus((0, *CENTRES[1]))
    assert (reopened.result.counts, reopened.result.uncorrected.counts) == ([2, 4], [4, 4])


def test_two_programs_correct_one_image(nuclei_found, tmp_path):
    other = open_analysis(tmp_path / "a.tif")
    other.run("nuclei", diameter=8)
    other.remove_nucleus((0, *CENTRES[0]))
    nuclei_found.remove_nucleus((0, *CENTRES[1]))
    assert nuclei_found.result.counts == [2, 4]


def test_each_channel_has_its_own_corrections(tmp_path):
    data = np.stack([balls(CENTRES).data] * 2, 1)
    tifffile.imwrite(tmp_path / "a.tif", data, imagej=True, metadata={"axes": "ZCYX"})
    first, second = (open_analysis(tmp_path / "a.tif", spacing=CONFOCAL, channel=channel) for channel in (0, 1))
    first.run("nuclei", diameter=8)
    first.remove_nucleus(CENTRES[0])
    assert (first.result.counts, second.run("nuclei", diameter=8).counts) == ([3], [4])


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda analysis: analysis.remove_nucleus((0, *EMPTY[2])), "no nucleus at"),
        (lambda analysis: analysis.add_nucleus((2, 4, 4, 4)), "is no t, z, y, x"),
        (lambda analysis: analysis.add_nucleus((4, 4, 4)), "is no t, z, y, x"),
        (lambda analysis: analysis.add_nucleus((0, 4, np.nan, 4)), "is no t, z, y, x"),
        (lambda analysis: analysis.delete_root((1, 1, 1)), r'run\("roots"\)'),
    ],
)
def test_a_mistake_is_named_and_stores_nothing(nuclei_found, tmp_path, act, words):
    with pytest.raises(RootsegError, match=words):
        act(nuclei_found)
    assert not (tmp_path / "a.corrections.json").exists()


@pytest.mark.parametrize(
    ("change", "words"), [("cut", "can't be read"), ("newer", "newer release"), ("image", "shape")]
)
def test_corrections_that_cannot_be_used_are_never_passed_over(nuclei_found, tmp_path, change, words):
    nuclei_found.remove_nucleus((0, *CENTRES[0]))
    text = (path := tmp_path / "a.corrections.json").read_text()
    if change == "image":
        write_tiff(tmp_path / "a.tif", balls(CENTRES))
    else:
        path.write_text(text[:40] if change == "cut" else json.dumps(json.loads(text) | {"format_version": 2}))
    (failed,) = run_batch("nuclei", [tmp_path / "a.tif"], tmp_path / "out").errors
    assert words in failed.message


def test_a_deleted_root_is_gone_from_the_tree_the_mask_and_the_tables(roots_found, tmp_path):
    assert summary(roots_found.result.tracing) == (2, 34)
    roots_found.delete_root(mm((12, 24, 40)))
    result = roots_found.result
    assert (summary(result.tracing), summary(result.uncorrected.tracing)) == ((1, 23), (2, 34))
    assert not result.mask[:, :, 44:].any()
    np.testing.assert_array_equal(result.mask[:, :, :30], result.uncorrected.mask[:, :, :30])
    (done,) = run_batch("roots", [tmp_path / "pot.tif"], tmp_path / "out", threshold=0.2).results
    assert (done.record.figures["root_count"], done.record.figures["corrections"]) == (1, 1)
    reopened = load_result(done.folder)
    assert (summary(reopened.tracing), summary(reopened.uncorrected.tracing)) == ((1, 23), (2, 34))
    np.testing.assert_array_equal(reopened.mask, tifffile.imread(done.folder / "mask.tif"))
    write_tracing(tmp_path / "true.rsml", result.uncorrected.tracing)
    assert compare(done.folder / "roots.rsml", tmp_path / "true.rsml").scores["f1"] > 0.98


def test_an_added_root_counts_once(roots_found):
    roots_found.add_root(mm((12, 24, 14)), mm((12, 24, 52)))
    assert summary(roots_found.result.tracing) == (2, 34)
    roots_found.add_root(mm((5, 24, 14)), mm((5, 4, 14)))
    result = roots_found.result
    assert summary(result.tracing) == (3, 34 + 5.4)
    assert result.tracing.orders.tolist() == [0, 1, 1]
    assert result.mask[:, 8:12].any() > result.uncorrected.mask[:, 8:12].any()
    roots_found.delete_root(mm((5, 5, 14)))
    assert summary(roots_found.result.tracing) == (2, 34)


def test_a_deleted_root_can_be_drawn_again(roots_found):
    roots_found.delete_root(mm((12, 24, 40)))
    roots_found.add_root(mm((12, 24, 14)), mm((12, 24, 55)))
    assert summary(roots_found.result.tracing) == (2, 34)


def test_every_root_of_a_plant_is_deleted_alone_at_any_threshold(plant, tmp_path):
    write_tiff(tmp_path / "pot.tif", plant.scan)
    analysis = open_analysis(tmp_path / "pot.tif")
    tree = analysis.run("roots").tracing.attached()
    answers = {threshold: analysis.result.whole_at(threshold) for threshold in (0.1, 0.5, 0.9)}
    for nodes in tree.root_nodes[1:]:
        analysis.delete_root(tree.points[nodes[-1]])
        lost = tree.lengths[tree.below(nodes[0])].sum()
        assert tree.lengths.sum() - analysis.result.tracing.attached().lengths.sum() == pytest.approx(lost)
        for answer in answers.values():
            left = answer.with_corrections(analysis.corrections).tracing.attached()
            assert answer.tracing.attached().lengths.sum() - left.lengths.sum() < lost + 4
        analysis.undo()


def test_a_reopened_result_is_saved_with_its_pot(plant, tmp_path):
    write_tiff(tmp_path / "pot.tif", plant.scan)
    analysis = open_analysis(tmp_path / "pot.tif")
    analysis.run("roots")
    pot = tifffile.imread((folder := analysis.save(tmp_path / "out")) / "pot.tif")
    np.testing.assert_array_equal(tifffile.imread(open_analysis(folder).save(tmp_path / "out") / "pot.tif"), pot)


def test_growth_has_the_corrections(roots_found, tmp_path):
    shutil.copy(tmp_path / "pot.tif", tmp_path / "later.tif")
    roots_found.delete_root(mm((12, 24, 40)))
    line = ["growth", tmp_path / "pot.tif", tmp_path / "later.tif", "--days", "1,2", "-o", tmp_path / "out"]
    assert CliRunner().invoke(app, list(map(str, line))).exit_code == 0
    assert [row["root_count"] for row in read_rows(tmp_path / "out/pot/growth.csv")] == ["1", "2"]


def test_a_corrected_tree_is_learnt_from(roots_found, tmp_path):
    roots_found.delete_root(mm((12, 24, 40)))
    line = ["train", "roots", tmp_path / "pot.tif", "-o", tmp_path / "job", "--prepare-only"]
    assert CliRunner().invoke(app, list(map(str, line))).exit_code == 0
    assert summary(read_rsml(next((tmp_path / "job").rglob("*.rsml")))) == (1, 23)


def test_a_tree_that_release_0_2_corrected_is_the_result_and_a_truth_is_not(roots_found, tmp_path):
    stub = roots_found.result.tracing.taken(np.flatnonzero(roots_found.result.tracing.points[:, 0] < 8))
    write_tracing(tmp_path / "pot.rsml", stub)
    assert summary(roots_found.run("roots").tracing) == (2, 34)
    TracingFile(read_stack(tmp_path / "pot.tif")).save(stub)
    (done,) = run_batch("roots", [tmp_path / "pot.tif"], tmp_path / "out").results
    assert summary(read_rsml(done.folder / "roots.rsml")) == summary(load_result(done.folder).tracing) == (1, 8)
    assert not tifffile.imread(done.folder / "mask.tif")[22:].any()
    assert summary(read_rsml(done.folder / "model_roots.rsml")) == (2, 34)


def correct_for_ever(analysis, finished):
    for number in range(10**6):
        if analysis.task.name == "nuclei":
            analysis.add_nucleus((number % 2, 8, 31, number % 80))
        else:
            analysis.add_root(mm((5, 24, 14)), mm((5, 4, number % 20)))
        finished.value += 1


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process")
@pytest.mark.parametrize("found", ["nuclei_found", "roots_found"])
def test_fifty_kills_lose_no_correction(found, request):
    analysis, context, rng = (
        request.getfixturevalue(found),
        multiprocessing.get_context("fork"),
        np.random.default_rng(0),
    )
    for _ in range(50):
        finished = context.RawValue("i", 0)
        process = context.Process(target=correct_for_ever, args=(analysis, finished))
        process.start()
        while not finished.value and process.is_alive():
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.02))
        process.kill()
        process.join()
        stored = Analysis(analysis.stack, task=TASKS[analysis.task.name]).corrections
        assert 0 < finished.value <= len(stored) <= finished.value + 1
        analysis.stack.path.with_suffix(".corrections.json").unlink()
