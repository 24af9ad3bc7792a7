from dataclasses import replace

import numpy as np
import pytest
from drawn import CONFOCAL, balls

from napari_rootseg import RootsegError, Volume, detect_nuclei, read_volume
from napari_rootseg.nuclei.scores import match_points

CENTRES = np.array([[4.3, 15.5, 18.2], [10.6, 44.1, 25.7], [8.0, 28.4, 60.9]])


def test_finds_simulated_nuclei_at_each_time_point(tissue, nuclei):
    apart = (1000, *tissue.stack.spacing)
    assert match_points(nuclei.points * apart, tissue.points * apart, tissue.diameter / 2).f1 > 0.9


@pytest.mark.parametrize("spacing", [CONFOCAL, (0.5, 0.25, 0.25), (1, 1, 1), (3, 0.4, 0.6)])
def test_centres_volumes_and_the_diameter_are_physical(spacing):
    scale = np.divide(CONFOCAL, spacing)
    result = detect_nuclei(balls(CENTRES * scale, shape=(np.array([16, 64, 80]) * scale).astype(int), spacing=spacing))
    assert result.diameter_is_estimated
    assert result.diameter == pytest.approx(8, rel=0.12)
    assert match_points(result.points[:, 1:] * spacing, CENTRES * CONFOCAL, tolerance=0.8).errors == 0
    np.testing.assert_allclose(result.volumes, np.pi / 6 * 8**3, rtol=0.3)


def test_touching_nuclei_are_split_between_them():
    result = detect_nuclei(balls([(8, 32, 32), (8, 32, 47)]), diameter=8)
    assert result.counts == [2]
    left, right = result.labels[8, 32, [32, 47]]
    assert {left, right} == {1, 2}
    assert (result.labels[8, 32, 27:38] == left).all()
    assert (result.labels[8, 32, 42:53] == right).all()


def test_nuclei_that_the_border_cuts_are_found():
    assert detect_nuclei(balls([(0, 30, 20), (8, 62, 60), (8, 20, 50)]), diameter=8).counts == [3]


@pytest.mark.parametrize("threshold", [0.05, 0.3, 0.7, 0.95])
def test_points_labels_and_volumes_agree_at_any_threshold(tissue, nuclei, threshold):
    moved = nuclei.at_threshold(threshold)
    assert (moved.scores >= threshold).all()
    sizes = [np.bincount(frame.ravel())[1:] for frame in moved.labels]
    assert [np.count_nonzero(frame) for frame in sizes] == moved.counts
    np.testing.assert_allclose(np.concatenate(sizes) * 2 * 0.6 * 0.6, moved.volumes)
    centroids = [
        (t, *np.argwhere(frame == label).mean(0))
        for t, frame in enumerate(moved.labels)
        for label in np.unique(frame)[1:]
    ]
    np.testing.assert_allclose(moved.points, np.reshape(centroids, (-1, 4)))
    again = detect_nuclei(tissue.stack, diameter=tissue.diameter, threshold=threshold)
    np.testing.assert_array_equal(moved.points, again.points)


def test_intensity_scale_unit_and_tiling_change_nothing(tissue, nuclei):
    stack = replace(tissue.stack, data=tissue.stack.data * 1e-7 - 1e-4, spacing=(0.002, 0.0006, 0.0006), unit="mm")
    other = detect_nuclei(stack, diameter=0.007, tile=(8, 32, 32))
    assert match_points(other.points, nuclei.points, tolerance=0.05).errors == 0


def test_hot_and_nan_voxels_change_no_count(tissue, nuclei):
    data = tissue.stack.data.astype(np.float32)
    data[:, 7, 3, 3], data[:, 2, 80, 50] = 1e9, np.nan
    assert detect_nuclei(replace(tissue.stack, data=data), diameter=tissue.diameter).counts == nuclei.counts


def test_one_faint_nucleus_in_a_frame_of_noise_is_found():
    assert detect_nuclei(balls([(8, 90, 90)], shape=(16, 200, 200), noise=200), diameter=8).counts == [1]


@pytest.mark.parametrize("diameter", [None, 3, 8])
@pytest.mark.parametrize("kind", ["zeros", "constant", "gaussian", "photons", "few photons", "hot voxel"])
def test_blank_and_noise_give_nothing(kind, diameter):
    rng, shape = np.random.default_rng(0), (16, 96, 96)
    data = {
        "zeros": np.zeros(shape),
        "constant": np.full(shape, 777),
        "gaussian": rng.normal(100, 10, shape),
        "photons": rng.poisson(2, shape),
        "few photons": rng.poisson(0.02, shape),
        "hot voxel": np.pad([[[60000]]], [(8, 7), (48, 47), (48, 47)]) + rng.poisson(100, shape),
    }[kind]
    result = detect_nuclei(Volume(data, CONFOCAL, "um"), diameter=diameter)
    assert (result.counts, result.points.shape, result.diameter) == ([0], (0, 4), diameter)
    assert not result.labels.any()


def test_nuclei_at_only_one_time_point_are_found():
    frames = [balls(CENTRES if t == 1 else []).data for t in range(5)]
    assert detect_nuclei(Volume(np.stack(frames), CONFOCAL, "um")).counts == [0, 3, 0, 0, 0]


def test_a_stack_of_two_slices():
    assert detect_nuclei(balls([(0.5, 20, 20), (0.5, 40, 60)], shape=(2, 64, 80)), diameter=8).counts == [2]


def test_the_diameter_of_real_plant_nuclei(public_data):
    stack = read_volume(public_data / "nuclei/unlabelled/lateral_root_nuclei.tif")
    assert detect_nuclei(stack).diameter == pytest.approx(6, rel=0.2)


@pytest.mark.parametrize("diameter", [0, -8, 0.008, 8000, float("nan")])
def test_an_impossible_diameter_is_refused(diameter):
    with pytest.raises(RootsegError, match=r"between 1\.25 and 40 µm"):
        detect_nuclei(balls([]), diameter=diameter)
