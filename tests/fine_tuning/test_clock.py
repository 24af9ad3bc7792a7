import time

import pytest

from napari_rootseg.fine_tuning.clock import Clock


@pytest.mark.parametrize(("wall", "busy", "counted"), [(3, 1, 3), (500, 490, 500), (3600, 0.5, 0.5)])
def test_a_job_is_not_charged_for_a_sleep(monkeypatch, wall, busy, counted):
    monkeypatch.setattr(time, "time", iter([1000, 1000 + wall]).__next__)
    monkeypatch.setattr(time, "process_time", iter([7, 7 + busy]).__next__)
    seconds = Clock(990).seconds()
    monkeypatch.undo()
    assert seconds == 10 + counted
