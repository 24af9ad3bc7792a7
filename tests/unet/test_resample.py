import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from napari_rootseg.unet import resample as resampling
from napari_rootseg.unet.resample import convert_points, interpolate_at, resample, resampled_slabs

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


def test_slabs_join_into_the_whole(monkeypatch):
    monkeypatch.setattr(resampling, "_SLAB_VOXELS", 1000)
    image = np.random.default_rng(0).random((5, 9, 8), np.float32)
    joined = np.full((13, 20, 21), np.nan)
    for slices, slab in resampled_slabs(image, joined.shape):
        joined[slices] = slab
    np.testing.assert_allclose(joined, resample(image, joined.shape), atol=1e-6)


def test_interpolating_coordinates_returns_the_points():
    points = np.random.default_rng(0).uniform(0, [4, 6, 8], (20, 3))
    np.testing.assert_allclose(interpolate_at(np.indices((5, 7, 9), np.float32), points), points, atol=1e-5)
