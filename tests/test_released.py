"""What earlier releases stored. The files in `released` were written by those, and must never be changed."""

import shutil
import time
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from napari_rootseg import (
    Scheme,
    detect_nuclei,
    find_events,
    load_result,
    open_analysis,
    read_rsml,
    read_volume,
    root_traits,
    save_result,
    segment_roots,
    train_model,
)
from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.engine.building import new_network
from napari_rootseg.engine.model import load_model
from napari_rootseg.fine_tuning.api import run_to_end
from napari_rootseg.fine_tuning.folder import JobFolder, Status
from napari_rootseg.io.reading import read_stack
from napari_rootseg.nuclei.events.edits import EventEdits
from napari_rootseg.progress import silent

VERSION_1 = Path(__file__).parent / "released" / "version_1"
ROD_MM, ROD_MM3 = 20, np.pi * 20


def test_a_root_model_without_axes_still_finds_and_traces_roots():
    result = segment_roots(read_volume(VERSION_1 / "rod.tif"), model=VERSION_1 / "root_model").traced()
    assert result.volumes_mm3 == [pytest.approx(ROD_MM3, rel=0.2)]
    assert root_traits(result.tracing)["total_length_mm"] == pytest.approx(ROD_MM, abs=1)


def test_a_tracing_has_the_traits_that_it_was_saved_with():
    traits = root_traits(read_rsml(VERSION_1 / "rod" / "roots.rsml"))
    assert (traits["total_length_mm"], traits["depth_mm"]) == pytest.approx((19.9608, 19.9598), abs=1e-3)
    assert traits["confidence"] is None


def test_a_root_result_opens_whole_and_can_be_saved_and_traced_again(tmp_path):
    result = load_result(VERSION_1 / "rod")
    again = load_result(save_result(result, tmp_path))
    for each in (result, again):
        assert each.volumes_mm3 == [pytest.approx(65.364, abs=0.01)]
        assert root_traits(each.tracing)["total_length_mm"] == pytest.approx(19.9608, abs=1e-3)
    assert root_traits(result.traced().tracing)["total_length_mm"] == pytest.approx(ROD_MM, abs=1)


def test_a_nuclei_model_with_one_input_gives_the_result_that_it_gave_then():
    stored = load_result(VERSION_1 / "cells")
    again = detect_nuclei(read_volume(VERSION_1 / "cells.tif"), model=VERSION_1 / "nuclei_model")
    assert (stored.counts, stored.diameter, stored.flags) == ([8], 7.17, ())
    assert (again.counts, again.diameter) == ([8], 7.17)
    np.testing.assert_allclose(again.points, stored.points, atol=0.05)
    np.testing.assert_allclose(again.volumes, stored.volumes, rtol=0.01)


@pytest.fixture
def clicked(tmp_path):
    shutil.copy(VERSION_1 / "cells" / "points.csv", tmp_path / "cells.points.csv")
    return Path(shutil.copy(VERSION_1 / "cells.tif", tmp_path))


def test_a_nuclei_model_with_one_input_is_fine_tuned_as_it_is(clicked, tmp_path):
    train_model("nuclei", [clicked], tmp_path / "model", model=VERSION_1 / "nuclei_model", steps=2)
    assert detect_nuclei(read_volume(clicked), model=tmp_path / "model").counts == [8]


@pytest.fixture
def annotated(tmp_path):
    shutil.copy(VERSION_1 / "rod" / "mask.tif", tmp_path / "rod.mask.tif")
    return Path(shutil.copy(VERSION_1 / "rod.tif", tmp_path))


def test_a_root_model_without_axes_is_fine_tuned_as_it_is(annotated, tmp_path):
    outcome = train_model("roots", [annotated], tmp_path / "model", model=VERSION_1 / "root_model", steps=2)
    assert outcome.after > 0.9
    assert load_model("roots", tmp_path / "model").description.network.line_channels == 0


@pytest.mark.parametrize(
    ("task", "data", "earlier", "options"),
    [
        ("roots", "annotated", Architecture(1, 2), {}),
        ("roots", "annotated", Architecture(1, 2, 2), {"depth": True}),
        ("nuclei", "clicked", Architecture(6), {}),
        ("nuclei", "clicked", Architecture(7, 1, 2, widths=(8, 16, 24), decoder_depths=(2, 1)), {}),
    ],
)
def test_a_stopped_job_of_an_earlier_bundled_network_goes_on_with_that(task, data, earlier, options, tmp_path, request):
    train_model(task, [request.getfixturevalue(data)], tmp_path / "job", steps=1, **options)
    job = JobFolder(tmp_path / "job")
    state = new_network(earlier, 1).weights() | {name: np.array(0) for name in ("step_count", "seconds", "done")}
    safetensors.numpy.save_file(state, job.checkpoint)
    job.write_status(Status(state="stopped"))
    run_to_end(job, time.time(), silent)
    model = load_model(task, job.path)
    assert model.description.network == earlier
    np.testing.assert_allclose(model.weights["head.weight"], state["head.weight"], atol=0.01)


def test_corrections_of_version_1_reach_the_result(tmp_path):
    shutil.copytree(VERSION_1.with_name("corrections_1"), tmp_path, dirs_exist_ok=True)
    cells, rod = (open_analysis(shutil.copy(VERSION_1 / name, tmp_path)) for name in ("cells.tif", "rod.tif"))
    assert cells.run("nuclei", model=VERSION_1 / "nuclei_model").counts == [8 - 2 + 1]
    assert root_traits(rod.run("roots").tracing)["root_count"] == 2


def test_event_edits_of_version_1_give_their_axis():
    edits = EventEdits.load(read_stack(VERSION_1 / "cells.tif"))
    timeline = find_events([(0, 4, 10, 30)], stack := read_volume(VERSION_1 / "cells.tif"), 7, edits=edits)
    assert timeline.distances[0] == pytest.approx((20 * stack.spacing[2], 0), abs=1e-6)


def test_classes_of_version_1_keep_their_gates_and_zones():
    scheme = Scheme.read(VERSION_1.with_name("corrections_1") / "experiment.classes.json")
    assert scheme.classes["EdU+"][0].passes({"signal_1": np.array([299, 301])}).tolist() == [False, True]
    assert (scheme.zones, scheme.signals[1].bleed) == ({"meristem": 0, "elongation": 250}, 0.1)


def test_a_reviewed_model_in_one_file_gives_the_scores_that_it_gave_then():
    result = detect_nuclei(
        read_volume(VERSION_1 / "cells.tif"), model=VERSION_1.with_name("models_3") / "cells.rootseg"
    )
    assert result.candidates[0].scores[:4] == pytest.approx([0.823, 0.806, 0.802, 0.623], abs=0.01)
