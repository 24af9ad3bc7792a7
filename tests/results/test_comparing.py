import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from drawn import CONFOCAL, balls, read_rows
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import ndimage
from typer.testing import CliRunner

from napari_rootseg import RootsegError, Tracing, Volume, compare, write_tracing
from napari_rootseg.cli import app
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei import scores
from napari_rootseg.nuclei.comparison import PointComparison
from napari_rootseg.nuclei.marks import Annotations, Region, new_marks
from napari_rootseg.polylines import Root
from napari_rootseg.reporting.scorecards import Scorecard, mean_rows
from napari_rootseg.roots.comparison import MaskComparison

LAYOUT = Layout("TZYX", (2, 20, 99, 99), "uint8", CONFOCAL, "um")
coords = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 2), st.just(0), st.integers(0, 30)), max_size=5)


def points(found, true, tolerance=3, regions=()):
    return PointComparison(new_marks(found), Annotations(new_marks(true), regions), LAYOUT, tolerance)


def some(row, *names):
    return [row[name] for name in names]


@given(coords, coords)
@example([(0, 0, 0, 5), (0, 0, 0, 11)], [(0, 0, 0, 0), (0, 0, 0, 6)])  # Taking the nearest pair first finds only one.
def test_matching_agrees_with_trying_every_pairing(found, true):
    def distance(first, second):
        return np.linalg.norm(np.subtract(first, second) * (99, *CONFOCAL))

    def merit(partners):
        near = [d for pair in zip(found, partners, strict=True) if pair[1] and (d := distance(*pair)) <= 3]
        return len(near), -sum(near)

    count, total = max(map(merit, set(itertools.permutations([*true, *[None] * len(found)], len(found)))))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scores, "_LINKS_AT_A_TIME", 2)
        result = points(found, true).scores()
    assert some(result, "tp", "fp", "fn") == [count, len(found) - count, len(true) - count]
    assert result["position_error_um"] == (pytest.approx(-total / count, abs=1e-4) if count else None)


def test_the_papers_rule_counts_voxel_indices_and_is_strict():
    true = [(0, 5, 50, 50)]
    assert [points([at], true, None).scores()["tp"] for at in ((0, 9, 50, 50), (0, 5, 53, 54), (1, 5, 50, 50))] == [
        1,
        0,
        0,
    ]


def test_only_complete_regions_are_scored():
    found = [(0, 5, 10, 51), (0, 5, 30, 10), (0, 5, 30, 80), (1, 5, 5, 5)]
    true = [(0, 5, 10, 49), (0, 5, 60, 10), (0, 5, 60, 80)]
    comparison = points(found, true, regions=(Region(0, (0, 0, 0), (19, 98, 50)),))
    assert [some(row, "t", "tp", "fp", "fn", "count_error") for row in comparison.rows()] == [[0, 1, 1, 1, 0]]
    assert comparison.notes() == ["Only the regions that are marked complete are scored."]
    assert [some(row, "tp", "fp", "fn") for row in points(found, true).rows()] == [[1, 2, 2], [0, 1, 0]]


def test_empty_sets_have_no_misleading_scores():
    one = [(0, 1, 1, 1)]
    rates = [some(points(*sets).scores(), "precision", "recall", "f1") for sets in ((one, []), ([], one), ([], []))]
    assert rates == [[0, None, 0], [None, 0, 0], [None, None, None]]


def test_the_per_voxel_score_is_the_overlap_of_two_spheres():
    """Spheres a radius apart share 5/16 of each."""
    assert points([(0, 10, 40, 40)], [(0, 10, 40, 60)]).voxel_f1(10) == pytest.approx(5 / 16, abs=0.01)


@given(st.integers(0, 999), st.integers(0, 5), st.floats(0.1, 3))
def test_tolerant_scores_agree_with_scipy(seed, steps, millimetres):
    found, true = np.random.default_rng(seed).random((2, 7, 9, 11)) < 0.02
    found[0, 0, 0] = true[-1, 0, 0] = True
    comparison = MaskComparison(*(Volume(mask, (1, 0.3, 0.4), "mm") for mask in (found, true)))
    near_true, near_found = (
        ndimage.binary_dilation(mask, iterations=steps) if steps else mask for mask in (true, found)
    )
    close = ndimage.distance_transform_edt(~true, (1, 0.3, 0.4)) <= millimetres + 1e-9
    assert some(
        comparison.scores(steps, millimetres), "tp", "fp", "tolerant_precision", "tolerant_recall", "mm_precision"
    ) == pytest.approx(
        [
            (found & true).sum(),
            (found & ~true).sum(),
            near_true[found].mean(),
            near_found[true].mean(),
            close[found].mean(),
        ],
        abs=1e-6,
    )
    np.testing.assert_array_equal(
        comparison.classes(steps), np.select([found & near_true, found, true & ~near_found], [1, 2, 3])
    )


def test_masks_against_coarse_masks_tracings_and_grids_that_do_not_fit(tmp_path, plant):
    write_tiff(tmp_path / "found.tif", plant.mask)
    write_tracing(tmp_path / "true.rsml", plant.tracing)
    assert compare(tmp_path / "found.tif", tmp_path / "true.rsml").scores["f1"] > 0.98
    block = np.zeros(plant.scan.shape, np.uint8)
    block[3:5, 3:5, 3:5] = 7
    write_tiff(tmp_path / "block.tif", replace(plant.scan, data=block))
    assert some(compare(tmp_path / "found.tif", tmp_path / "block.tif").scores, "fp", "fn") == [
        plant.mask.data.sum(),
        64,
    ]
    assert (
        compare(tmp_path / "found.tif", tmp_path / "block.tif", exclude=[((0, 0, 0), (3.5, 9, 2))]).scores["fn"] == 32
    )
    for wrong in (
        replace(plant.scan, data=block[1:]),
        replace(plant.scan, data=block, spacing=(2, 1, 1)),
        replace(plant.scan, data=block, origin=(5, 0, 0)),
    ):
        write_tiff(tmp_path / "wrong.tif", wrong)
        with pytest.raises(RootsegError, match="don't lie on one scan"):
            compare(tmp_path / "found.tif", tmp_path / "wrong.tif")


def test_two_tracings_by_order(tmp_path):
    def write(name, lateral_end):
        tap, lateral = np.linspace((0, 0, 0), (40, 0, 0), 5), np.linspace((10, 0, 0), lateral_end, 3)
        write_tracing(
            tmp_path / name, Tracing.of_polylines([Root(tap, np.ones(5)), Root(lateral, np.ones(3), 1, 0, 1)])
        )
        return tmp_path / name

    card = compare(write("found.rsml", (10, 0, 9)), write("true.rsml", (10, 0, 20)))
    assert some(card.scores, "precision", "recall", "recovered_length_mm") == pytest.approx([1, 50 / 60, 50], abs=0.1)
    assert [row["recall"] for row in card.rows] == pytest.approx([1, 0.5], abs=0.01)


def test_means_have_students_intervals_and_models_are_paired():
    cards = [
        Scorecard("points", {"f1": f1}, [], [], [], str(file), model)
        for model, each in (("a", (0.5, 0.7, 0.9)), ("b", (0.6, 0.8, 1)))
        for file, f1 in enumerate(each)
    ]
    first, _, gain = mean_rows(cards)
    assert some(first, "mean", "high_95") == pytest.approx([0.7, 0.7 + 4.303 * 0.2 / 3**0.5], abs=1e-3)
    assert some(gain, "model", "low_95", "high_95") == ["b minus a", pytest.approx(0.1), pytest.approx(0.1)]


def test_the_command_on_files_and_on_folders(tmp_path, monkeypatch):
    def rootseg(line, status=0):
        result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    monkeypatch.chdir(tmp_path)
    for name, truth in (("a", "4,16,20\n10,44,60\n"), ("b", "4,16,20\n10,10,70\n"), ("c", None)):
        write_tiff(tmp_path / f"{name}.tif", balls([(4, 16, 20), (10, 44, 60)]))
        if truth:
            (tmp_path / f"{name}.points.csv").write_text(f"z,y,x\n{truth}")
    rootseg("nuclei a.tif b.tif c.tif -o out --diameter 8")
    single = json.loads(rootseg("compare out/b/points.csv b.points.csv --image b.tif --tolerance 4 --json").stdout)
    assert some(single, "tp", "fp", "fn", "precision", "recall", "f1") == [1, 1, 1, 0.5, 0.5, 0.5]
    assert "--tolerance" in rootseg("compare out/b/points.csv b.points.csv --image b.tif", 2).stderr
    assert "c: it has no truth" in rootseg("compare out . --tolerance 4 -o .").stderr
    assert next(row["mean"] for row in read_rows(tmp_path / "comparison/means.csv") if row["score"] == "f1") == "0.75"
    assert (tmp_path / "comparison/curve.png").read_bytes().startswith(b"\x89PNG")
