import json
import os
import signal
from dataclasses import replace

import numpy as np
import pytest
from distributed import Client, LocalCluster
from drawn import balls, read_rows
from PIL import Image

from napari_rootseg import RootsegError, load_result, read_volume, run_batch, save_result, write_tables
from napari_rootseg.experiment.samples import SampleSheet
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei import finding

CENTRES = [(4, 16, 20), (10, 44, 60), (8, 40, 20)]


@pytest.fixture
def stacks(tmp_path):
    for count in (1, 2, 3):
        write_tiff(tmp_path / "in" / f"=plänt {count}.tif", balls(CENTRES[:count]))
    return tmp_path / "in"


def run(stacks, output="out", **settings):
    return run_batch("nuclei", [stacks], stacks.parent / output, **{"diameter": 8} | settings)


def test_a_stopped_batch_resumes_and_redoes_only_what_changed(stacks):
    def stop(done):
        if done > 0.5:
            raise InterruptedError

    def new(**settings):
        return [each.is_new for each in run(stacks, **settings).results]

    with pytest.raises(InterruptedError):
        run(stacks, progress=stop)
    assert new() == [False, True, True]
    write_tiff(stacks / "=plänt 1.tif", balls(CENTRES[1:]))
    (stacks.parent / "out/=plänt 3/labels.tif").unlink()
    assert new() == [True, False, True]
    assert new(threshold=0.6) == [True] * 3
    assert [row["nuclei"] for row in read_rows(stacks.parent / "out/summary.csv")] == ["2", "2", "3"]


def test_tables_join_the_sample_sheet_and_keep_text_as_text(stacks):
    (stacks / "broken.czi").write_text("?")
    (sheet := stacks.parent / "samples.csv").write_text(
        "My trial\n\nGenotype;FILE;t\n=wt;=PLÄNT 1.tif;-2\nmut;=plänt 2;\n", "cp1252"
    )
    outcome = run(stacks, samples=sheet)
    assert [each.file.name for each in outcome.errors] == ["broken.czi"]
    assert "no row for =plänt 3" in outcome.notes[0]
    rows = read_rows(table := stacks.parent / "out/tables/nuclei.csv")
    assert [(row["result"], row["Genotype"], row["sample_t"], row["t"]) for row in rows[:2]] == [
        ("'=plänt 1", "'=wt", "-2", "0"),
        ("'=plänt 2", "mut", "", "0"),
    ]
    assert len(rows) == 6
    table.write_text("my notes")
    write_tables(stacks.parent / "out")
    assert table.with_name("nuclei.earlier.csv").read_text() == "my notes"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("plant,genotype\na,wt", "no column is named"),
        ("file,dose\na,1\nA,2", "line 3"),
        ("file,dose\na,1,5", "more cells"),
    ],
)
def test_an_ambiguous_sample_sheet_is_refused(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(RootsegError, match=cause):
        SampleSheet.read(tmp_path / "a.csv")


def test_a_sheet_tells_files_of_one_name_apart_by_their_folders(tmp_path):
    (tmp_path / "a.csv").write_text("file,day\nday1\\a.tif,1\nday2/a.tif,2\nb_scene 1,3\nb.lif,4")
    sheet = SampleSheet.read(tmp_path / "a.csv")
    asked = [("a", "/data/day2/a.tif"), ("a", "/data/day3/a.tif"), ("b_scene 1", "/b.lif"), ("b_scene 2", "/b.lif")]
    assert [sheet.values_for(*each) for each in asked] == [["2"], None, ["3"], ["4"]]


@pytest.mark.parametrize("form", ["tiff", "zarr"])
def test_a_saved_result_opens_again(tmp_path, nuclei, roots, form):
    for result in (nuclei, roots.traced()):
        write_tiff(path := tmp_path / f"{result.source.name}.tif", result.source)
        folder = save_result(replace(result, source=read_volume(path)), tmp_path / "out", form)
        path.rename(tmp_path / "out" / path.name)
        again = load_result(folder)
        if result is nuclei:
            np.testing.assert_allclose(again.points, result.points)
        else:
            np.testing.assert_array_equal(again.mask, result.mask)
            assert again.tracing.lengths.sum() == pytest.approx(result.tracing.lengths.sum(), rel=1e-4)


def test_the_picture_rings_each_nucleus(stacks):
    picture = np.array(Image.open(run(stacks).results[0].folder / "check.png"))
    rows, columns = np.nonzero((picture == (0xE6, 0x9F, 0)).all(2)[:600])
    zoom = 700 / 80
    assert (rows.mean() - 34, columns.mean() - 10) == pytest.approx((16.5 * zoom, 20.5 * zoom), abs=zoom)


def test_a_cluster_that_loses_a_worker_gives_the_local_results(stacks, tissue, monkeypatch):
    write_tiff(stacks / "series.tif", tissue.stack)
    write_tiff(stacks / "wide.tif", replace(tissue.stack, data=np.tile(tissue.stack.data[0], (1, 1, 3))))
    monkeypatch.setattr(finding, "_BLOCK_VOXELS", 150_000)
    local = run(stacks, "local")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        living = list(client.run(os.getpid).values())

        def kill_one(done):
            if done > 0.1 and len(living) == 2:
                os.kill(living.pop(), signal.SIGTERM)

        remote = run(stacks, "remote", scheduler=cluster.scheduler_address, progress=kill_one)
    assert (len(living), remote.errors, len(remote.results)) == (1, [], 5)
    for ours, theirs in zip(local.results, remote.results, strict=True):
        assert ours.record.figures == theirs.record.figures
        np.testing.assert_allclose(load_result(theirs.folder).points, load_result(ours.folder).points, atol=0.02)


def test_an_old_record_still_opens(tmp_path, nuclei):
    write_tiff(path := tmp_path / "a.tif", nuclei.source)
    record = json.loads(
        (file := save_result(replace(nuclei, source=read_volume(path)), tmp_path) / "run.json").read_bytes()
    )
    record = {name: value for name, value in record.items() if name not in ("sentence", "fingerprint")}
    record["input"] = {
        name: record["input"][name] for name in ("name", "path", "axes", "channel", "shape", "dtype", "spacing", "unit")
    }
    record["settings"] = {
        name: record["settings"][name] for name in ("threshold", "tile", "diameter", "diameter_is_estimated")
    }
    file.write_text(json.dumps(record))
    assert load_result(file.parent).counts == nuclei.counts


def test_results_never_go_into_the_folder_of_slices_that_they_come_from(tmp_path):
    (folder := tmp_path / "root").mkdir()
    for z, plane in enumerate(balls(CENTRES).data):
        Image.fromarray(plane).save(folder / f"z{z}.png")
    outcome = run_batch("nuclei", [folder], tmp_path, spacing=(2, 0.5, 0.5), diameter=8)
    assert (outcome.results[0].folder.name, outcome.results[0].record.figures["nuclei"]) == ("root-2", 3)


def test_a_stack_to_learn_from_keeps_its_own_channel(tmp_path):
    grey = balls([(8, 20, 20), (8, 40, 55)])
    write_tiff(tmp_path / "grey.tif", grey)
    (tmp_path / "grey.points.csv").write_text("t,z,y,x\n0,8,20,20\n0,8,40,55\n")
    write_tiff(tmp_path / "green.tif", replace(grey, data=(grey.data // 4).astype(np.uint8)), as_green=True)
    settings = {"method": "lbp-forest", "diameter": 8, "learn_from": [tmp_path / "grey.tif"]}
    assert run_batch("nuclei", [tmp_path / "green.tif"], tmp_path / "out", **settings).errors == []
