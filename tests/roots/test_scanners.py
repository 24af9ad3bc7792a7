"""The same pot, as other scanners and other programs would store it."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from drawn import MRI, read_rows
from scipy import ndimage

from napari_rootseg import Volume, read_volume, root_traits, save_result, segment_roots, simulate_roots
from napari_rootseg.engine.devices import available_gpus
from napari_rootseg.roots.grid import Grid
from napari_rootseg.roots.inputs import Survey
from napari_rootseg.roots.tree.scores import sample_points


def zero_filled(data):
    margins = [(0, 0), *((size // 2, size - size // 2) for size in data.shape[1:])]
    spectrum = np.pad(np.fft.fftshift(np.fft.fft2(data), (1, 2)), margins)
    return 4 * np.abs(np.fft.ifft2(np.fft.ifftshift(spectrum, (1, 2))))


def in_air(data):
    field = np.random.default_rng(0).rayleigh(0.1 * data.std(), np.add(data.shape, (0, 150, 150)))
    field[:, 60:-90, 80:-70] = data
    return field


CHANGES = {
    "zero-filled": (zero_filled, (1, 0.5, 0.5)),
    "interpolated": (lambda data: ndimage.zoom(data, (2, 1, 1), order=1), (0.5, 1, 1)),
    "interpolated to cubes": (lambda data: ndimage.zoom(data, (3.7, 1, 1), order=1), (1 / 3.7, 1, 1)),
    "smoothed": (lambda data: ndimage.gaussian_filter(data, (0, 1, 1)), (1, 1, 1)),
    "clipped": (lambda data: np.maximum(data - np.median(data), 0), (1, 1, 1)),
    "windowed": (lambda data: np.clip(data, *np.percentile(data, [2, 99.8])), (1, 1, 1)),
    "8 bits": (lambda data: np.round(data / data.std() * 2).clip(0, 255).astype(np.uint8), (1, 1, 1)),
    "small in its air": (in_air, (1, 1, 1)),
    "padded": (lambda data: np.pad(data, ((6, 6), (40, 40), (40, 40))), (1, 1, 1)),
}


def changed(scan, name):
    change, factors = CHANGES[name]
    return Volume(change(scan.frame(0)), tuple(np.multiply(scan.spacing, factors)), "mm")


def length_in(scan):
    return root_traits(segment_roots(scan).traced().tracing)["total_length_mm"]


@pytest.fixture(scope="module")
def potted():
    return simulate_roots(4, shape=(44, 100, 100), contrast=12, plant="between", tube=True)


@pytest.fixture(scope="module")
def found(potted):
    return segment_roots(potted.scan).traced()


@pytest.mark.parametrize("name", CHANGES)
def test_the_length_hardly_depends_on_how_a_scan_was_stored(potted, found, name):
    assert length_in(changed(potted.scan, name)) == pytest.approx(found.tracing.attached().lengths.sum(), rel=0.1)


@pytest.mark.parametrize("name", CHANGES)
def test_real_soil_gives_no_tree_however_it_was_stored(public_data, name):
    sand = read_volume(public_data / "soil/test/sand_142x136x49.raw", spacing=(1, 0.2734, 0.2734), unit="mm")
    assert length_in(changed(sand, name)) == 0


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_the_network_sees_one_array_however_the_scan_is_turned(potted, order):
    frame = potted.scan.frame(0)
    usual = Grid.of(potted.scan, frame).view(frame)
    for flips in ((), (0,), (1, 2), (0, 2)):
        turned = Volume(np.flip(frame, flips).transpose(order), tuple(np.take(MRI, order)), "mm")
        np.testing.assert_array_equal(Grid.of(turned, turned.data).view(turned.data), usual)


@pytest.mark.parametrize(("flips", "order"), [((0,), (0, 1, 2)), ((1,), (0, 2, 1)), ((0, 2), (2, 1, 0))])
def test_a_flip_or_another_axis_order_changes_nothing(potted, found, flips, order):
    scan = Volume(np.flip(potted.scan.data, flips).transpose(order), tuple(np.take(MRI, order)), "mm")
    turned = segment_roots(scan).traced()
    assert root_traits(turned.tracing) == pytest.approx(root_traits(found.tracing), rel=1e-3)
    assert np.mean(turned.mask != np.flip(found.mask, flips).transpose(order)) < 1e-5


def test_the_noise_is_that_of_the_soil_and_not_of_the_air():
    soil = np.random.default_rng(1).normal(1000, 100, (24, 80, 80)).astype(np.float32)
    alone, surrounded = (Survey.of(Volume(data, MRI, "mm"), data).scale for data in (soil, in_air(soil)))
    assert (surrounded.level, surrounded.noise) == pytest.approx((1000, alone.noise), rel=0.03)


def test_the_mask_and_the_tree_agree_at_every_threshold(found):
    for threshold in (0.2, 0.5, 0.9):
        result = found.at_threshold(threshold).traced()
        mask, tree = result.mask_volume, result.tracing.attached()
        points = np.vstack([tree.points, sample_points(tree, min(mask.spacing))[0]])
        voxels = np.rint((points - mask.origin) / mask.spacing).astype(int).clip(0, np.subtract(mask.shape, 1))
        assert mask.data[*voxels.T].all()
    assert found.volumes_mm3[0] == pytest.approx(root_traits(found.tracing)["volume_mm3"], rel=0.1)


@pytest.mark.parametrize("contrast", [6, 12, 40])
def test_the_contrast_is_measured_and_says_how_thin_a_root_can_be(public_data, contrast):
    sand = read_volume(public_data / "soil/train/sand_129x111x140.raw", spacing=MRI, unit="mm").data[:45]
    quality = segment_roots(
        simulate_roots(4, shape=(40, 100, 100), contrast=contrast, plant="between", soil=sand).scan
    ).quality
    assert quality.contrast == pytest.approx(contrast, rel=0.2)
    assert 0.6 < quality.smallest_diameter_mm * contrast**0.5 < 1.4
    assert quality.flags == ()


def test_a_result_says_how_far_to_trust_it(found, tmp_path):
    folder = save_result(found, tmp_path)
    (summary,) = read_rows(tmp_path / "summary.csv")
    assert float(summary["contrast"]) == pytest.approx(12, rel=0.35)
    assert float(summary["smallest_diameter_mm"]) == found.quality.smallest_diameter_mm
    assert 0 <= float(summary["doubtful_length_mm"]) < 0.3 * float(summary["total_length_mm"])
    assert summary["flags"] == ""
    assert all(0.5 <= float(row["confidence"]) <= 0.95 for row in read_rows(folder / "traits.csv"))


@pytest.mark.parametrize("side", [0.05, 0.3])
def test_x_ray_ct_is_flagged(potted, tmp_path, side):
    """Grains are bright, and pores and roots are dark."""
    rng, shape = np.random.default_rng(0), (60, 100, 100)
    grains = ndimage.gaussian_filter(rng.normal(size=shape), 2)
    is_solid = (grains > -0.8 * grains.std()) & ~potted.mask.data[:60, 50:150, 50:150]
    scan = Volume(ndimage.gaussian_filter(180.0 * is_solid, 0.8) + rng.normal(40, 5, shape), (side,) * 3, "mm")
    save_result(segment_roots(scan).traced(), tmp_path)
    assert "X-ray CT" in read_rows(tmp_path / "summary.csv")[0]["flags"]


@pytest.mark.parametrize("spacing", [(10, 2.7, 2.7), (1, 1.35, 1.35), (0.09, 0.027, 0.027)])
def test_a_wrong_voxel_size_is_flagged(potted, spacing):
    assert "heck the voxel size" in segment_roots(replace(potted.scan, spacing=spacing)).quality.flags[0]


@pytest.mark.parametrize("is_filtered", [False, True])
def test_smoothing_is_undone_but_soil_that_is_smooth_by_itself_is_left_alone(is_filtered):
    noise = np.random.default_rng(0).normal(size=(32, 96, 96))
    soil = ndimage.gaussian_filter(noise, (0, 0.7, 0.7) if is_filtered else (0, 1.25, 1.25))
    sharp = soil / soil.std()
    sharp[:, 40:44, 50:54] += 10
    scan = Volume(ndimage.gaussian_filter(sharp, (0, 1, 1)) if is_filtered else sharp, MRI, "mm")
    survey = Survey.of(scan, frame := scan.frame(0))
    error = np.asarray(survey.view(frame)) - survey.grid.view(sharp)
    assert error.std() < (0.4 * (frame - sharp).std() if is_filtered else 1e-5)


def test_the_flag_for_a_doubtful_tree_follows_the_tree(found):
    tracing = found.tracing.attached()
    doubtful = replace(tracing, confidence=np.full(len(tracing.parents), 0.6))
    assert found.quality.flags == ()
    assert "doubtful" in replace(found, tracing=doubtful).quality.flags[0]


@pytest.mark.skipif(not available_gpus(), reason="no GPU")
def test_a_gpu_gives_the_tree_that_the_cpu_gives(plant):
    on_gpu, on_cpu = (segment_roots(plant.scan, device=device).traced() for device in (available_gpus()[0], "cpu"))
    assert on_gpu.tracing.lengths.sum() == pytest.approx(on_cpu.tracing.lengths.sum(), rel=0.01)
    assert (on_gpu.mask != on_cpu.mask).sum() < 0.02 * on_cpu.mask.sum()
