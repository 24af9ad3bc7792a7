import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from drawn import balls, read_rows
from typer.testing import CliRunner

from napari_rootseg import read_volume
from napari_rootseg.cli import app
from napari_rootseg.nuclei.scores import match_points
from napari_rootseg.roots.scores import tolerant_f1

SAMPLES = Path(__file__).parents[1] / "sample_data"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rootseg(line, *more, status=0):
    result = CliRunner().invoke(app, [*line.split(), *map(str, more)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def read_points(path):
    return np.array([[float(row[axis]) for axis in "tzyx"] for row in read_rows(Path(path))])


def test_the_sample_files_are_segmented():
    rootseg("roots -o out", SAMPLES / "roots_6.tif")
    assert tolerant_f1(tifffile.imread("out/roots_6/mask.tif"), tifffile.imread(SAMPLES / "roots_6.mask.tif")) > 0.85
    assert "estimated diameter" in rootseg("nuclei -o out", SAMPLES / "nuclei_0.tif").stdout
    found, truth = read_points("out/nuclei_0/points.csv"), read_points(SAMPLES / "nuclei_0.points.csv")
    assert match_points(found * (99, 2, 0.6, 0.6), truth * (99, 2, 0.6, 0.6), 3.5).f1 > 0.9


def test_a_raw_scan_gives_the_same_mask_as_the_api(plant, roots):
    plant.scan.data.tofile("pot_65x70x31.raw")
    assert "--spacing" in rootseg("roots pot_65x70x31.raw -o out", status=2).stderr
    rootseg("roots pot_65x70x31.raw -o out --mask-only --spacing 1 0.27 0.27 --device cpu")
    np.testing.assert_array_equal(tifffile.imread("out/pot_65x70x31/mask.tif"), roots.mask)


def test_corrections_give_the_same_points_as_the_api(tissue, nuclei):
    tifffile.imwrite("a.tif", np.stack([np.zeros_like(tissue.stack.data), tissue.stack.data]))
    options = "--axes ctzyx --channel 1 --spacing 2 0.6 0.6 --unit µm --diameter 7 --tile 16 48 48"
    printed = json.loads(rootseg(f"nuclei a.tif -o out --json {options}").stdout)
    assert printed["results"][0]["nuclei"] == len(nuclei.points)
    np.testing.assert_allclose(read_points("out/a/points.csv"), nuclei.points, atol=0.02)
    record = json.loads(Path("out/a/run.json").read_bytes())
    assert (record["input"]["axes"], record["input"]["channel"], record["settings"]["diameter"]) == ("CTZYX", 1, 7)


def test_one_bad_file_does_not_stop_the_rest():
    Path("bad.tif").write_text("?")
    result = rootseg("roots bad.tif missing.tif -o out", SAMPLES / "roots_6.tif", status=2)
    assert [line.split(":")[1].strip() for line in result.stderr.strip().splitlines()] == ["bad.tif", "missing.tif"]
    assert [row["folder"] for row in read_rows(Path("out/summary.csv"))] == ["roots_6"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--unit inch", "Use mm or um"),
        ("--model nowhere", "not a readable model"),
        ("--device abacus", "Choose auto or cpu"),
        ("--tile 0 8 8", "tile size"),
        ("--threshold 2", "threshold"),
        ("--channel 3", "no channel 3"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(options, cause):
    assert cause in rootseg(f"roots -o out {options}", SAMPLES / "roots_6.tif", status=2).stderr
    assert not Path("out").exists()


def test_info():
    fields = json.loads(rootseg("info --json", SAMPLES / "nuclei_0.tif").stdout)
    assert fields == {
        "axes": "TZYX",
        "shape": [3, 20, 128, 192],
        "dtype": "uint16",
        "spacing": [2, 0.6, 0.6],
        "unit": "um",
        "interval_min": 10,
    }
    tifffile.imwrite("plain.tif", np.zeros((5, 6, 7), np.uint8))
    assert json.loads(rootseg("info plain.tif --json").stdout)["spacing"] is None


def test_simulate_never_overwrites_an_edited_truth():
    assert rootseg("simulate roots -o . --seed 2").stdout.split() == ["roots_2.tif", "roots_2.mask.tif", "roots_2.rsml"]
    for _ in range(2):
        rootseg("simulate nuclei -o . --seed 2")
    Path("nuclei_2.points.csv").write_text("edited")
    assert "other contents" in rootseg("simulate nuclei -o . --seed 2", status=2).stderr
    assert Path("nuclei_2.points.csv").read_text() == "edited"


def test_points_are_printed_exported_and_never_dropped():
    tifffile.imwrite("a.tif", np.zeros((5, 8, 8), np.uint8), photometric="minisblack")
    Path("a.txt").write_text("X;Y;Z\n1,5;2;3\n99;2;3\n")
    result = rootseg("points a.txt --image a.tif --spacing 2 1 1")
    assert result.stdout.splitlines()[:2] == [
        "t,z,y,x,z_um,y_um,x_um,radius_um,score,origin",
        "0,3.0,2.0,1.5,6.0,2.0,1.5,,,clicked",
    ]
    assert "outside the image (line 3)" in result.stderr
    rootseg("points a.txt --image a.tif -o a.roi --first-index fiji")
    assert "exists" in rootseg("points a.txt --image a.tif -o a.roi", status=2).stderr
    assert json.loads(rootseg("points a.roi --image a.tif --json").stdout)["points"] == [[0, 2, 2, 1.5], [0, 2, 2, 99]]


def test_the_events_of_an_imagej_hyperstack_are_in_minutes(public_data):
    points = public_data / "points"
    rootseg("events -o out --diameter 3", points / "Results_multipoint.csv", "--image", points / "hyper_c2_z5_t3.tif")
    assert [row["time_min"] for row in read_rows(Path("out/hyper_c2_z5_t3/counts.csv"))] == ["0.0", "10.0", "20.0"]
    assert [row["start_min"] for row in read_rows(Path("out/hyper_c2_z5_t3/events.csv"))] == [
        "0.0",
        "0.0",
        "10.0",
        "20.0",
    ]


def test_every_scene_gets_a_result_and_two_inputs_with_one_stem_do_not_collide():
    np.savez("a.npz", left=balls([(8, 30, 30)]).data, right=balls([]).data)
    np.save("a_left.npy", balls([(4, 16, 20), (10, 44, 60)]).data)
    assert json.loads(rootseg("info a.npz --json").stdout)["scenes"] == ["left", "right"]
    rootseg("nuclei a.npz a_left.npy -o out --spacing 2 0.5 0.5 --diameter 8 --format zarr")
    rows = read_rows(Path("out/summary.csv"))
    assert [(row["folder"], row["nuclei"]) for row in rows] == [("a_left", "1"), ("a_left-2", "2"), ("a_right", "0")]
    assert read_volume("out/a_left-2/labels.ome.zarr").data.max() == 2


def test_a_classical_method_learns_from_the_points_beside_an_rgb_stack():
    rootseg("simulate nuclei -o . --frames 1 --rgb --z-step 9")
    assert json.loads(rootseg("info nuclei_0.tif --json").stdout)["axes"] == "ZYXC"
    said = rootseg("nuclei nuclei_0.tif -o out --diameter 7 --method haralick-boosting").stdout
    assert "channel 1" in said
    assert json.loads(Path("out/nuclei_0/run.json").read_bytes())["figures"]["nuclei"] > 20
