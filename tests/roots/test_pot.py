import json
from dataclasses import replace

import numpy as np
import pytest
from drawn import MRI, distances
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from napari_rootseg import (
    RootsegError,
    Volume,
    load_result,
    measure_growth,
    root_traits,
    run_batch,
    segment_roots,
    simulate_roots,
)
from napari_rootseg.cli import app
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.roots.pot import find_pot, read_pot
from napari_rootseg.roots.tree.tracing import TUBE

SHAPE, MIDDLE, RADIUS = (40, 130, 160), (0, 65, 65), 15


def off_axis(centre):
    _, y, x = distances(SHAPE, MRI, centre)
    return np.hypot(y, x)


def pot_with(*rods, film=0, centre=MIDDLE, radius=RADIUS):
    """Each rod is a radius in mm and the (y, x) of its voxel. It runs through all slices."""
    rng, outside = np.random.default_rng(0), off_axis(centre) - radius
    soil = 500 + film * np.exp(-(((outside + 0.3) / 0.3) ** 2)) + rng.normal(0, 100, SHAPE)
    image = np.where(outside < 0, soil, rng.rayleigh(30, SHAPE))
    for width, *point in rods:
        image += np.clip((width - off_axis((0, *point))) / MRI[1] + 0.5, 0, 1) * (1800 - image)
    return Volume(image.astype(np.float32), MRI, "mm", name="pot")


ROOT, TUBE_OUTSIDE, BARE_ROOT_AT_WALL = (0.8, 65, 65), (2.5, 65, 136), (2.0, 65, 112)


@settings(max_examples=8)
@given(st.floats(8, 14), st.floats(56, 70), st.floats(56, 100), st.permutations(range(3)))
def test_the_pot_is_found_at_any_size_place_and_axis(radius, y, x, order):
    scan = pot_with(centre=(0, y, x), radius=radius)
    turned = Volume(scan.data.transpose(order), tuple(np.take(MRI, order)), "mm")
    pot = find_pot(turned, turned.data)[0]
    ways = np.column_stack([np.zeros(24), np.sin(np.arange(24)), np.cos(np.arange(24))])
    middle = np.multiply((20, y, x), MRI)
    assert pot.axis == order.index(0)
    assert pot.holds((middle + radius * ways)[:, order]).all()
    assert not pot.holds((middle + (radius + 3.2) * ways)[:, order]).any()


@pytest.mark.parametrize("wet", ["patch", "layer", "nowhere"])
def test_wet_soil_in_dry_soil_is_no_pot(wet):
    water = {"patch": np.exp(-((off_axis(MIDDLE) / 13) ** 2)), "layer": np.indices(SHAPE)[0] > 18, "nowhere": 0}[wet]
    data = (200 + 500 * water + np.random.default_rng(0).normal(0, 100, SHAPE)).astype(np.float32)
    assert find_pot(Volume(data, MRI, "mm"), data)[0].region.data.all()


def test_the_tube_is_in_no_mask_and_no_number_unless_it_is_kept():
    result = segment_roots(pot_with(ROOT, TUBE_OUTSIDE)).traced()
    assert root_traits(result.tracing)["total_length_mm"] == pytest.approx(39.5, abs=1.5)
    assert not result.percent[..., 2 * 122 :].any()
    assert result.tracing.lengths[result.tracing.plants == TUBE].sum() == pytest.approx(39.5, abs=2)
    kept = result.traced(keep_tube=True)
    assert root_traits(kept.tracing)["total_length_mm"] == pytest.approx(79, abs=3)
    assert kept.volumes_mm3[0] - result.volumes_mm3[0] == pytest.approx(np.pi * 2.5**2 * 40, rel=0.15)


@pytest.mark.parametrize("flipped", [False, True])
def test_a_tube_that_is_kept_does_not_turn_the_plant_over(flipped):
    plant = simulate_roots(4, shape=(44, 100, 100), contrast=12, plant="between", tube=True).scan
    result = segment_roots(replace(plant, data=plant.data[::-1]) if flipped else plant)
    assert result.traced(keep_tube=True).tracing.frame.down == (-1 if flipped else 1)


def test_a_tube_beside_an_empty_pot_is_no_plant():
    result = segment_roots(pot_with(TUBE_OUTSIDE)).traced()
    assert (root_traits(result.tracing)["plant_count"], result.volumes_mm3) == (0, [0])


def test_what_lies_inside_is_never_dropped_for_looking_like_a_tube():
    tracing = segment_roots(pot_with(ROOT, BARE_ROOT_AT_WALL)).traced().tracing
    assert root_traits(tracing)["total_length_mm"] == pytest.approx(79, abs=3)


@pytest.mark.parametrize("flaw", ["film", "slice", "plane"])
def test_films_and_bright_planes_are_not_roots(flaw):
    scan = pot_with(film=800 * (flaw == "film"))
    scan.data[17] += 700 * (flaw == "slice")
    scan.data[:, 50] += 700 * (flaw == "plane")
    result = segment_roots(scan).traced()
    assert (root_traits(result.tracing)["root_count"], result.volumes_mm3) == (0, [0])


def test_the_users_pot_holds_in_batches_in_saved_results_and_in_growth(tmp_path):
    scan = pot_with(ROOT, BARE_ROOT_AT_WALL)
    left = scan.covered_by(np.broadcast_to(np.arange(16) < 9, (4, 13, 16)))
    write_tiff(tmp_path / "a.tif", scan)
    write_tiff(tmp_path / "a.pot.tif", left)
    (done,) = run_batch("roots", [tmp_path], tmp_path / "out").results
    assert done.record.figures["total_length_mm"] == pytest.approx(39.5, abs=1.5)
    again = load_result(done.folder)
    np.testing.assert_array_equal(again.pot.data, left.data)
    assert again.quality.contrast == done.record.figures["contrast"]
    np.testing.assert_array_equal(again.mask, segment_roots(scan).with_pot(left.data).mask)
    rows = measure_growth([scan, replace(scan, name="later")], days=[2, 1], pots=[None, left.data]).rows()
    assert [row["day"] for row in rows] == [1, 2, 2]
    with pytest.raises(RootsegError, match="3D mask"):
        again.with_pot(np.ones((9, 9)))


@pytest.mark.parametrize(
    ("data", "spacing", "cause"),
    [
        (np.zeros((4, 13, 16), np.uint8), (10, 2.7, 2.7), "is empty"),
        (np.arange(832, dtype=np.uint16).reshape(4, 13, 16), (10, 2.7, 2.7), "3D mask"),
        (np.ones((13, 13, 4), np.uint8), (10, 2.7, 2.7), "other proportions"),
    ],
)
def test_a_file_that_is_no_pot_of_this_scan_is_refused(tmp_path, data, spacing, cause):
    write_tiff(tmp_path / "pot.tif", Volume(data, spacing, "mm"))
    with pytest.raises(RootsegError, match=cause):
        read_pot(tmp_path / "pot.tif", pot_with())


def test_the_mask_alone_follows_the_same_settings(tmp_path):
    write_tiff(tmp_path / "a.tif", pot_with(ROOT))
    flags = ["--mask-only", "--exclude", "19.5,0,0:99,99,99", "--json"]
    printed = CliRunner().invoke(app, ["roots", str(tmp_path / "a.tif"), "-o", str(tmp_path / "out"), *flags]).stdout
    assert json.loads(printed)["results"][0]["mask_volume_mm3"] == pytest.approx(np.pi * 0.8**2 * 20, rel=0.15)
    assert not (tmp_path / "out/a/roots.rsml").exists()
