"""The tracer's model, on evidence that is written down point by point."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_rootseg import Volume
from napari_rootseg.io.sparse import SparseMap
from napari_rootseg.polylines import evenly_spaced, unit
from napari_rootseg.roots.pot import Pot
from napari_rootseg.roots.tracer.evidence import Evidence, Field
from napari_rootseg.roots.tracer.options import TraceOptions
from napari_rootseg.roots.tracer.shaping import at_threshold
from napari_rootseg.roots.tracer.tracer import trace_evidence
from napari_rootseg.roots.tree.tracing import LEFT_OUT

SCAN = Volume(np.zeros((80, 240, 240), bool), (1, 0.25, 0.25), "mm")
SOIL = Field(SparseMap.joined((2, 2, 2), []), np.full(256, -2.5), np.zeros(3), np.eye(3))
TAP = ((0, 30, 10), (70, 30, 10), 3, 0.6)


def traced(*lines, **options):
    """Each line is its two ends, its log-odds and its radius."""
    rows = []
    for start, end, log_odds, radius in lines:
        direction = unit(np.subtract(end, start))
        rows += [(*point, *direction, radius, log_odds) for point in evenly_spaced(np.array([start, end], float), 0.6)]
    table = np.array(rows)
    evidence = Evidence(table[:, :3], table[:, 3:6], table[:, 6], table[:, 7], np.array([1, 0.5, 0.5]), SOIL)
    return trace_evidence(evidence, SCAN, Pot.everything(SCAN), TraceOptions(**options))


def length(candidates, threshold=0.5):
    return at_threshold(candidates, threshold).attached().lengths.sum()


def lateral(start, end, log_odds):
    return (20, 30, 10 + start), (20, 30, 10 + end), log_odds, 0.2


@pytest.mark.parametrize(("reach", "stays"), [(4, False), (30, True)])
def test_a_faint_lateral_stays_only_if_it_is_long_enough_to_pay(reach, stays):
    assert length(traced(TAP, lateral(1, reach, 0.5))) == pytest.approx(70 + reach * stays, abs=0.5)


@pytest.mark.parametrize(("end", "total"), [(40, 40), (17.5, 10)])
def test_a_faint_stretch_is_crossed_for_the_sake_of_what_lies_beyond(end, total):
    tracing = at_threshold(traced(TAP, lateral(1, 10, 3), lateral(10.6, 16, -1.5), lateral(16.6, end, 3)), 0.5)
    assert tracing.lengths.sum() == pytest.approx(70 + total, abs=0.5)
    assert tracing.lengths @ tracing.is_doubtful == pytest.approx(6 * (total == 40), abs=0.7)


def test_a_limit_on_gaps_holds_for_a_run_of_faint_points_too():
    tracing = at_threshold(
        traced(TAP, lateral(1, 10, 3), lateral(10.6, 16, -1.5), lateral(16.6, 40, 3), max_gap=3), 0.5
    )
    assert tracing.attached().lengths.sum() == pytest.approx(80, abs=0.5)
    assert tracing.lengths[tracing.plants == LEFT_OUT].sum() == pytest.approx(23.4, abs=0.7)


def test_a_path_coasts_over_a_dark_seam_and_does_not_turn_into_a_speck():
    upper, lower, speck = (
        ((0, 30, 10), (35, 30, 10), 3, 0.3),
        ((41, 30, 10), (70, 30, 10), 3, 0.3),
        ((37, 32, 12), (37, 32, 14), 3, 0.3),
    )
    tracing = at_threshold(traced(upper, lower, speck), 0.5)
    assert np.abs(tracing.points[:, 1:] - (30, 10)).max() < 0.01
    assert (tracing.lengths.sum(), tracing.lengths @ tracing.bridged) == pytest.approx((70, 6), abs=0.1)


def test_confidence_follows_the_evidence_and_is_where_a_root_goes():
    candidates = traced(TAP, lateral(1, 40, 0.6), ((40, 30, 11), (40, 30, 50), -0.6, 0.2))
    sure, faint, fainter = (
        candidates.confidence[np.abs(candidates.points - at).sum(1).argmin()]
        for at in ((60, 30, 10), (20, 30, 50), (40, 30, 50))
    )
    assert fainter < 0.5 < faint < sure == 0.95
    thresholds = (fainter, fainter + 0.01, faint, faint + 0.01)
    assert [length(candidates, each) for each in thresholds] == pytest.approx([150, 110, 110, 70], abs=1.3)


def test_a_gap_is_bridged_where_a_lateral_leaves_at_each_of_its_sides():
    upper, lower = ((0, 30, 10), (40, 30, 10), 3, 0.6), ((44, 30, 10), (70, 30, 10), 3, 0.6)
    laterals = [((z, 30, 10.5), (z + way * 0.5, 30, 20), 3, 0.5) for z, way in ((40.3, 1), (43.7, -1))]
    assert length(traced(upper, lower, *laterals)) == pytest.approx(90, abs=4)


def test_a_streak_is_no_plant():
    assert length(traced(((20, 30, 10), (32, 30, 10), 3, 0.2))) == 0


@given(st.integers(0, 999))
def test_a_higher_threshold_only_takes_away(seed):
    rng = np.random.default_rng(seed)
    starts = rng.uniform((5, 25, 5), (40, 35, 15), (8, 3))
    lines = [(start, start + rng.normal(0, 8, 3), rng.uniform(-2, 3), rng.uniform(0.1, 0.5)) for start in starts]
    candidates = traced(TAP, *lines)
    has_parent = candidates.parents >= 0
    assert (candidates.confidence <= candidates.confidence[candidates.parents])[has_parent].all()
    for threshold in (0.05, 0.5, 0.95):
        tracing = at_threshold(candidates, threshold)
        assert (tracing.parents < np.arange(len(tracing.parents))).all()
        assert (
            np.bincount(tracing.parents[tracing.continues], minlength=len(tracing.parents))
            == (tracing.child_counts > 0)
        ).all()
