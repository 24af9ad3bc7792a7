import json
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from drawn import balls, read_rows, rod
from typer.testing import CliRunner

from napari_rootseg import RootsegError, load_result, read_volume, run_batch, save_result
from napari_rootseg.cli import app
from napari_rootseg.io import writing


def from_file(result, path, **changes):
    return replace(result, source=replace(result.source, **{"path": path, "name": path.stem} | changes))


def test_the_mask_file_holds_its_voxel_size_and_its_place_on_the_scan(roots, tmp_path):
    mask = read_volume(save_result(roots, tmp_path) / "mask.tif")
    np.testing.assert_array_equal(mask.data, roots.mask)
    assert (mask.spacing, mask.unit) == ((0.5, 0.135, 0.135), "mm")
    assert mask.origin == pytest.approx((-0.25, -0.0675, -0.0675))


def test_the_nuclei_files_agree_with_each_other(nuclei, tmp_path):
    folder = save_result(nuclei, tmp_path)
    rows, labels = read_rows(folder / "points.csv"), tifffile.imread(folder / "labels.tif")
    assert list(rows[0])[:7] == ["t", "z", "y", "x", "z_um", "y_um", "x_um"]
    np.testing.assert_allclose([[float(row[axis]) for axis in "tzyx"] for row in rows], nuclei.points, atol=1e-3)
    for row in rows:
        volume = (labels[int(row["t"])] == int(row["label"])).sum() * 2 * 0.6 * 0.6
        assert float(row["volume_um3"]) == pytest.approx(volume, rel=1e-4)
        assert 4 / 3 * np.pi * float(row["radius_um"]) ** 3 == pytest.approx(volume, rel=1e-4)
        assert float(row["x_um"]) == pytest.approx(0.6 * float(row["x"]), rel=1e-4)
    assert [int(row["count"]) for row in read_rows(folder / "counts.csv")] == [frame.max() for frame in labels]
    assert read_rows(tmp_path / "summary.csv")[0]["nuclei"] == str(len(rows))


def test_running_again_replaces_only_its_own_untouched_result(nuclei, roots, tmp_path):
    out, result = tmp_path / "out", from_file(nuclei, tmp_path / "a.tif")
    assert save_result(result, out) == save_result(result.at_threshold(0.8), out) == out / "a"
    assert json.loads((out / "a/run.json").read_bytes())["settings"]["threshold"] == 0.8
    assert save_result(from_file(nuclei, tmp_path / "other/a.tif"), out).name == "a-2"
    assert save_result(from_file(nuclei, tmp_path / "a.tif", channel=1), out).name == "a-3"
    assert save_result(from_file(roots, tmp_path / "a.tif"), out).name == "a-4"
    (out / "a/points.csv").write_text("corrected")
    assert save_result(result, out).name == "a-5"
    assert (out / "a/points.csv").read_text() == "corrected"
    assert sorted(path.name for path in out.iterdir()) == ["a", "a-2", "a-3", "a-4", "a-5", "summary.csv"]
    assert len(read_rows(out / "summary.csv")) == 5


def test_layers_of_one_name_never_replace_each_other(roots, tmp_path):
    assert save_result(roots, tmp_path) != save_result(roots, tmp_path)


def test_the_users_own_files_survive(roots, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/mask.tif").write_text("mine")
    (tmp_path / "summary.csv").write_text("my table")
    assert save_result(from_file(roots, tmp_path / "a.tif"), tmp_path).name == "a-2"
    assert (tmp_path / "a/mask.tif").read_text() == "mine"
    assert (tmp_path / "summary.earlier.csv").read_text() == "my table"


def test_a_name_stays_text_and_inside_the_directory(roots, tmp_path):
    folder = save_result(replace(roots, source=replace(roots.source, name="=1+1/../..")), tmp_path)
    assert folder.parent == tmp_path
    assert read_rows(tmp_path / "summary.csv")[0]["file"] == "'=1+1/../.."


def test_a_full_disk_leaves_the_earlier_result_whole(nuclei, tmp_path, monkeypatch):
    result = from_file(nuclei, tmp_path / "a.tif")
    save_result(result, tmp_path)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(writing.tifffile, "imwrite", full)
    with pytest.raises(RootsegError, match="No space left"):
        save_result(result.at_threshold(0.9), tmp_path)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def blinking():
    """Two nuclei shine, are dark for two time points, and shine again."""
    lit, dark = balls([(8, 20, 20), (8, 40, 55)]), balls([])
    return replace(lit, data=np.stack([lit.data, dark.data, dark.data, lit.data]))


@pytest.mark.parametrize(
    ("task", "make", "settings", "figures"),
    [
        ("nuclei", blinking, {"max_missed": 0, "diameter": 8}, {"events": 4}),
        ("roots", lambda: rod(0, (0, 24, 28)), {"max_gap": 3, "exclude": [((0, 0, 0), (5, 2, 2))]}, {"root_count": 1}),
    ],
)
def test_a_reopened_result_is_saved_as_it_was(task, make, settings, figures, tmp_path):
    writing.write_tiff(tmp_path / "a.tif", make())
    (done,) = run_batch(task, [tmp_path / "a.tif"], tmp_path / "out", **settings).results
    again = json.loads((save_result(load_result(done.folder), tmp_path / "again") / "run.json").read_bytes())
    assert again["settings"] == done.record.settings
    assert figures.items() <= again["figures"].items()
    with pytest.raises(RootsegError, match="Run the image again"):
        load_result(done.folder).at_threshold(0.1)


def test_the_events_of_two_point_files_are_two_results(tmp_path):
    writing.write_tiff(tmp_path / "a.tif", blinking())
    for name, rows in (("first", "0,8,20,20\n0,8,40,55"), ("second", "0,8,20,20"), ("first", "0,8,20,20\n0,8,40,55")):
        (points := tmp_path / f"{name}.csv").write_text(f"t,z,y,x\n{rows}\n")
        line = ["events", points, "--image", tmp_path / "a.tif", "--diameter", 8, "-o", tmp_path / "out"]
        assert CliRunner().invoke(app, list(map(str, line))).exit_code == 0
    assert [row["events"] for row in read_rows(tmp_path / "out/summary.csv")] == ["2", "1"]
    assert json.loads((tmp_path / "out/a-2/run.json").read_bytes())["files"]["points"]["path"].endswith("second.csv")


def test_the_record_names_a_painted_outline(tmp_path):
    stack = balls([(8, 20, 20), (8, 40, 55)])
    writing.write_tiff(tmp_path / "a.tif", stack)
    left_half = np.indices((4, 4, 4))[2] < 2
    writing.write_tiff(tmp_path / "a.tissue.tif", stack.covered_by(left_half), 1)
    (done,) = run_batch("nuclei", [tmp_path / "a.tif"], tmp_path / "out").results
    assert done.record.figures["nuclei"] == 1
    assert done.record.files["outline"]["path"] == str(tmp_path / "a.tissue.tif")
