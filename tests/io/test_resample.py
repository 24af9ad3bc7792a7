import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

from napari_rootseg.engine.interpolate import interpolate_at
from napari_rootseg.io.lazy import LazyArray, rearranged
from napari_rootseg.io.resample import convert_points, resample, resampled
from napari_rootseg.io.sparse import SparseMap

shapes = st.tuples(*[st.integers(12, 40)] * 3)


@given(source=shapes, target=shapes, axis=st.integers(0, 2))
def test_images_and_points_move_alike(source, target, axis):
    coordinate = np.indices(source, np.float32)[axis]
    middle = np.array(target) // 2
    expected = convert_points(middle[None].astype(float), target, source)[0, axis]
    assert abs(resample(coordinate, target)[*middle] - expected) < 0.1


def test_shrinking_averages_away_noise():
    noise = np.random.default_rng(0).standard_normal((40, 40, 40), np.float32)
    assert resample(noise, (10, 10, 10)).std() < 1 / 8


@given(source=shapes, target=shapes, box=st.tuples(*[st.slices(12)] * 3))
def test_any_part_is_that_of_torchs_whole(source, target, box):
    image = np.random.default_rng(0).random(source, np.float32)

    def planes(values, size):
        return torch.nn.functional.interpolate(values[:, None], size, mode="bilinear", antialias=True)[:, 0]

    flat = planes(torch.from_numpy(image), target[1:]).reshape(1, source[0], -1)
    expected = planes(flat, (target[0], flat.shape[2])).reshape(target).numpy()
    np.testing.assert_allclose(resampled(image, target)[box], expected[box], atol=1e-5)


@given(index=basic_indices((4, 5, 6), allow_newaxis=False), order=st.permutations([0, 2, 3]))
def test_a_lazy_array_is_indexed_as_numpy_would(index, order):
    data = np.arange(6**4).reshape(6, 6, 6, 6)
    lazy = rearranged(LazyArray(data.shape, int, data.__getitem__), order, {1: 4})
    np.testing.assert_array_equal(lazy[index], data.transpose(1, *order)[4][index], strict=True)


@given(index=basic_indices((4, 5, 6), allow_newaxis=False))
def test_a_sparse_map_reads_as_its_dense_one(index):
    dense = np.random.default_rng(0).integers(0, 100, (4, 5, 6), np.uint8)
    sparse = SparseMap.of(dense, 40)
    np.testing.assert_array_equal(sparse.lazy()[index], (dense * (dense >= 40))[index])
    np.testing.assert_array_equal(sparse.lazy(70)[index], (dense >= 70)[index])
    np.testing.assert_array_equal(sparse.at(np.argwhere(dense >= 0)), (dense * (dense >= 40)).ravel())


def test_interpolating_coordinates_returns_the_points():
    points = np.random.default_rng(0).uniform(0, [4, 6, 8], (20, 3))
    np.testing.assert_allclose(interpolate_at(np.indices((5, 7, 9), np.float32), points), points, atol=1e-5)
