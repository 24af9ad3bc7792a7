import numpy as np
import pytest
from drawn import balls
from hypothesis import given
from hypothesis import strategies as st

from napari_rootseg import RootsegError, Volume, detect_nuclei, find_events, simulate_nuclei
from napari_rootseg.nuclei.events.axis import NO_ROOT, NO_TIP, find_axis
from napari_rootseg.nuclei.events.edits import EventEdits

BLANK = Volume(np.broadcast_to(np.uint8(0), (6, 8, 60, 60)), (2, 1, 1), "um", interval=10)


def test_a_marker_that_shines_for_three_frames_is_one_event():
    first, bridged = [(t, 3, 10, 10) for t in (0, 1, 2)], [(t, 4, 40, 30) for t in (2, 4)]
    timeline = find_events([*bridged, (5, 3, 10, 50), *first], BLANK, 6)
    names = ("start_t", "end_t", "missed_frames", "start_min", "duration_min", "cut_at_start", "cut_at_end", "z_um")
    assert [[row[name] for name in names] for row in timeline.event_rows()] == [
        [0, 2, 0, 0, 30, True, False, 6],
        [2, 4, 1, 20, 30, False, False, 8],
        [5, 5, 0, 50, 10, False, True, 6],
    ]
    assert [(row["count"], row["new_events"]) for row in timeline.time_rows()] == [
        (1, None),
        (1, 0),
        (2, 1),
        (0, 0),
        (1, 0),
        (1, 1),
    ]
    assert timeline.events_per_hour == pytest.approx(2 / (50 / 60))
    assert timeline.why_no_axis == NO_ROOT


@given(seed=st.integers(0, 999))
def test_drift_far_beyond_the_longest_step_is_followed(seed):
    rng = np.random.default_rng(seed)
    cells = rng.permutation(np.argwhere(np.ones((1, 4, 4))))[:9] * 9.0 + rng.uniform(0, 3, (9, 3))
    drift = rng.uniform(0, [3, 25, 25], (6, 3))
    points = np.vstack([np.insert(cells + shift, 0, t, axis=1) for t, shift in enumerate(drift)])
    timeline = find_events(points, BLANK, 6)
    assert timeline.events.tolist() == list(range(1, 10)) * 6
    np.testing.assert_allclose(timeline.drift, (drift - drift[0]) * BLANK.spacing, atol=1e-6)


def test_two_lone_markers_are_not_taken_for_a_drift():
    stack = Volume(np.stack([balls([(8, 15, 15)]).data, balls([(8, 45, 60)]).data]), (2, 0.5, 0.5), "um")
    assert find_events([(0, 8, 15, 15), (1, 8, 45, 60)], stack, 8).events.tolist() == [1, 2]


def test_one_marker_follows_the_drift_that_the_walls_show():
    walls = simulate_nuclei(2, sample="walls", frames=1).stack
    stack = Volume(np.stack([walls.data, np.roll(walls.data, (14, -20), (1, 2))]), walls.spacing, "um")
    assert find_events([(0, 9, 50, 100), (1, 9, 64, 80)], stack, 7).events.tolist() == [1, 1]


def test_joins_and_splits_hold_after_the_points_have_changed():
    points = [(0, 3, 10, 10), (1, 3, 10, 10), (2, 3, 10, 10), (4, 3, 40, 40), (5, 3, 40, 40)]
    edited = find_events(points, BLANK, 6).split(1, 2).joined(2, 3)
    assert edited.events.tolist() == [1, 1, 2, 2, 2]
    again = find_events(np.add([(0, 6, 50, 5), *points], [0, 0, 1, 0]), BLANK, 6, edits=edited.edits)
    assert again.events.tolist() == [1, 2, 2, 3, 3, 3]
    with pytest.raises(RootsegError, match="share a time point"):
        again.joined(1, 2)
    with pytest.raises(RootsegError, match="only after its first"):
        again.split(3, 2)


def test_a_clicked_axis_gives_distances_in_real_units():
    timeline = find_events([(0, 4, 13, 50)], BLANK, 6, edits=EventEdits().with_axis([(0, 2, 10, 20), (0, 2, 10, 30)]))
    np.testing.assert_allclose(timeline.distances, [[30, 5]])


@pytest.mark.parametrize("turns", range(4))
def test_distances_follow_a_root_that_bends_through_a_right_angle(turns):
    z, y, x = np.indices((24, 120, 120)) + 0.5
    along, out = 80 * np.arctan2(y, x), np.hypot(np.hypot(y, x) - 80, z - 12)
    from_tip = 110 - along
    tissue = np.hypot(out, np.maximum(18 - from_tip, 0) / 1.8) < 10
    tissue, from_tip, out = (np.rot90(each, turns, (1, 2)) for each in (tissue, from_tip, out))
    chosen = tuple(np.argwhere(tissue & (from_tip > 20))[::97].T)
    found = find_axis(tissue, np.ones(3), 3).distances(np.transpose(chosen) + 0.5)
    np.testing.assert_allclose(found[:, 0], from_tip[chosen], rtol=0.05)
    np.testing.assert_allclose(found[:, 1], out[chosen], atol=1)


def test_a_ball_is_no_root_and_a_band_has_no_tip():
    z, y, x = np.indices((10, 60, 90))
    assert find_axis(np.hypot(y - 30, x - 45) < 22, np.ones(3), 3) == NO_ROOT
    assert find_axis(np.abs(y - 30 + 0 * z) < 10, np.ones(3), 3) == NO_TIP


def test_from_a_simulated_time_lapse_to_events_and_distances():
    truth = simulate_nuclei(4, sample="markers", shape=(20, 120, 260), frames=4, drift=0.8)
    timeline = detect_nuclei(truth.stack, diameter=7).timeline
    assert len(timeline.spans) == pytest.approx(len(set(truth.identities)), abs=2)
    own = find_events(truth.points, truth.stack, 7)
    assert len(set(zip(own.events, truth.identities, strict=True))) == len(own.spans) == len(set(truth.identities))
    for each in (timeline, own):
        found = [
            each.axes[int(t)].distances(np.array([point]) * truth.stack.spacing)[0, 0] for t, *point in truth.points
        ]
        assert np.abs(found - truth.tip_distances).mean() < 0.05 * truth.tip_distances.mean()


def test_a_root_whose_flank_touches_the_border_still_has_an_axis():
    _, y, x = np.indices((10, 60, 150))
    middle = 10 + (x - 70) ** 2 / 300
    axis = find_axis(np.hypot(y - middle, np.minimum(x - 25, 0)) < 12, np.ones(3), 3)
    np.testing.assert_allclose(axis.points[0, 1:], (middle[0, 0, 13] + 0.5, 13.5), atol=3)
    assert axis.points[-1, 2] > 145
