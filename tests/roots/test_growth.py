from dataclasses import replace

import numpy as np
import pytest
from drawn import read_rows
from scipy import ndimage

from napari_rootseg import RootsegError, aligned, find_motion, measure_growth, root_traits, save_result, simulate_roots

SHAPE = (40, 84, 84)


def grown(age):
    return simulate_roots(5, shape=SHAPE, plant="small-lupine", contrast=25, age=age)


def put_back(scan, degrees, voxels):
    turned = ndimage.rotate(scan.data.astype(np.float32), degrees, (1, 2), False, order=1, mode="nearest")
    return replace(scan, data=ndimage.shift(turned, voxels, order=1, mode="nearest"))


@pytest.mark.parametrize(("degrees", "voxels"), [(0, (0, 0, 0)), (7, (2, -3.5, 4)), (-172, (-1.5, 3, 2))])
def test_a_known_shift_and_turn_is_recovered_within_a_voxel(degrees, voxels):
    early, late = grown(0.8), grown(1)
    moved = put_back(late.scan, degrees, voxels)
    motion, spacing = find_motion(early.scan, moved), np.array(late.scan.spacing)
    middle, turn = np.subtract(SHAPE, 1) / 2, np.radians(degrees)
    z, y, x = (coords := np.array([[5.0, 15, 20], [35, 70, 60], [20, 40, 10]]) - middle).T
    expected = (
        np.column_stack([z, np.cos(turn) * y - np.sin(turn) * x, np.sin(turn) * y + np.cos(turn) * x]) + middle + voxels
    )
    assert np.abs(motion.forward((coords + middle) * spacing) / spacing - expected).max() < 1
    inner = (slice(5, -5), slice(20, -20), slice(20, -20))
    assert (
        np.corrcoef(aligned(moved, early.scan, motion).data[inner].ravel(), late.scan.data[inner].ravel())[0, 1] > 0.9
    )


def test_scans_that_share_nothing_are_not_aligned(plant):
    first, second = (replace(plant.scan, data=np.random.default_rng(seed).normal(size=SHAPE)) for seed in (0, 1))
    assert not find_motion(first, second).is_sure


def test_growth_is_ordered_by_the_days_in_the_names(tmp_path):
    early, late = grown(0.6), grown(1)
    scans = [replace(put_back(late.scan, 40, (0, 2, 0)), name="pot_DAP14"), replace(early.scan, name="pot_DAP10")]
    growth = measure_growth(scans)
    first, last = read_rows(save_result(growth, tmp_path) / "growth.csv")
    true = [root_traits(each.tracing)["total_length_mm"] for each in (early, late)]
    assert (first["day"], first["total_length_mm_per_day"], last["day"], last["plant"]) == ("10.0", "", "14.0", "1")
    assert float(last["total_length_mm_per_day"]) == pytest.approx((true[1] - true[0]) / 4, rel=0.2)
    assert np.abs(growth.tracings[1].points[0] - growth.tracings[0].points[0]).max() < 1
    assert {"growth.svg", "growth.png", "check_t1.png"} <= {path.name for path in (tmp_path / "pot_DAP10").iterdir()}
    with pytest.raises(RootsegError, match="different days"):
        measure_growth(scans, days=[3, 3])
