from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from napari_rootseg import Volume, find_events
from napari_rootseg.nuclei.corrections.kinds import LINK, UNLINK, correction_at
from napari_rootseg.nuclei.events.edits import EventEdits
from napari_rootseg.nuclei.lineages.lineage import Lineage
from napari_rootseg.nuclei.lineages.tracking import track
from napari_rootseg.nuclei.lineages.trackmate import trackmate_xml
from napari_rootseg.nuclei.simulation.stained_root import stained_root

# A mother divides along x, and one daughter along y. Another nucleus moves 1 µm a step, and is missed once.
POINTS = np.array(
    [
        *[(0, 30, 30), (1, 30, 30), (2, 30, 26), (2, 30, 34), (3, 30, 26), (3, 30, 34)],
        *[(4, 30, 26), (4, 26, 34), (4, 34, 34), (0, 10, 60), (1, 10, 61), (3, 10, 63), (4, 10, 64)],
    ]
)
PARENTS = [-1, 0, 1, 1, 2, 3, 4, 5, 5, -1, 9, 10, 11]


@pytest.fixture(scope="module")
def timeline():
    stack = Volume(np.zeros((5, 10, 60, 80), np.uint8), (1, 1, 1), "um", interval=15, time_stamps=(0, 10, 20, 30, 60))
    edits = EventEdits().with_axis([(0, 5, 30, 0), (0, 5, 30, 70)])
    return find_events(np.insert(POINTS, 1, 5, axis=1), stack, 7, edits=edits, drift=False)


def test_a_drawn_family_has_its_cycle_its_angles_and_its_velocity(timeline):
    assert track(timeline).tolist() == PARENTS
    lineage = Lineage.of(timeline, np.array(PARENTS), ())
    rows = lineage.track_rows()
    assert [(row["mother"], row["cycle_min"], row["division_angle_deg"]) for row in rows[:4]] == [
        (None, None, 0),
        (None, None, None),
        (1, None, None),
        (1, 40, 90),
    ]
    assert rows[1]["velocity_um_per_min"] == pytest.approx(4 / 60, rel=1e-4)
    followed_minutes = 20 + 2 * 40 + 60
    assert lineage.figures_of(np.arange(13))["divisions_per_nucleus_hour"] == pytest.approx(2 / followed_minutes * 60)


def test_links_are_corrected_by_their_places(timeline):
    def correction(kind, *rows):
        return correction_at(kind, timeline.points[list(rows)] + (0, 0, 1, 0), 0, timeline.stack)

    lineage = Lineage.of(timeline, np.array(PARENTS), [correction(UNLINK, 8), correction(LINK, 4, 7)])
    assert lineage.parents[6:9].tolist() == [4, 4, -1]
    third = Lineage.of(timeline, np.array(PARENTS), [correction(LINK, 5, 6)])
    assert third.child_counts.max() == 2


def test_trackmate_gets_every_spot_and_link_and_a_name_as_text(timeline):
    text = trackmate_xml(Lineage.of(timeline, np.array(PARENTS), ()), np.full(13, 3.0), {'<"G1">': np.arange(13) < 2})
    model = ElementTree.fromstring(text).find("Model")
    edges = {int(edge.get("SPOT_TARGET_ID")): int(edge.get("SPOT_SOURCE_ID")) for edge in model.iter("Edge")}
    assert [edges.get(row, -1) for row in range(13)] == PARENTS
    last = list(model.iter("Spot"))[-1]
    assert [float(last.get(name)) for name in ("POSITION_X", "POSITION_T", "FRAME")] == [64, 60, 4]
    assert '<"G1">' in [feature.get("name") for feature in model.iter("Feature")]


def test_a_growing_root_is_tracked():
    truth = stained_root(5, 80, frames=8, dividing=0.04, spacing=(3, 1.5, 1.5))
    parents = track(find_events(truth.points, replace(truth.stack, other_channels={}), 7))
    assert (parents == truth.parents).mean() > 0.98
    ours, true = (set(np.flatnonzero(np.bincount(each + 1)[1:] > 1)) for each in (parents, truth.parents))
    assert 2 * len(ours & true) / (len(ours) + len(true)) > 0.9


def test_a_tip_that_is_seen_a_voxel_off_once_gives_no_velocity():
    _, y, x = np.indices((10, 60, 150))
    outlines = [np.hypot(y - 30, np.minimum(x - end, 0)) < 15 for end in (28, 25, 25, 25, 25)]
    stack = Volume(np.zeros((5, 10, 60, 150), np.uint8), (1, 1, 1), "um")
    timeline = find_events([(t, 5, 30, 80) for t in range(5)], stack, 7, outlines=outlines)
    assert np.ptp(timeline.distances[:, 0]) < 0.5
