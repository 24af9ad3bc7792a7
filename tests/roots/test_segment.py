from dataclasses import replace

import numpy as np
import pytest
from drawn import MRI, rod
from scipy.spatial import KDTree

from napari_rootseg import RootsegError, Volume, memory, read_volume, root_traits, segment_roots, simulate_roots
from napari_rootseg.io import lazy, volume
from napari_rootseg.roots import segment
from napari_rootseg.roots.scores import tolerant_f1


def test_finds_a_simulated_plant(plant, roots):
    assert roots.mask.shape == (62, 140, 130)
    assert tolerant_f1(roots.mask, plant.mask.data) > 0.9


@pytest.mark.parametrize(("axis", "through"), [(0, (0, 20.3, 31.6)), (1, (11.2, 0, 30.4)), (2, (9.6, 25.7, 0))])
def test_the_mask_lies_on_the_root_from_border_to_border(axis, through):
    mask = segment_roots(rod(axis, through, radius=1.1)).mask_volume
    across = [other for other in range(3) if other != axis]
    assert mask.data.any(tuple(across)).all()
    middle = np.argwhere(mask.data).mean(0) * mask.spacing + mask.origin
    assert (np.abs(middle - np.multiply(through, MRI)) / MRI)[across].max() < 0.25


@pytest.mark.parametrize("radius", [0.7, 2.5])
def test_a_root_that_runs_along_the_border_is_found(radius):
    assert segment_roots(rod(0, (0, 0, 30), radius)).mask[:, 0, 60].all()


@pytest.mark.parametrize("radius", [0.5, 1, 2, 3])
def test_a_straight_tap_root_is_not_taken_for_a_calibration_tube(radius):
    volume = segment_roots(rod(0, (0, 40.3, 39.6), radius, shape=(24, 80, 80))).volumes_mm3[0]
    assert volume == pytest.approx(np.pi * radius**2 * 24, rel=0.2)


@pytest.mark.parametrize("spacing", [MRI, (0.4, 0.4, 0.4), (0.1, 0.1, 0.1), (0.27, 1.0, 0.27), (1.5, 0.5, 0.5)])
def test_a_root_keeps_its_volume_at_any_voxel_size(spacing):
    shape = tuple(round(12 / step) for step in spacing)
    result = segment_roots(rod(0, np.divide(shape, 2.1), radius=1.2, shape=shape, spacing=spacing))
    assert result.mask.shape == tuple(2 * size for size in shape)
    assert result.volumes_mm3 == [pytest.approx(np.pi * 1.2**2 * 12, rel=0.2)]


def test_intensity_scale_unit_and_tiling_change_nothing(plant, roots):
    scan = replace(plant.scan, data=plant.scan.data * 1e-6 - 3e-3, spacing=(1000, 270, 270), unit="um")
    other = segment_roots(scan, tile=(16, 40, 40))
    assert np.mean(other.percent != roots.percent) < 1e-4


def test_nan_and_hot_voxels_change_little(plant, roots):
    data = plant.scan.data.astype(np.float32)
    data[5, 9, 30], data[20, 50, 12], data[9, 60, 33] = np.nan, np.inf, 1e9
    assert tolerant_f1(segment_roots(replace(plant.scan, data=data)).mask, roots.mask, 0) > 0.995


@pytest.mark.parametrize("kind", ["zeros", "constant", "nan", "gaussian", "rician", "uniform", "padded"])
def test_blank_and_noise_give_nothing(kind):
    rng, shape = np.random.default_rng(0), (24, 64, 64)
    data = {
        "zeros": np.zeros(shape),
        "constant": np.full(shape, 777),
        "nan": np.full(shape, np.nan),
        "gaussian": rng.normal(1000, 100, shape),
        "rician": rng.rayleigh(100, shape),
        "uniform": rng.integers(0, 256, shape),
        "padded": np.pad(rng.normal(1000, 200, shape), 12),
    }[kind]
    assert not segment_roots(Volume(data, MRI, "mm")).mask.any()


def test_real_soil_without_roots_gives_next_to_nothing(public_data):
    soil = read_volume(public_data / "soil/test/sand_142x136x49.raw", spacing=(1, 0.2734, 0.2734), unit="mm")
    result = segment_roots(soil).traced()
    assert result.mask.mean() < 1e-4
    assert root_traits(result.tracing)["root_count"] == 0


def test_the_threshold_moves_as_if_the_network_had_run_again(plant, roots):
    strict = roots.at_threshold(0.9)
    assert 0 < strict.mask.sum() < roots.mask.sum()
    np.testing.assert_array_equal(strict.mask, segment_roots(plant.scan, threshold=0.9).mask)


def test_time_points_are_segmented_alone(plant, roots):
    series = segment_roots(replace(plant.scan, data=np.stack([np.zeros_like(plant.scan.data), plant.scan.data])))
    assert series.volumes_mm3 == [0, *roots.volumes_mm3]


def test_refusals(plant, monkeypatch):
    with pytest.raises(RootsegError, match="Correct the voxel size or its unit"):
        segment_roots(replace(plant.scan, unit="um"))
    with pytest.raises(RootsegError, match="threshold"):
        segment_roots(plant.scan, threshold=50)
    monkeypatch.setattr(memory, "free_bytes", lambda: 1000)
    with pytest.raises(RootsegError, match="GB of memory"):
        segment_roots(plant.scan)


@pytest.mark.parametrize("spacing", [MRI, (0.27, 1, 0.27), (0.12, 0.12, 0.12)])
def test_blocks_of_a_lazy_scan_give_what_the_whole_does(plant, monkeypatch, spacing):
    data = np.pad(plant.scan.data, ((0, 0), (0, 0), (0, 20)))
    whole = segment_roots(Volume(data, spacing, "mm"))
    monkeypatch.setattr(segment, "_BLOCK_VOXELS", 50_000)
    monkeypatch.setattr(volume, "_LOADED_VOXELS", 1000)
    monkeypatch.setattr(lazy, "_BOX_VOXELS", 50_000)
    parts = segment_roots(Volume(lazy.LazyArray(data.shape, data.dtype, data.__getitem__), spacing, "mm"))
    answer, answer_in_parts = (np.asarray(each.findings[0].answer.lazy()) for each in (whole, parts))
    assert (answer > 50).any()
    assert np.mean(answer_in_parts != answer) < 1e-4
    assert np.mean(parts.percent != whole.percent) < 1e-4


def test_traced_radii_are_true_to_size():
    plant = simulate_roots(11, shape=(48, 110, 110), plant="between")
    found, true = segment_roots(plant.scan).traced().tracing.attached(), plant.tracing
    distances, nearest = KDTree(true.points).query(found.points)
    assert np.median((found.radii / true.radii[nearest])[distances < 0.8]) == pytest.approx(1, abs=0.15)
