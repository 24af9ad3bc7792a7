"""The same nuclei, as other microscopes and other programs would store them."""

from dataclasses import replace

import numpy as np
import pytest
from drawn import CONFOCAL, balls, read_rows
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from napari_rootseg import Volume, detect_nuclei, load_result, read_volume, run_batch, simulate_nuclei
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.detect.blemishes import Blemishes
from napari_rootseg.nuclei.detect.contrast import LocalContrast
from napari_rootseg.nuclei.scores import match_points
from napari_rootseg.nuclei.simulation.microscope import Microscope
from napari_rootseg.nuclei.simulation.tissue import Tissue

CENTRES = np.array([(z, y + z, x - z) for z in (4, 11) for y in (14, 44) for x in (26, 62)])
VOLUME = np.pi / 6 * 8**3


def with_stuck_pixel(data):
    data[:, 33, 40] = 65535
    return data


CHANGES = {
    "a black border": lambda data: np.pad(data + 3000, ((0, 0), (8, 8), (8, 8))),
    "turned": lambda data: ndimage.rotate(data + 1000, 30, (1, 2), order=1),
    "a stuck pixel": with_stuck_pixel,
    "smoothed": lambda data: ndimage.gaussian_filter(data, (0, 1, 1)),
    "background taken off": lambda data: np.maximum(data - 300, 0),
    "a mask": lambda data: data > 500,
    "fading a hundredfold": lambda data: (data - 200) * np.geomspace(1, 0.01, 16)[:, None, None] + 100,
}


@pytest.mark.parametrize("name", CHANGES)
def test_the_count_and_the_volume_do_not_depend_on_how_a_stack_was_stored(name):
    result = detect_nuclei(Volume(CHANGES[name](balls(CENTRES).frame(0)), CONFOCAL, "um"))
    assert result.counts == [len(CENTRES)]
    assert np.median(result.volumes) == pytest.approx(VOLUME, rel=0.25)


def test_a_pixel_that_is_stuck_in_many_slices_does_not_make_a_dim_stack_pass_for_noise():
    data = balls(CENTRES * (2, 1, 1), shape=(32, 64, 80)).frame(0) / 100
    assert detect_nuclei(Volume(with_stuck_pixel(data), CONFOCAL, "um")).counts == [len(CENTRES)]


def test_a_bead_hides_no_nucleus():
    bead = balls([(8, 34, 36)], diameter=5, noise=0).frame(0) - 200
    result = detect_nuclei(Volume(balls(CENTRES).data + 100 * bead, CONFOCAL, "um"))
    assert not len(match_points(result.points[:, 1:] * CONFOCAL, CENTRES * CONFOCAL, 2).false_negatives)
    assert result.counts[0] <= len(CENTRES) + 1


def test_one_nucleus_in_a_large_field_has_its_volume():
    result = detect_nuclei(balls([(12, 300, 80)], shape=(24, 384, 384)))
    assert result.volumes.tolist() == [pytest.approx(VOLUME, rel=0.25)]


@pytest.mark.parametrize("order", [(2, 1, 0), (1, 0, 2)])
def test_another_axis_order_changes_nothing(order):
    stack = balls(CENTRES)
    usual = detect_nuclei(stack)
    other = detect_nuclei(Volume(stack.data.transpose(order), tuple(np.take(CONFOCAL, order)), "um"))
    np.testing.assert_array_equal(other.labels, usual.labels.transpose(order))
    np.testing.assert_allclose(other.points[:, 1:], usual.points[:, 1:][:, order])


@pytest.mark.parametrize(("small_count", "large_count"), [(18, 1), (4, 6)])
def test_nuclei_of_threefold_different_sizes_are_all_found(small_count, large_count):
    small = [(z, y, x) for z in (4, 12) for y in (15, 40, 65) for x in (15, 40, 65)][:small_count]
    large = [(8, y, x) for x in (25, 70, 115) for y in (21, 66)][:large_count]
    data = np.concatenate([balls(small, 6, (16, 88, 80)).data, balls(large, 18, (16, 88, 140)).data], 2)
    volumes = np.sort(detect_nuclei(Volume(data, CONFOCAL, "um")).volumes)
    np.testing.assert_allclose(volumes, np.pi / 6 * np.repeat([6, 18], [small_count, large_count]) ** 3, rtol=0.35)


@pytest.mark.parametrize("diameter", [None, 4])
@pytest.mark.parametrize("sigma", [(0, 1, 1), (1, 2, 2)])
@pytest.mark.parametrize("photons", [0.05, 0.3, 100])
def test_filtered_noise_gives_nothing(photons, sigma, diameter):
    noise = np.random.default_rng(0).poisson(photons, (16, 128, 128)).astype(np.float32)
    assert detect_nuclei(Volume(ndimage.gaussian_filter(noise, sigma), CONFOCAL, "um"), diameter=diameter).counts == [0]


def test_a_root_with_few_markers_is_not_taken_for_one_nucleus():
    tissue = Tissue(gap=2.1, marked_fraction=0.07, bleeding=0.48, walls=1.8, brightness_spread=0.3)
    microscope = Microscope(blur=(0.2, 0.07), haze=0.25, light_at_bottom=0.45, specks=0.02, photons=20)
    root = simulate_nuclei(111, shape=(30, 200, 330), frames=1, tissue=tissue, microscope=microscope)
    assert detect_nuclei(root.stack).diameter == pytest.approx(root.diameter, rel=0.25)


def test_filtered_empty_frames_do_not_set_the_diameter():
    frames = [ndimage.gaussian_filter(balls(each).frame(0), (0, 1, 1)) for each in ([], [], CENTRES)]
    assert detect_nuclei(Volume(np.stack(frames), CONFOCAL, "um")).counts == [0, 0, len(CENTRES)]


@given(st.tuples(*[st.integers(0, 9)] * 3), st.tuples(*[st.integers(1, 30)] * 3))
def test_a_box_of_the_local_contrast_is_that_box_of_the_whole(cells, size):
    frame, grid = np.random.default_rng(0).poisson(5, (40, 50, 170)).astype(np.float32), (70, 45, 150)
    start = np.multiply(cells, (6, 4, 12))
    box = tuple(map(slice, start, np.minimum(start + size, grid)))
    scaling = LocalContrast.of(frame, grid)
    np.testing.assert_allclose(scaling.read(frame, grid, box), scaling.scaled(frame, grid)[:, *box], atol=2e-3)


def test_a_hot_voxel_is_cleaned_and_a_nucleus_of_three_pixels_is_not():
    frame = np.random.default_rng(0).normal(100, 2, (8, 60, 60)).astype(np.float32)
    frame[4, 20:23, 20:23] += 500 * np.outer([0.4, 1, 0.4], [0.4, 1, 0.4])
    hot = frame.copy()
    hot[2, 0, 0] = hot[5, 40, 40] = 600
    np.testing.assert_allclose(Blemishes.of(hot).without_hot_voxels(hot), frame, atol=10)


def test_a_plain_result_has_no_flag():
    assert detect_nuclei(balls(CENTRES), diameter=8).flags == ()


@pytest.mark.parametrize(
    ("stack", "diameter", "words"),
    [
        (replace(balls(CENTRES), data=np.minimum(balls(CENTRES).data, 600)), None, "saturated"),
        (balls(CENTRES), 4.5, "not 4.5"),
        (balls([]), 30, "Nothing is about 30"),
        (balls(CENTRES, spacing=(7, 0.5, 0.5)), 8, "slices thick"),
    ],
)
def test_a_flag_reaches_the_summary_and_stays_with_the_result(stack, diameter, words, tmp_path):
    write_tiff(tmp_path / "a.tif", stack)
    result = detect_nuclei(read_volume(tmp_path / "a.tif"), diameter=diameter)
    assert words in " ".join(result.flags)
    (done,) = run_batch("nuclei", [tmp_path / "a.tif"], tmp_path / "out", diameter=diameter).results
    assert words in read_rows(tmp_path / "out/summary.csv")[0]["flags"]
    assert load_result(done.folder).flags == result.flags


def test_many_scores_near_the_threshold_are_flagged():
    result = detect_nuclei(balls(CENTRES), diameter=8)
    assert "close to the threshold" in result.at_threshold(min(float(np.median(result.scores)), 0.95)).flags[0]
