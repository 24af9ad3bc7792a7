"""The real dock, and real training processes."""

import numpy as np
import psutil
import pytest
from drawn import balls, click, rod
from qtpy.QtCore import Qt

from napari_rootseg.engine.model import load_model
from napari_rootseg.fine_tuning.settings import JobSettings
from napari_rootseg.gui.dock import Dock
from napari_rootseg.gui.welcome import welcome
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.task import NUCLEI

CENTRES = [(8, y, x) for y in (14, 44) for x in (14, 40, 66)]


@pytest.fixture(autouse=True)
def no_job_is_left_running():
    yield
    for child in psutil.Process().children():
        child.kill()


def wait_for(qtbot, jobs, condition):
    def is_met():
        jobs.refresh()
        return condition()

    qtbot.waitUntil(is_met, timeout=240_000)


def test_from_clicks_to_an_applied_model(make_napari_viewer, qtbot, finish, tmp_path):
    write_tiff(tmp_path / "cells.tif", balls(CENTRES))
    viewer = make_napari_viewer(show=True)
    dock = welcome(viewer, read_stack(tmp_path / "cells.tif"), None)
    dock.workspace.annotator.set_editing(True)
    qtbot.wait(100)
    for centre in CENTRES[:3]:
        click(dock, np.multiply(centre[1:], 0.5))
    panel, jobs = dock.pages["Teach"].fine_tune, dock.pages["Teach"].fine_tune.jobs
    dock.pages["Find"].diameter_field.setText("8")
    dock.show_tab("Teach")
    dock.pages["Teach"].setCurrentWidget(panel)
    panel.options[NUCLEI].steps.value = 12
    qtbot.mouseClick(panel.start_button, Qt.MouseButton.LeftButton)
    finish(dock)
    assert "left" in jobs.status.text()
    wait_for(qtbot, jobs, lambda: not jobs.stop_button.isEnabled())
    assert "the old one's weights" in jobs.status.text(), "it found those nuclei already"
    assert jobs.apply_button.text() == "Use the old"
    assert jobs.show_pictures().close()
    qtbot.mouseClick(jobs.apply_button, Qt.MouseButton.LeftButton)
    finish(dock)
    result = dock.workspace.results.result()
    assert result.run.model_sha256 == load_model("nuclei", jobs.job.path).sha256 == load_model("nuclei").sha256
    assert result.counts == [6], "the nuclei that were not marked are still found"
    assert dock.pages["Find"].models.roots.value is None
    dock.close()


def test_a_job_is_stopped_killed_found_again_and_resumed(viewer, dock, qtbot, finish):
    scan = rod(0, (0, 20, 20))
    viewer.add_image(scan.data, scale=scan.spacing, units="mm", name="no file")
    panel, jobs = dock.pages["Teach"].fine_tune, dock.pages["Teach"].fine_tune.jobs
    panel.kind_box.setCurrentText("Roots: scribbles")
    panel.paint_button.click()
    viewer.layers["scribbles"].data[:, 20, 20], viewer.layers["scribbles"].data[:, 40, :] = 1, 2
    panel.minutes_field.setValue(60)
    panel.start_button.click()
    finish(dock)
    job = jobs.job
    wait_for(qtbot, jobs, lambda: bool(job.status().scores))
    jobs.stop_button.click()
    wait_for(qtbot, jobs, jobs.resume_button.isEnabled)
    assert "Stopped with 59:" in jobs.status.text()
    stopped_at = job.status().seconds

    jobs.resume_button.click()
    wait_for(qtbot, jobs, lambda: job.status().seconds > stopped_at and job.status().state == "running")
    qtbot.addWidget(later_dock := Dock(viewer))
    later = later_dock.pages["Teach"].fine_tune.jobs
    later.refresh()
    assert (later.job, later.stop_button.isEnabled()) == (job, True)
    jobs.processes[job].kill()
    wait_for(qtbot, later, later.resume_button.isEnabled)
    assert "interrupted" in later.status.text()

    settings = job.settings()
    settings.model_copy(update={"options": settings.options | {"steps": 25}}).write(job.path / "job.json")
    later.resume_button.click()
    wait_for(qtbot, later, lambda: not later.stop_button.isEnabled())
    assert later.apply_button.isEnabled(), later.status.text()
    assert load_model("roots", job.path).description.training_settings["steps"] >= 25
    assert not job.checkpoint.exists()


def test_a_failure_shows_its_cause_and_a_job_can_be_saved(viewer, dock, qtbot, finish, tmp_path):
    write_tiff(tmp_path / "cells.tif", balls(CENTRES))
    dock.workspace.opener.open(tmp_path / "cells.tif")
    finish(dock)
    panel = dock.pages["Teach"].fine_tune
    panel.start_button.click()
    finish(dock)
    assert "no annotations" in dock.message.text()
    dock.workspace.annotator.open().mark(np.array([0, *CENTRES[0]]))
    dock.pages["Find"].diameter_field.setText("0.01")
    panel.export(tmp_path / "cluster")
    finish(dock)
    (source,) = JobSettings.read(next(tmp_path.glob("cluster/*/job.json"))).data
    assert (source.image, source.truth.exists(), source.spacing) == (tmp_path / "cells.tif", True, (2, 0.5, 0.5))
    panel.start_button.click()
    finish(dock)
    wait_for(qtbot, panel.jobs, panel.jobs.resume_button.isEnabled)
    assert "It failed" in panel.jobs.status.text()
    assert "the diameter must lie" in panel.jobs.status.text()
