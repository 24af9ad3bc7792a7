"""Whatever a user does, in any order, the dock, the API, the result folder and the tables agree."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from drawn import CONFOCAL, balls, read_rows
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from napari.components import ViewerModel

from napari_rootseg import load_result, open_analysis, run_batch, write_tables
from napari_rootseg.gui.dock import Dock
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.scores import match_points

CENTRES = [(4, 16, 18), (4, 46, 60), (11, 16, 58), (11, 46, 20)]
EMPTY = [(4, 46, 20), (11, 16, 18), (8, 31, 40)]


class Working(RuleBasedStateMachine):
    """`states` holds the nuclei that there should be after each correction that is in force."""

    def __init__(self, finish):
        super().__init__()
        self.finish = finish
        self.home = tempfile.TemporaryDirectory()
        self.folder = Path(self.home.name)
        self.stack = self.folder / "a.tif"
        write_tiff(self.stack, replace(balls(CENTRES), data=np.stack([balls(CENTRES).data] * 2)))
        self.states = [{(t, *centre) for t in (0, 1) for centre in CENTRES}]
        self.open(self.stack)
        self.run_again(8)
        self.program = open_analysis(self.stack)

    def open(self, path):
        self.viewer = ViewerModel()
        self.dock = Dock(self.viewer)
        self.panel = self.dock.pages["Find"].result_panel
        self.dock.workspace.opener.open(path)
        self.finish(self.dock)

    def teardown(self):
        self.close()
        self.home.cleanup()

    def close(self):
        self.dock.close()
        self.dock.deleteLater()

    @property
    def analysis(self):
        return self.dock.workspace.results.analysis

    @rule(t=st.integers(0, 1), centre=st.sampled_from(CENTRES + EMPTY))
    def click(self, t, centre):
        point = (t, *centre)
        (self.analysis.remove_nucleus if point in self.states[-1] else self.analysis.add_nucleus)(point)
        self.states.append(self.states[-1] ^ {point})

    @precondition(lambda self: len(self.states) > 1)
    @rule(redo=st.booleans())
    def undo(self, redo):
        self.panel.undo_button.click()
        if redo:
            self.panel.redo_button.click()
        else:
            self.states.pop()

    @rule(percent=st.sampled_from([40, 50, 60]))
    def move_the_threshold(self, percent):
        self.panel.threshold.slider.setValue(percent)
        assert self.dock.workspace.results.result().threshold == percent / 100

    @rule(diameter=st.sampled_from([7, 9]))
    def run_again(self, diameter):
        self.dock.pages["Find"].diameter_field.setText(str(diameter))
        self.dock.pages["Find"].buttons["nuclei"].click()
        self.finish(self.dock)

    @rule(reopen=st.booleans())
    def save(self, reopen):
        self.panel.save(self.folder / "out")
        self.finish(self.dock)
        self.check_saved(self.folder / "out/a")
        if reopen:
            self.close()
            self.open(self.folder / "out/a")
            del self.states[:-1]

    @rule()
    def run_a_batch(self):
        self.check_saved(run_batch("nuclei", [self.stack], self.folder / "out", diameter=8).results[0].folder)

    def check_saved(self, folder):
        write_tables(folder.parent)
        for table in (folder / "points.csv", folder.parent / "tables/nuclei.csv"):
            self.check([[float(row[axis]) for axis in "tzyx"] for row in read_rows(table)])
        assert [row["nuclei"] for row in read_rows(folder.parent / "summary.csv")] == [str(len(self.states[-1]))]
        self.check(load_result(folder).points)

    def check(self, points):
        found, true = (np.reshape(list(each), (-1, 4)) * (99, *CONFOCAL) for each in (points, self.states[-1]))
        assert match_points(found, true, 1.5).errors == 0

    @invariant()
    def agrees(self):
        result = self.analysis.result
        assert result.uncorrected.counts == [4, 4]
        self.program.adopt(result.uncorrected)
        for points in (result.points, self.viewer.layers["a: centres"].data, self.program.result.points):
            self.check(points)
        labels = np.asarray(self.viewer.layers["a: nuclei"].data)
        assert [len(np.unique(frame)) - 1 for frame in labels] == result.counts
        assert self.dock.status.text().startswith(f"a: {len(self.states[-1])} nucle")


@pytest.mark.usefixtures("qapp")
def test_all_agree_after_every_step(finish):
    run_state_machine_as_test(lambda: Working(finish), settings=settings(max_examples=6, stateful_step_count=14))
