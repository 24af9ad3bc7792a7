import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from drawn import CONFOCAL, MRI, balls, rod
from typer.testing import CliRunner

from napari_rootseg import (
    RootsegError,
    Volume,
    detect_nuclei,
    open_analysis,
    segment_roots,
    simulate_nuclei,
    train_model,
    write_tracing,
)
from napari_rootseg.cli import app
from napari_rootseg.engine.model import THRESHOLDS, load_model
from napari_rootseg.fine_tuning.folder import JobFolder
from napari_rootseg.fine_tuning.settings import JobSettings
from napari_rootseg.io.reading import read_volume
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.detect.percentiles import Percentiles
from napari_rootseg.nuclei.grid import VOXEL_SIZE
from napari_rootseg.nuclei.points.export import points_csv
from napari_rootseg.nuclei.simulation.tissue import Tissue
from napari_rootseg.nuclei.targets import CENTRE, MAP_COUNT, OFFSETS
from napari_rootseg.nuclei.tuning.examples import PointExamples
from napari_rootseg.nuclei.tuning.options import NucleiOptions, Target
from napari_rootseg.nuclei.tuning.passed_over import passed_over
from napari_rootseg.nuclei.tuning.sources import read_annotated
from napari_rootseg.nuclei.tuning.targets import SIGMA, point_targets
from napari_rootseg.nuclei.tuning.validation import HeldOut
from napari_rootseg.nuclei.tuning.volumes import TrainingVolume
from napari_rootseg.polylines import Root
from napari_rootseg.roots.inputs import AXIS, DEPTH, LATER, Survey, network_input
from napari_rootseg.roots.simulation.growth import younger
from napari_rootseg.roots.training.targets import ROOT, SOIL, UNKNOWN
from napari_rootseg.roots.tuning.truth import border_band, truth_from
from napari_rootseg.training.plan import Scores, Validator
from napari_rootseg.training.sources import Source

NONE, NOWHERE = np.empty((0, 3)), np.zeros((12, 40, 40), bool)


@pytest.fixture(scope="module")
def tissue():
    """Enough nuclei at each time point to judge a model by."""
    return simulate_nuclei(3, shape=(15, 90, 150), frames=2, tissue=Tissue(outline="everywhere"))


@pytest.fixture
def stack_file(tmp_path, tissue):
    write_tiff(tmp_path / "cells.tif", tissue.stack)
    (tmp_path / "cells.points.csv").write_text(points_csv(tissue.points, tissue.stack))
    return tmp_path / "cells.tif"


@pytest.fixture
def scan_file(tmp_path, plant):
    write_tiff(tmp_path / "pot.tif", plant.scan)
    return tmp_path / "pot.tif"


def test_targets_around_a_point():
    nucleus, artefact, inside = np.array([[6, 10, 10.0]]), np.array([[6, 30, 30.0]]), np.ones(NOWHERE.shape)
    maps = point_targets(nucleus, artefact, inside, NOWHERE, NOWHERE, Target.GAUSSIAN)
    np.testing.assert_allclose(
        maps[CENTRE][[6, 6, 7], 10, [10, 12, 10]], np.exp([0, -1, -1] * np.array(0.25**2 / 2 / SIGMA**2)), 1e-5
    )
    np.testing.assert_allclose(maps[OFFSETS][:, 7, 10, 8], [-0.25, 0, 0.25])
    # Only the balls of half a diameter around the two marks are known: 2 x 4 x 4 voxels in radius.
    assert maps[MAP_COUNT].sum() == pytest.approx(2 * 4 / 3 * np.pi * 32, rel=0.25)
    assert (maps[MAP_COUNT, 6, 30, 30], maps[CENTRE, 6, 30, 30], maps[MAP_COUNT, 6, 10, 30]) == (1, 0, 0)
    spheres = point_targets(nucleus, NONE, inside, ~NOWHERE, NOWHERE, Target.SPHERE)
    distances = np.linalg.norm((np.indices(NOWHERE.shape).T - nucleus[0]) * VOXEL_SIZE, axis=-1).T
    np.testing.assert_array_equal(spheres[CENTRE], distances <= 0.3)
    assert spheres[MAP_COUNT].all()


def test_turned_crops_keep_targets_on_their_nuclei_and_teach_nothing_of_unmarked_ones():
    marked, unmarked = (6, 12, 14), (6, 26, 27)
    image = sum(
        (balls([at], 1, NOWHERE.shape, VOXEL_SIZE, 0).data - 200.0) / 600 * level
        for at, level in ((marked, 1), (unmarked, 30))
    )
    maps = image[None].astype(np.float32), NOWHERE * 0.0, NOWHERE * 0.0, NOWHERE, image == 0
    scene = TrainingVolume(*maps, np.array([marked], float), NONE)
    examples = PointExamples([scene], NucleiOptions(simulated_share=0, shot_noise=False, fading=False), Percentiles)
    for seed in range(12):
        crop, targets = examples(np.random.default_rng(seed), (16, 40, 40))
        light = np.sinh(crop[0]) / 3
        assert 0.3 < light.flat[targets[CENTRE].argmax()] < 3
        assert light.max() > 10
        assert not targets[MAP_COUNT][light > 15].any()


def test_validation_counts_as_false_only_what_is_known_to_be():
    complete = NOWHERE.copy()
    complete[:, 30:] = True
    scene = TrainingVolume(
        NOWHERE[None],
        NOWHERE,
        NOWHERE,
        complete,
        NOWHERE,
        np.array([[6, 5, 5.0], [6, 5, 30]]),
        np.array([[6, 20, 5.0]]),
    )
    found = np.array([[6, 6, 5], [6, 20, 6], [6, 35, 20], [6, 20, 30.0]])
    assert HeldOut(scene).tally(found) == (1, 3)
    assert HeldOut(scene, 2, 15).tally(found) == (0, 2)


def test_changes_that_nobody_asked_for_count_overall():
    marked, refused, kept, lost, new = ([6.0, 5, x] for x in (3, 11, 19, 27, 35))
    maps = NOWHERE[None], NOWHERE, NOWHERE, NOWHERE, NOWHERE
    scene = TrainingVolume(*maps, np.array([marked]), np.array([refused]), np.array([refused, kept, lost]))
    assert HeldOut(scene).trusting().tally(np.array([marked, kept, new])) == (2, 2)
    assert HeldOut(scene).trusting().tally(scene.found) == (2, 2)


def test_the_threshold_keeps_the_held_out_marks_with_the_fewest_other_changes():
    levels = np.array(THRESHOLDS)
    validator = Validator(None, "", 0.05, is_enough=True)
    scores = Scores(np.where(levels <= 0.5, 1, 0.5), 1 - np.abs(levels - 0.7))
    assert validator.threshold(scores, levels > 0, 0.3) == 0.5
    assert validator.threshold(scores, levels < 0.3, 0.3) == 0.25
    assert validator.threshold(Scores(levels * 0, levels * 0), levels > 0, 0.3) == 0.3


@pytest.mark.parametrize("seed", range(5))
def test_only_a_kind_apart_is_taken_as_passed_over(seed):
    rng = np.random.default_rng(seed)
    is_other = np.arange(60) >= 40
    features = rng.normal(size=(60, 5)) @ rng.normal(size=(5, 50))
    scores = np.where(is_other, 0.5, 0.85)
    is_clicked = np.arange(60) < 24
    apart = features + 5 * is_other[:, None] * rng.normal(size=50)
    assert passed_over(apart, scores, is_clicked).tolist() == is_other.tolist()
    assert not passed_over(apart, scores * 0 + 0.85, is_clicked).any(), "the network is sure of them"
    assert not passed_over(apart, scores, np.arange(60) < 4).any(), "four clicks may miss them by chance"
    ranks = features[:, 0].argsort().argsort()
    assert not passed_over(features, ranks / 60, ranks >= 36).any(), "the user has picked the brightest"


def test_corrections_are_learnt_from_with_no_further_step(tmp_path):
    write_tiff(path := tmp_path / "a.tif", balls([(8, 16, 20), (8, 44, 60)]))
    analysis = open_analysis(path)
    analysis.run("nuclei", diameter=8)
    analysis.remove_nucleus((0, 8, 16, 20))
    analysis.add_nucleus((0, 8, 44, 20))
    job = JobFolder.create(tmp_path / "job", lambda _: JobSettings(job="nuclei", data=(Source(image=path),)))
    marks = read_annotated(job.settings().data[0])[1]
    np.testing.assert_allclose(marks.artefacts["place"], [(0, 8, 16, 20)], atol=1)
    np.testing.assert_allclose(marks.nuclei["place"], [(0, 8, 44, 20)], atol=2)


def test_truth_of_roots_and_its_border():
    coarse = np.zeros((3, 3, 3), np.uint8)
    coarse[1, 1, 1] = 1
    assert (
        np.argwhere(truth_from(coarse, (3, 3, 3), False, "") == ROOT).tolist()
        == (np.argwhere(np.ones((2, 2, 2))) + 2).tolist()
    )
    coarse[0, 0, 0] = 2
    assert np.bincount(truth_from(coarse, (3, 3, 3), True, "").ravel())[[UNKNOWN, ROOT, SOIL]].tolist() == [200, 8, 8]
    slabs = np.tile(np.array([0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 1, 0, 0], bool), (3, 3, 1))
    assert border_band(slabs, 1)[1, 1].astype(int).tolist() == [0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 0, 1, 0]


def test_extra_inputs():
    scan = rod(0, (0, 20, 20), shape=(5, 41, 41))
    later = replace(scan, data=np.roll(scan.data, 4, 2))
    survey = Survey.of(scan, frame := scan.view(0))
    channels = network_input(scan, 0, frame, survey, (LATER, DEPTH, AXIS), later)
    image, seen_later, depth, axis = (
        np.flip(channel.transpose(np.argsort(survey.grid.order)), survey.grid.flips) for channel in channels
    )
    np.testing.assert_allclose(seen_later[..., 5:-5], image[..., 5:-5], atol=0.3, err_msg="it is aligned first")
    np.testing.assert_allclose(100 * depth[:, 3, 3], np.arange(5) * MRI[0], atol=1e-5)
    np.testing.assert_allclose(30 * axis[2, [20, 20, 17], [20, 30, 24]], np.array([0, 10, 5]) * MRI[1], atol=0.05)
    line, radii = np.c_[np.arange(11.0), np.zeros((11, 2))], np.ones(11)
    plant = younger([Root(line, radii), Root(line, radii, 1, 0, 9), Root(line, radii, 1, 0, 5)], 0.8)
    assert [(len(root.points), root.radii[0]) for root in plant] == [(9, 0.8), (7, 0.8)]


def test_a_job_gives_a_model_that_knows_its_origin_and_is_never_overwritten(stack_file, tmp_path, tissue):
    def train(name):
        return train_model("nuclei", [stack_file], tmp_path / name, steps=3, diameter=7, complete=True, seed=5)

    outcome, model = train("a"), load_model("nuclei", tmp_path / "a")
    assert outcome.before > 0.8
    assert "1 time point" in outcome.sentence
    assert load_model("nuclei").sha256 in model.description.parent
    assert model.description.training_data[0].startswith("cells.tif: points (sha256")
    assert model.sha256 == load_model("nuclei").sha256, "three steps don't beat it"
    assert "the old one's weights" in outcome.sentence
    assert all(path.exists() for path in JobFolder(tmp_path / "a").pictures)
    assert len(detect_nuclei(tissue.stack, diameter=7, model=tmp_path / "a").points) == pytest.approx(
        len(tissue.points), rel=0.2
    )
    with pytest.raises(RootsegError, match="never overwrites"):
        train("a")
    # The settings file repeats the job anywhere, whatever has become of the annotations.
    shutil.move(tmp_path / "a", tmp_path / "moved")
    (tmp_path / "cells.points.csv").unlink()
    result = CliRunner().invoke(
        app, ["train", "job", str(tmp_path / "moved/job.json"), "-o", str(tmp_path / "b"), "--json"]
    )
    assert json.loads(result.stdout)["after"] == outcome.after
    assert load_model("nuclei", tmp_path / "b").sha256 == model.sha256


def test_a_worse_model_and_too_little_data_are_said_so(stack_file, tmp_path, tissue):
    ruined = train_model("nuclei", [stack_file], tmp_path / "a", steps=1, start="scratch", diameter=7, loss="dice")
    assert ruined.verdict == "worse"
    (tmp_path / "cells.points.csv").write_text(points_csv(tissue.points[:3], tissue.stack))
    unsure = train_model("nuclei", [stack_file], tmp_path / "b", steps=1, target="sphere", sampling="importance")
    assert (unsure.verdict, unsure.after, unsure.threshold) == (
        "same",
        None,
        load_model("nuclei").description.threshold,
    )


@pytest.mark.parametrize("truth", ["mask", "coarse mask", "scribbles", "tracing", "soil"])
def test_roots_are_learnt_from_every_kind_of_truth(scan_file, tmp_path, plant, truth):
    coarse = plant.mask.data.reshape(31, 2, 70, 2, 65, 2).mean((1, 3, 5)) >= 0.4
    strokes = np.where(coarse, 1, 2 * (np.arange(65) % 9 == 0) * (plant.scan.data < np.median(plant.scan.data)))
    if truth == "tracing":
        write_tracing(tmp_path / "pot.rsml", plant.tracing)
    elif truth == "soil":
        write_tiff(scan_file, rod(0, (0, -99, -99)))
    else:
        data = {"mask": plant.mask.data, "coarse mask": coarse, "scribbles": strokes.astype(np.uint8)}[truth]
        write_tiff(tmp_path / f"pot.{truth.split()[-1]}.tif", replace(plant.scan, data=data))
    outcome = train_model("roots", [scan_file], tmp_path / "model", steps=2, soil=truth == "soil", dont_care=1)
    assert 0.6 < outcome.before <= 1
    assert outcome.after == pytest.approx(outcome.before, abs=0.1)


def test_extra_inputs_are_trained_and_used(scan_file, tmp_path, plant, monkeypatch):
    monkeypatch.setattr(Validator, "verdict", lambda *_: "better")  # Three steps would not beat the parent.
    write_tiff(tmp_path / "pot.mask.tif", plant.mask)
    write_tiff(tmp_path / "pot.later.tif", plant.scan)
    train_model("roots", [scan_file], tmp_path / "model", steps=3, later_scan=True, depth=True, axis_distance=True)
    beside = segment_roots(read_volume(scan_file), model=tmp_path / "model")
    other = segment_roots(plant.scan, later=replace(plant.scan, data=plant.scan.data[::-1]), model=tmp_path / "model")
    assert (beside.percent != other.percent).any()
    with pytest.raises(RootsegError, match="needs a later scan"):
        segment_roots(plant.scan, model=tmp_path / "model")


@pytest.mark.parametrize("job", ["roots", "nuclei"])
def test_the_papers_networks_train_and_run(tmp_path, job, monkeypatch):
    monkeypatch.setattr("napari_rootseg.roots.tuning.plan.CROP", (9, 9, 9))
    monkeypatch.setattr("napari_rootseg.nuclei.tuning.plan.CROP", (9, 9, 9))
    volume = rod(0, (0, 5, 5), shape=(10, 11, 11)) if job == "roots" else balls([(4, 16, 16)], shape=(8, 32, 32))
    write_tiff(tmp_path / "a.tif", volume)
    write_tiff(tmp_path / "a.mask.tif", replace(volume, data=volume.data > 2000))
    (tmp_path / "a.points.csv").write_text("z,y,x,radius\n4,16,16,4")
    train_model(job, [tmp_path / "a.tif"], tmp_path / "model", steps=1, start="paper", loss="generalised-dice")
    assert load_model(job, tmp_path / "model").description.network.kind == {"roots": "zhao", "nuclei": "khan"}[job]
    if job == "roots":
        assert segment_roots(volume, model=tmp_path / "model").percent.shape == (20, 22, 22)
    else:
        assert detect_nuclei(volume, diameter=8, model=tmp_path / "model").labels.shape == (8, 32, 32)


def test_mistakes_are_explained_and_leave_no_folder(scan_file, stack_file, tmp_path):
    write_tiff(tmp_path / "bare.tif", Volume(np.zeros((4, 9, 9)), CONFOCAL, "um"))
    (tmp_path / "pot.points.csv").write_text("z,y,x\n999,1,1")
    for job, file, options, message in (
        ("roots", scan_file, {}, "pot.mask.tif or pot.scribbles.tif or pot.rsml"),
        ("nuclei", tmp_path / "bare.tif", {}, "no annotations"),
        ("nuclei", scan_file, {}, "lie outside"),
        ("nuclei", stack_file, {"minutes": -1}, "minutes can't be -1"),
    ):
        with pytest.raises(RootsegError, match=message):
            train_model(job, [file], tmp_path / "model", **options)
        assert not (tmp_path / "model").exists()
    with pytest.raises(RootsegError, match="diameter must lie"):
        train_model("nuclei", [stack_file], tmp_path / "model", diameter=0.01)
    assert "diameter must lie" in JobFolder(tmp_path / "model").status().error
