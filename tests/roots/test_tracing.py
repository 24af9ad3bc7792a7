from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_rootseg import RootsegError, Volume, read_rsml, root_traits, trace_roots, write_tracing
from napari_rootseg.polylines import Root, evenly_spaced
from napari_rootseg.roots.drawing import draw_roots
from napari_rootseg.roots.tree.scores import centreline_scores, sample_points
from napari_rootseg.roots.tree.tracing import LEFT_OUT, TUBE, Frame

SCAN = Volume(np.zeros((50, 70, 130), np.uint8), (1, 0.3, 0.3), "mm")
TAP = (1.0, (0, 10, 15), (48, 10, 15))


def drawn(*lines):
    """Each line is a radius and its corners, in mm."""
    paths = [(radius, evenly_spaced(np.array(corners, float), 1)) for radius, *corners in lines]
    roots = [Root(points, np.full(len(points), radius)) for radius, points in paths]
    return SCAN.covered_by(draw_roots(roots, SCAN.shape, SCAN.spacing).mask)


def cylinder(radius, length, direction, spacing, shift=0.0):
    """With flat ends, so that its length is beyond doubt."""
    direction = np.array(direction) / np.linalg.norm(direction)
    shape = np.ceil((length * np.abs(direction) + 2 * radius + 3) / spacing).astype(int)
    offsets = (np.indices(shape).T - shape // 2 + shift) * spacing
    along = offsets @ direction
    return Volume(((np.abs(along) < length / 2) & ((offsets**2).sum(-1) - along**2 <= radius**2)).T, spacing, "mm")


def roots_of(tracing):
    """The order and the length of each root, longest first within an order."""
    plant = tracing.attached()
    return sorted(
        zip(plant.orders.tolist(), np.bincount(plant.root_of, plant.lengths).tolist(), strict=True),
        key=lambda root: (root[0], -root[1]),
    )


def assert_roots(tracing, *expected):
    found = roots_of(tracing)
    assert [order for order, _ in found] == [order for order, _ in expected], found
    np.testing.assert_allclose([length for _, length in found], [length for _, length in expected], atol=1.3)


@pytest.mark.parametrize("degrees", [0, 27, 45, 90])
def test_a_straight_root_has_one_length_at_any_angle(degrees):
    direction = np.cos(np.radians(degrees)), 0, np.sin(np.radians(degrees))
    traits = root_traits(trace_roots(cylinder(0.6, 50, direction, (0.5, 0.137, 0.137), 0.3)))
    assert (traits["total_length_mm"], traits["root_count"]) == (pytest.approx(50, rel=0.005), 1)


@settings(max_examples=15)
@given(st.floats(2, 7), st.tuples(st.floats(0.2, 1), st.floats(-1, 1), st.floats(-1, 1)), st.floats(0, 1))
def test_a_cylinder_gives_its_radius(voxels, direction, shift):
    traits = root_traits(trace_roots(cylinder(0.25 * voxels, 14, direction, (0.25,) * 3, shift)))
    assert (traits["mean_diameter_mm"], traits["root_count"]) == (pytest.approx(0.5 * voxels, rel=0.1), 1)


@pytest.mark.parametrize("width", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("axis", [0, 2])
def test_bars_survive(width, axis):
    mask = np.zeros((70, 12, 12), bool)
    mask[5:65, 3 : 3 + width, 3 : 3 + width] = True
    assert_roots(trace_roots(Volume(mask.swapaxes(0, axis), (0.5,) * 3, "mm")), (0, 30))


@pytest.mark.parametrize("down", [1, -1])
def test_orders_and_the_shoot_at_either_end(down):
    lateral, opposite = (0.45, (10, 10, 15), (18, 10, 30)), (0.45, (10, 10, 15), (14, 10, 3))
    mask = drawn(TAP, lateral, opposite, (0.3, (14, 10, 22.5), (17, 18, 22.5)))
    tracing = trace_roots(replace(mask, data=mask.data[::down]))
    assert_roots(tracing, (0, 49), (1, 17), (1, 12.6), (2, 8.5))
    assert tracing.frame == Frame(0 if down > 0 else 49, down)
    assert tracing.depths[tracing.parents < 0] == pytest.approx([0], abs=0.7)


def test_roots_that_cross_or_touch_stay_apart():
    first, second = (0.4, (5, 10, 15), (8, 10, 20), (30, 10, 34)), (0.4, (24, 10, 15), (24, 10.5, 20), (15, 10.5, 36))
    assert_roots(trace_roots(drawn(TAP, first, second)), (0, 49), (1, 31.9), (1, 23.4))
    ends_on_another = (0.4, (22, 10, 15), (22, 10, 28.5))
    assert_roots(trace_roots(drawn(TAP, first, ends_on_another)), (0, 49), (1, 31.9), (1, 13.3))


def test_gaps_are_bridged_up_to_their_limit_and_specks_are_dropped():
    mask = drawn(
        TAP, (0.4, (10, 10, 15), (12, 10, 36)), (0.5, (30, 4, 4), (30, 4, 4.1)), (0.5, (20, 12.5, 15), (20, 12.5, 15.1))
    )
    mask.data[60:66] = mask.data[..., 160:180] = False
    tracing = trace_roots(mask)
    assert_roots(tracing, (0, 49), (1, 21.1))
    assert root_traits(tracing)["bridged_share"] == pytest.approx(6 / 70, abs=0.02)
    unbridged = trace_roots(mask, max_gap=2)
    assert_roots(unbridged, (0, 30), (1, 9))
    assert unbridged.lengths[unbridged.plants == LEFT_OUT].sum() == pytest.approx(16 + 9.3, abs=1.5)


def test_the_probability_map_decides_between_two_ways_on():
    mask = drawn(
        (0.4, (0, 10, 15), (20, 10, 15)), *[(0.4, (24, 10, 15 + side), (44, 10, 15 + 7 * side)) for side in (-1.5, 1.5)]
    )
    for side in (-1.5, 1.5):
        faint = 30 * drawn((0.3, (20, 10, 15), (24, 10, 15 + side))).data.view(np.uint8)
        tracing = trace_roots(mask, percent=faint, shoot="first")
        assert tracing.points[tracing.root_nodes[0][-1], 2] == pytest.approx(15 + 7 * side, abs=1)


def test_the_tube_is_left_out_even_where_a_root_touches_it():
    laterals = [(0.4, (depth, 10, 15), (depth + 3, 10, end)) for depth, end in ((10, 32.5), (20, 4), (30, 24))]
    mask = drawn(TAP, *laterals, tube := (2.0, (-3, 10, 34), (25, 10, 34.6), (53, 10, 34)))
    tracing = trace_roots(mask)
    assert_roots(tracing, (0, 49), (1, 17.5), (1, 11.4), (1, 9.5))
    assert tracing.lengths[tracing.plants == TUBE].sum() == pytest.approx(50, abs=2)
    assert TUBE not in trace_roots(mask, keep_tube=True).plants
    wide = np.pad(drawn(tube).data, ((0, 0), (60, 60), (0, 0)))
    assert root_traits(trace_roots(replace(mask, data=wide)))["root_count"] == 0
    assert_roots(
        trace_roots(drawn(TAP, *laterals), exclude=[((15, 0, 0), (60, 20, 13))], max_gap=0, min_branch=1.5),
        (0, 49),
        (1, 17.9),
        (1, 9.5),
    )


@pytest.mark.parametrize("reach", [20, 30])
def test_two_plants_apart_or_touching(reach):
    mask = drawn(TAP, (0.9, (1, 10, 30), (40, 10, 30)), (0.4, (10, 10, 15), (14, 10, reach)))
    traits = root_traits(trace_roots(mask))
    assert (traits["plant_count"], traits["root_count"]) == (2, 3)


def test_a_simulated_plant_from_its_true_mask(plant):
    assert centreline_scores(trace_roots(plant.mask), plant.tracing)[2] > 0.97


def ring_and_line(ring_at, line_at, has_middle):
    z, y, x = 0.5 * np.mgrid[:124, :34, :84]
    ring = np.hypot(np.hypot(z - 30, x - ring_at) - 10, y - 8) <= 0.8
    line = (np.hypot(y - 8, x - line_at) <= 0.8) & (np.abs(z - 30) <= 28) & (has_middle | (np.abs(z - 30) >= 10))
    return Volume(ring | line, (0.5, 0.5, 0.5), "mm")


def test_both_arms_of_a_loop_are_traced_inside_the_mask():
    mask = ring_and_line(20, 20, has_middle=False)
    tracing = trace_roots(mask)
    assert root_traits(tracing)["total_length_mm"] == pytest.approx(2 * 18 + 2 * np.pi * 10, rel=0.03)
    assert mask.data[*np.rint(sample_points(tracing, 0.2)[0] / 0.5).astype(int).T].mean() > 0.99


def test_a_ring_far_from_the_plant_is_left_out_whole():
    tracing = trace_roots(ring_and_line(27, 3, has_middle=True))
    assert_roots(tracing, (0, 56.5))
    assert tracing.lengths[tracing.plants == LEFT_OUT].sum() == pytest.approx(2 * np.pi * 10, rel=0.05)


def test_a_thick_bare_root_that_leaves_the_crown_is_no_tube():
    crown = (0, 10, 19)
    mask = drawn((1.3, crown, (6, 10, 33), (50, 10, 34)), (1.3, crown, (48, 10, 15)), (0.4, (20, 10, 17), (24, 10, 4)))
    assert root_traits(trace_roots(mask))["total_length_mm"] == pytest.approx(59.2 + 48.2 + 13.6, abs=4)


@pytest.mark.parametrize("order", [(1, 0, 2), (2, 1, 0)])
def test_a_pot_that_lies_along_another_axis_keeps_its_traits_also_through_rsml(order, tmp_path):
    mask = drawn(TAP, (0.45, (10, 10, 15), (18, 10, 30)))
    lying = trace_roots(Volume(mask.data.transpose(order), tuple(np.take(mask.spacing, order)), "mm"))
    assert lying.frame.axis == order[0]
    write_tracing(tmp_path / "a.rsml", lying)
    again = read_rsml(tmp_path / "a.rsml")
    np.testing.assert_allclose(np.sort(again.points, 0), np.sort(lying.points, 0), atol=1e-4)
    assert root_traits(again) == pytest.approx(root_traits(trace_roots(mask)), rel=0.03)


def test_nothing_and_too_much():
    assert root_traits(trace_roots(SCAN))["total_length_mm"] == 0
    with pytest.raises(RootsegError, match="not a scan"):
        trace_roots(replace(SCAN, data=SCAN.data + 1))


@given(st.integers(0, 999), st.floats(0.02, 0.6))
def test_any_mask_gives_a_forest(seed, fraction):
    tracing = trace_roots(Volume(np.random.default_rng(seed).random((9, 14, 11)) < fraction, (1, 0.5, 0.7), "mm"))
    assert (tracing.parents < np.arange(len(tracing.parents))).all()
    assert np.isfinite(np.c_[tracing.points, tracing.radii]).all()
    assert np.bincount(tracing.parents[tracing.continues]).max(initial=0) <= 1


def test_a_speck_beside_a_tip_does_not_hide_the_root():
    mask = np.zeros((60, 60, 120), bool)
    mask[:, 28:33, 8:13] = mask[30, 30, 10:100] = mask[30, 30, 102] = True
    assert root_traits(trace_roots(Volume(mask, (0.5, 0.135, 0.135), "mm")))["root_count"] == 2
