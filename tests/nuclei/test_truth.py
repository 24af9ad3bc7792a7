import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from napari_rootseg.nuclei.detect.candidates import Candidates
from napari_rootseg.nuclei.detect.splitting import part_of
from napari_rootseg.nuclei.scores import match_points
from napari_rootseg.nuclei.targets import CENTRE, OFFSETS, target_maps


def test_simulated_points_are_the_centroids_of_labels_of_the_stated_size(tissue):
    labels = tissue.labels.data[1]
    values, sizes = (part[1:] for part in np.unique(labels, return_counts=True))
    np.testing.assert_allclose(
        tissue.points[tissue.points[:, 0] == 1, 1:], ndimage.center_of_mass(labels, labels, values)
    )
    assert np.cbrt(6 / np.pi * np.median(sizes) * 2 * 0.6 * 0.6) == pytest.approx(tissue.diameter, rel=0.1)


def test_targets_peak_at_the_centre_and_point_to_it():
    labels = np.zeros((6, 12, 12), int)
    labels[1:4, 2:9, 3:8] = 7
    maps = target_maps(labels, labels > 0, np.bincount(labels.ravel()))
    assert np.argwhere(maps[CENTRE] == 1).tolist() == [[2, 5, 5]]
    assert maps[OFFSETS, 1, 8, 3].tolist() == [1 / 4, -3 / 8, 2 / 8]


def test_a_rejected_centre_joins_a_near_nucleus_or_else_vanishes():
    labels = np.array([[[1, 1, 2, 0, 0, 0, 3]]])
    part = part_of(labels, scores := np.array([0.9, 0.3, 0.2]), np.array([1, 1, 0.25]), [])
    candidates = Candidates(labels.shape, scores, part.coords, part.moments, part.slabs)
    assert candidates.labels(0.1)[...].tolist() == labels.tolist()
    assert candidates.labels(0.5)[...].tolist() == [[[1, 1, 1, 0, 0, 0, 0]]]
    assert candidates.voxel_counts(0.5).tolist() == [3]
    assert candidates.centres(0.5).tolist() == [[0, 0, 1]]


def test_matching_prefers_two_pairs_to_the_closest_one():
    matching = match_points(np.array([[1.0], [2.1], [9]]), np.array([[0.0], [1.2], [5]]), tolerance=1)
    assert matching.pairs.tolist() == [[0, 0], [1, 1]]
    assert (matching.false_positives.tolist(), matching.false_negatives.tolist()) == ([2], [2])
    assert matching.f1 == pytest.approx(2 / 3)


@given(seed=st.integers(0, 999), found=st.integers(0, 15), true=st.integers(0, 15))
def test_matching_pairs_as_many_as_a_dense_assignment(seed, found, true):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(0, 4, (found, 3)), rng.integers(0, 4, (true, 3))
    near = cdist(a, b) <= 1.5
    matching = match_points(a, b, 1.5)
    assert len(matching.pairs) == near[linear_sum_assignment(near, maximize=True)].sum()
    assert near[*matching.pairs.T].all()
