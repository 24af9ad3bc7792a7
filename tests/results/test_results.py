import json
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from drawn import read_rows

from napari_rootseg import RootsegError, read_volume, save_result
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
    assert (tmp_path / "summary-earlier-1.csv").read_text() == "my table"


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
