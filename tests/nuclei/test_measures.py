"""Measures, classes and zones, against values that are known."""

import json

import numpy as np
import pytest
import roifile
import scipy.stats
import tifffile
from drawn import balls, labelled, read_rows, write_channels
from typer.testing import CliRunner

from napari_rootseg import Gate, RootsegError, Scheme, detect_nuclei, find_events, load_result, open_analysis, run_batch
from napari_rootseg.cli import app
from napari_rootseg.io import lazy
from napari_rootseg.nuclei.measure.examples import gate_from_examples
from napari_rootseg.nuclei.measure.populations import find_populations
from napari_rootseg.nuclei.measure.tallies import profile_rows, wilson, zone_rows
from napari_rootseg.nuclei.simulation.stained_root import Staining, stained_root

SPACING = (1, 0.4, 0.4)


def two_cells():
    """A ball that the border cuts, and a turned ellipsoid in a cell, 20 µm apart."""
    z, y, x = np.indices((30, 70, 120)) * np.reshape(SPACING, (3, 1, 1, 1))
    along, across = (x - 22 + y - 14) / 2**0.5, (x - 22 - y + 14) / 2**0.5
    labels = 1 * ((along / 6) ** 2 + (across / 4) ** 2 + ((z - 15.3) / 3) ** 2 <= 1)
    labels[(x - 2) ** 2 + (y - 14) ** 2 + (z - 15.3) ** 2 <= 9] = 2
    marker = np.where(labels == 1, 1000, np.where((x - 22) ** 2 + (y - 14) ** 2 + (z - 15.3) ** 2 < 144, 400, 100))
    noise = np.random.default_rng(0).normal(0, 10, (2, *labels.shape))
    return labelled(labels, [100 + 500 * (labels > 0) + noise[0], marker + noise[1]], SPACING, 8)


def test_an_ellipsoid_has_its_own_size_shape_and_brightness():
    columns = two_cells().census.columns
    volume = 4 / 3 * np.pi * 6 * 4 * 3
    expected = {
        **{"volume_um3": volume, "long_axis_um": 12, "middle_axis_um": 8, "short_axis_um": 6, "depth_um": 15.3},
        **{"mean_0": 500, "median_0": 500, "sum_0": 500 * volume / 0.16, "background_0": 100},
        **{"mean_intensity_1": 1000, "mean_1": 600, "shell_1": 400, "ratio_1": 3, "nearest_neighbour_um": 20},
        "sphericity": 0.93,  # By numerical integration of its surface.
    }
    assert {name: columns[name][0] for name in expected} == pytest.approx(expected, rel=0.03)
    assert 520 < columns["max_0"][0] < 550
    assert columns["cut_by_border"].tolist() == [False, True]
    assert np.isnan(columns["ratio_0"]).all(), "that channel shows no cytoplasm"


def test_measures_do_not_depend_on_the_boxes_that_are_read(monkeypatch):
    whole = two_cells().census.measures
    monkeypatch.setattr(lazy, "_BOX_VOXELS", 5000)
    for name, values in two_cells().census.measures.items():
        np.testing.assert_allclose(values, whole[name], rtol=1e-9, err_msg=name)


def test_drawn_ellipsoids_are_found_with_their_volume_and_brightness():
    truth = stained_root(1, 60, Staining(blur=0))
    found = detect_nuclei(truth.stack)
    rows = found.timeline.rows_at(truth.points)
    columns = found.census.columns
    assert np.median(columns["volume_um3"][rows] / (4 / 3 * np.pi * truth.semi_axes.prod(1))) == pytest.approx(
        1, abs=0.05
    )
    assert np.median(columns["mean_1"][rows] / truth.brightness[:, 1]) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(("count", "total"), [(0, 20), (1, 29), (81, 263), (20, 20)])
def test_the_interval_is_wilsons(count, total):
    interval = scipy.stats.binomtest(count, total).proportion_ci(method="wilson")
    assert wilson(count, total) == pytest.approx((count / total, *interval), abs=1e-6)


def stained(fraction, positives, seed=0):
    """The marker fades to 40% in 60 µm, and takes 15% of the stain."""
    rng = np.random.default_rng(seed)
    depth, stain, own = rng.uniform(0, 60, 500), rng.normal(1000, 150, 500), rng.normal(size=500)
    is_positive = np.arange(500) < 500 * fraction
    marker = np.where(is_positive, positives(own), 60 * own)
    return (marker + 0.15 * stain) * 0.4 ** (depth / 60), stain * 0.4 ** (depth / 60), depth


@pytest.mark.parametrize("fraction", [0.02, 0.2, 0.6])
@pytest.mark.parametrize("positives", [lambda own: 180 + 60 * own, lambda own: 1500 * np.exp(0.6 * own)])
def test_the_proposed_gate_gives_the_true_fraction(fraction, positives):
    found = find_populations(*(data := stained(fraction, positives)))
    assert (found.signal.of(*data) > found.threshold).mean() == pytest.approx(fraction, abs=0.03)


def test_the_fading_and_the_bleed_through_are_those_that_were_made():
    signal = find_populations(*stained(0.4, lambda own: 600 + 60 * own)).signal
    assert (signal.fading, signal.bleed) == pytest.approx((-np.log(0.4) / 60, 0.15), rel=0.25)


def test_a_flat_population_is_not_taken_for_two():
    rng = np.random.default_rng(0)
    depth = rng.uniform(0, 60, 300)
    assert not find_populations(rng.uniform(850, 1150, 300) * 0.4 ** (depth / 60), None, depth).are_two


def test_one_population_is_said_to_be_one_and_a_few_nuclei_are_refused():
    found = find_populations(*(data := stained(0, lambda own: own)))
    assert "no two clear populations" in found.sentence
    assert (found.signal.of(*data) > found.threshold).mean() < 0.02
    with pytest.raises(RootsegError, match="At least 20"):
        find_populations(*(each[:10] for each in data))


@pytest.mark.parametrize("others", [0, 4])
def test_a_few_examples_give_a_gate_on_the_measure_that_matters(others):
    rng = np.random.default_rng(0)
    is_mitotic = np.arange(400) < 40
    columns = {name: rng.normal(100, 10, 400) for name in ("signal_0", "signal_1", "volume_um3", "sphericity")}
    columns["volume_um3"] -= 50 * is_mitotic
    gate = gate_from_examples(columns, np.arange(4), np.arange(400 - others, 400))
    assert (gate.passes(columns) != is_mitotic).sum() <= 6


@pytest.fixture(scope="module")
def root():
    return stained_root(2, 120, Staining(0.3, 10, 0.5, 0.1))


def test_the_tip_is_the_same_for_any_points_and_zones_hold_their_nuclei(root):
    found = detect_nuclei(root.stack).measured(
        Scheme(zones={"up": 50, "tip": 0}).with_class("+", Gate.on("depth_um", 20))
    )
    (axis,) = found.timeline.axes
    assert np.linalg.norm(axis.points[0] - root.tip) < 7
    np.testing.assert_array_equal(
        find_events(root.points[:9], stained_root(2, 120, Staining(0.3, 10, 0.5, 0.1)).stack, 9).axes[0].points,
        axis.points,
    )
    coords = root.points[:, 1:] * root.stack.spacing
    is_up = coords[:, 2] - root.tip[2] > 50
    tip, up = zone_rows(found.census)
    assert (tip["count"], up["count"], up["count_+"]) == pytest.approx(
        ((~is_up).sum(), is_up.sum(), (is_up & (coords[:, 0] > 20)).sum()), abs=5
    )
    radius = root.tip[0] - 5
    assert profile_rows(found.census)[1]["tissue_um3"] == pytest.approx(np.pi * radius**2 * 25, rel=0.2)


def test_a_dish_of_cells_gets_no_distances():
    rng = np.random.default_rng(0)
    for _ in range(5):
        centres = np.column_stack([np.full(14, 8), rng.uniform(0, 64, 14), rng.uniform(0, 80, 14)])
        assert find_events(np.empty((0, 4)), balls(centres), 8).axes is None


def test_one_gate_serves_a_folder_and_is_recorded(root, tmp_path):
    write_channels(tmp_path / "in/a.tif", root.stack)
    write_channels(tmp_path / "in/b.tif", (other := stained_root(3, 60, Staining(0.6, 10, 0.5, 0.1))).stack)

    def run(*line):
        done = CliRunner().invoke(app, list(map(str, line)))
        assert done.exit_code == 0, done.output
        return done.output

    run("nuclei", tmp_path / "in", "-o", tmp_path / "out")
    said = run(
        "gate", tmp_path / "out", "--name", "=EdU+", "--channel", 1, "-o", tmp_path / "in/experiment.classes.json"
    )
    assert "two populations" in said
    run("nuclei", tmp_path / "in", "-o", tmp_path / "out", "--zones", "all:0", "--gate", "G2:mean_2>5")
    rows = read_rows(tmp_path / "out/tables/zones.csv")
    true = [each.is_positive.mean() for each in (root, other)]
    assert [float(row["fraction_=EdU+"]) for row in rows] == pytest.approx(true, abs=0.04)
    record = json.loads((tmp_path / "out/a/run.json").read_bytes())
    assert "G2 is not counted" in record["figures"]["flags"]
    assert load_result(tmp_path / "out/a").census.classes["=EdU+"].sum() == record["figures"]["count_=EdU+"]
    every, positive = roifile.roiread(tmp_path / "out/a/classes.zip")
    assert (len(every.coordinates()), len(positive.coordinates())) == (
        record["figures"]["nuclei"],
        int(rows[0]["count_=EdU+"]),
    )


def test_a_class_by_hand_overrules_the_gate_and_reaches_events_of_the_only_channel(tmp_path):
    centres = [(4, 16, 18), (11, 46, 60)]
    tifffile.imwrite(tmp_path / "a.tif", np.stack([balls(centres).data] * 2), imagej=True, metadata={"axes": "TZYX"})
    analysis = open_analysis(tmp_path / "a.tif", spacing=(2, 0.5, 0.5))
    analysis.run("nuclei", diameter=8)
    analysis.set_scheme(Scheme().with_class("bright", Gate.on("signal_0", 50)))
    analysis.set_class("bright", (0, *centres[0]), (1, *centres[0]), is_member=False)
    (done,) = run_batch("nuclei", [tmp_path / "a.tif"], tmp_path / "out", spacing=(2, 0.5, 0.5)).results
    assert [row["count_bright"] for row in read_rows(done.folder / "counts.csv")] == ["1", "1"]
    events = read_rows(done.folder / "events.csv")
    assert {round(float(row["z"])): row["class_bright"] for row in events} == {4: "False", 11: "True"}


@pytest.mark.parametrize(
    "typed", [{"gate": "EdU"}, {"gate": "a:x=3"}, {"gate": ":x>3"}, {"zones": "a:b"}, {"axis": "1,2"}]
)
def test_a_mistyped_gate_zone_or_axis_is_named(typed, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", balls([]).data)
    with pytest.raises(RootsegError, match=r"Write|Names have"):
        open_analysis(tmp_path / "a.tif", spacing=(2, 0.5, 0.5)).run("nuclei", **typed)


def test_uneven_time_stamps_give_true_times(tmp_path):
    frames = np.stack([balls([(8, 20, 20)]).data] * 4)
    planes = {"DeltaT": np.repeat([0, 60, 120, 3600], frames.shape[1]).tolist()}
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2, "TimeIncrement": 60}
    tifffile.imwrite(tmp_path / "a.ome.tif", frames, metadata={"axes": "TZYX", "Plane": planes, **sizes})
    (done,) = run_batch("nuclei", [tmp_path / "a.ome.tif"], tmp_path / "out", diameter=8).results
    assert [float(row["time_min"]) for row in read_rows(done.folder / "counts.csv")] == [0, 1, 2, 60]
    assert load_result(done.folder).timeline.minutes.tolist() == [0, 1, 2, 60]
    assert open_analysis(tmp_path / "a.ome.tif", interval=5).run("nuclei").timeline.minutes.tolist() == [0, 5, 10, 15]
