"""A third task, which no other file knows of, runs through the command, a batch and the dock."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from drawn import CONFOCAL, read_rows
from napari.components import ViewerModel
from typer.testing import CliRunner

from napari_rootseg import RootsegError, Volume, load_result, run_batch
from napari_rootseg.cli import make_app
from napari_rootseg.engine.result import Result, Run
from napari_rootseg.gui.dock import Dock
from napari_rootseg.io.files import rows_csv
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.options import CheckedOptions, option
from napari_rootseg.reporting.report import Report, text_writer
from napari_rootseg.task import Prepared, Task
from napari_rootseg.tasks import TASKS


class GlowSettings(CheckedOptions, frozen=True):
    level: float = option(5, "Level", "What is brighter glows.", ge=0)


@dataclass(frozen=True, eq=False)
class Glow(Result):
    task = "glow"

    volume_um3: float


class GlowTask(Task[GlowSettings]):
    name = "glow"
    description = "Measure the volume that glows."
    unit = "um"
    settings = GlowSettings
    tables = {"glows.csv": "glow.csv"}  # noqa: RUF012

    def prepare(self, stack, volume, settings, others):
        glowing = np.count_nonzero(volume.data > settings.level) * float(np.prod(volume.spacing))
        return Prepared(lambda *_: Glow(volume, Run("none", "", "cpu", None, 0), settings.level, glowing))

    def report(self, result, suffix):
        figures = {"volume_um3": result.volume_um3}
        return Report(self.name, "It glows.", figures, {}, {"glow.csv": text_writer(lambda: rows_csv([figures]))})

    def load(self, folder, record, volume):
        return Glow(volume, record.run, record.settings["threshold"], record.figures["volume_um3"])


@pytest.fixture
def ramps(tmp_path, monkeypatch):
    """Each of the values 0 to 9 fills 20 µm³ in a, and 30 µm³ in b."""
    monkeypatch.setitem(TASKS, "glow", GlowTask())
    for name, depth in (("a", 4), ("b", 6)):
        data = np.broadcast_to(np.arange(10, dtype=np.uint8), (depth, 10, 10))
        write_tiff(tmp_path / "in" / f"{name}.tif", Volume(data, CONFOCAL, "um"))
    return tmp_path / "in"


def test_it_has_a_command_with_its_own_flags(ramps, tmp_path):
    line = ["glow", str(ramps / "a.tif"), "-o", str(tmp_path / "out"), "--json", "--level"]
    (result,) = json.loads(CliRunner().invoke(make_app(), [*line, "7"]).stdout)["results"]
    assert result["volume_um3"] == load_result(result["folder"]).volume_um3 == 40
    assert CliRunner().invoke(make_app(), [*line, "-1"]).exit_code == 2


def test_its_batches_have_tables_and_run_again_only_for_new_settings(ramps, tmp_path):
    def run(**settings):
        done = run_batch("glow", [ramps], tmp_path / "out", **settings).results
        volumes = [float(row["volume_um3"]) for row in read_rows(tmp_path / "out/tables/glows.csv")]
        return volumes, [each.is_new for each in done]

    assert run() == ([80, 120], [True, True])
    assert run() == ([80, 120], [False, False])
    assert run(level=8) == ([20, 30], [True, True])


def test_the_dock_has_a_button_for_it_and_shows_and_saves_its_result(ramps, tmp_path, qtbot):
    dock = Dock(ViewerModel())
    qtbot.addWidget(dock)
    find = dock.pages["Find"]
    for step in (
        lambda: dock.workspace.opener.open(ramps / "a.tif"),
        find.buttons["glow"].click,
        lambda: find.result_panel.save(tmp_path / "out"),
    ):
        step()
        qtbot.waitUntil(lambda: not dock.workspace.work.worker.is_busy)
    assert dock.status.text() == "a: It glows."
    assert load_result(tmp_path / "out/a").volume_um3 == 80


def test_an_unknown_task_or_setting_is_named(ramps, tmp_path):
    with pytest.raises(RootsegError, match="no task 'leaves'"):
        run_batch("leaves", [ramps], tmp_path)
    with pytest.raises(RootsegError, match="levle"):
        run_batch("glow", [ramps], tmp_path, levle=3)
