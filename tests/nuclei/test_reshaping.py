"""Adding, splitting and merging nuclei, on labels that are drawn and not found."""

import numpy as np
import pytest
from drawn import labelled
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_rootseg import RootsegError
from napari_rootseg.nuclei import correcting

SPACING = (1, 0.5, 0.5)
LEFT, RIGHT, FAR = (0, 10, 20, 20), (0, 10, 20, 35), (0, 10, 50, 60)


def ellipsoid(centre, semi_axes=(4, 4, 4)):
    offsets = (np.moveaxis(np.indices((20, 70, 80)), 0, -1) - centre[1:]) * SPACING / semi_axes
    return (offsets**2).sum(-1) <= 1


def found_with(labels):
    """The image has two nuclei that touch, and a long one."""
    bodies = ellipsoid(LEFT) | ellipsoid(RIGHT) | ellipsoid(FAR, (3, 3, 6))
    image = 100 + 900 * bodies + np.random.default_rng(0).normal(0, 30, bodies.shape)
    return labelled(labels.astype(int), [image], SPACING, 8)


def after(result, make, points):
    return result.with_corrections(tuple(make(result, points)))


def test_a_click_on_the_rim_of_a_missed_nucleus_gives_its_outline():
    result = after(found_with(ellipsoid(LEFT)), correcting.adding, (0, 10, 51, 65))
    true = ellipsoid(FAR, (3, 3, 6))
    assert ((result.labels == 2) != true).sum() < 0.12 * true.sum()
    assert result.points[1] == pytest.approx(FAR, abs=0.5)
    assert result.marks["detected"].tolist() == [True, False]


def test_an_added_nucleus_takes_nothing_of_the_one_that_it_touches():
    result = after(found_with(ellipsoid(LEFT)), correcting.adding, RIGHT)
    np.testing.assert_array_equal(result.labels == 1, ellipsoid(LEFT))
    assert result.volumes[1] == pytest.approx(4 / 3 * np.pi * 4**3, rel=0.12)


def test_two_that_were_found_as_one_are_split_and_merged_again():
    merged = found_with(ellipsoid(LEFT) | ellipsoid(RIGHT))
    split = after(merged, correcting.splitting, [LEFT])
    np.testing.assert_allclose(sorted(split.points.tolist(), key=lambda point: point[3]), [LEFT, RIGHT], atol=0.3)
    assert split.volumes.sum() == merged.volumes.sum()
    np.testing.assert_array_equal(after(split, correcting.merging, [LEFT, RIGHT]).labels, merged.labels)
    assert after(split, correcting.removing, [LEFT]).points[0] == pytest.approx(RIGHT, abs=0.3)


def test_a_split_or_a_merge_that_another_model_does_not_need_does_nothing():
    one = found_with(ellipsoid(LEFT) | ellipsoid(RIGHT))
    two = found_with(np.maximum(ellipsoid(LEFT), 2 * ellipsoid(RIGHT)))
    assert two.with_corrections(tuple(correcting.splitting(one, [LEFT]))).counts == [2]
    assert one.with_corrections(tuple(correcting.merging(two, [LEFT, RIGHT]))).counts == [1]
    with pytest.raises(RootsegError, match="two or more"):
        correcting.merging(one, [LEFT, RIGHT])


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["add", "remove", "split", "merge"]), st.integers(0, 99)), max_size=8))
def test_any_edits_change_the_count_by_one_and_repeat_from_their_list(edits):
    first = np.maximum(ellipsoid(LEFT), 2 * ellipsoid(RIGHT))
    result = found_with(first)
    for kind, number in edits:
        (count,), points = result.counts, np.roll(result.points, number, axis=0)
        if kind == "add" and result.row_at(point := (0, 10, 50, 8 + 16 * (number % 5)), 4.1) is None:
            result, count = after(result, correcting.adding, point), count + 1
        elif kind == "remove" and count:
            result, count = after(result, correcting.removing, points[:1]), count - 1
        elif kind == "merge" and count > 1:
            result, count = after(result, correcting.merging, points[:2]), count - 1
        elif kind == "split" and count:
            result, count = after(result, correcting.splitting, points[:1]), count + 1
        assert result.counts == [count]
    np.testing.assert_allclose(result.volumes, np.bincount(result.labels.ravel())[1:] * np.prod(SPACING))
    np.testing.assert_array_equal(found_with(first).with_corrections(result.corrections).labels, result.labels)
