import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from napari_rootseg import simulate_roots
from napari_rootseg.polylines import Root
from napari_rootseg.roots.drawing import draw_roots
from napari_rootseg.roots.scores import tolerant_f1

SPACING = (1.0, 0.25, 0.25)
points = st.tuples(*[st.floats(3, 9)] * 3).map(np.array)


@given(start=points, end=points, radius=st.floats(0.6, 2))
def test_a_drawn_segment_has_the_volume_and_the_centre_of_a_capsule(start, end, radius):
    fraction, *_ = draw_roots([Root(np.array([start, end]), np.full(2, radius), 0)], (13, 50, 50), SPACING)
    capsule = np.pi * radius**2 * (np.linalg.norm(end - start) + 4 / 3 * radius)
    assert fraction.sum() * np.prod(SPACING) == pytest.approx(capsule, rel=0.04)
    np.testing.assert_allclose(np.multiply(ndimage.center_of_mass(fraction), SPACING), (start + end) / 2, atol=0.13)


def test_a_simulated_plant_is_seeded_and_in_one_piece(plant):
    assert ndimage.label(plant.mask.data, np.ones((3, 3, 3)))[1] == 1
    again, other = (simulate_roots(seed, shape=plant.scan.shape, contrast=15, plant="between") for seed in (3, 4))
    np.testing.assert_array_equal(again.scan.data, plant.scan.data)
    assert tolerant_f1(other.mask.data, plant.mask.data) < 0.5


@given(seed=st.integers(0, 99), steps=st.integers(1, 3))
def test_tolerant_f1_agrees_with_dilation(seed, steps):
    found, truth = np.random.default_rng(seed).random((2, 9, 10, 11)) < 0.04
    precision = ndimage.binary_dilation(truth, iterations=steps)[found].mean()
    recall = ndimage.binary_dilation(found, iterations=steps)[truth].mean()
    assert tolerant_f1(found, truth, steps) == pytest.approx(2 * precision * recall / (precision + recall))


def test_tolerant_f1_of_empty_masks():
    empty, full = np.zeros((2, 2, 2), bool), np.ones((2, 2, 2), bool)
    assert [tolerant_f1(empty, empty), tolerant_f1(empty, full), tolerant_f1(full, empty)] == [1, 0, 0]


def test_gaps_between_slices_break_a_root_in_the_scan_but_not_in_the_truth():
    slanting = Root(np.array([[1.0, 3, 0.5], [5, 3, 20]]), np.full(2, 0.15), 0)
    drawing = draw_roots([slanting], (8, 24, 80), SPACING)
    pieces = [
        ndimage.label(each, np.ones((3, 3, 3)))[1]
        for each in (drawing.seen(0) > 0.03, drawing.seen(1) > 0.03, drawing.mask)
    ]
    assert pieces == [1, 5, 1]
