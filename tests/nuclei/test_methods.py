from dataclasses import replace

import numpy as np
import pytest
from drawn import CONFOCAL, balls
from scipy import stats
from skimage.feature import graycomatrix, graycoprops

from napari_rootseg import RootsegError, Volume, detect_nuclei, simulate_nuclei
from napari_rootseg.io import lazy, volume
from napari_rootseg.nuclei import finding
from napari_rootseg.nuclei.baselines.haralick import LEVELS, haralick_features
from napari_rootseg.nuclei.detect.options import Method
from napari_rootseg.nuclei.detect.outline import is_debris
from napari_rootseg.nuclei.detect.splitting import split
from napari_rootseg.nuclei.scores import match_points

CENTRES = np.array([[4, 15, 18], [7, 44, 25], [5, 28, 50]])
SMALL = (12, 60, 66)


@pytest.fixture(scope="module")
def markers():
    return simulate_nuclei(5, sample="markers", shape=(22, 140, 200), frames=2)


@pytest.mark.parametrize("method", Method)
def test_every_method_finds_plain_nuclei(method):
    taught = (balls(CENTRES[:2] + 2, shape=SMALL), np.insert(CENTRES[:2] + 2, 0, 0, axis=1))
    result = detect_nuclei(balls(CENTRES, shape=SMALL), diameter=8, method=method, learn_from=[taught])
    matching = match_points(result.points[:, 1:] * CONFOCAL, CENTRES * CONFOCAL, tolerance=4)
    assert len(matching.pairs) == 3
    assert result.labels.max() <= (8 if method.startswith("lbp") else 3)  # Its patterns say nothing of brightness.


def test_a_method_that_learns_needs_marks_and_can_search():
    stack, marks = balls(CENTRES, shape=SMALL), np.insert(CENTRES, 0, 0, axis=1)
    with pytest.raises(RootsegError, match="learns from annotations"):
        detect_nuclei(stack, diameter=8, method="lbp-forest")
    assert detect_nuclei(stack, diameter=8, method="haralick-svm", learn_from=[(stack, marks)], search=2).counts == [3]


def test_haralick_agrees_with_scikit_image():
    image = np.random.default_rng(0).integers(0, LEVELS, (24, 30)).astype(np.uint8)
    image[:13, :13] = 3
    ours, padded = haralick_features(image), np.pad(image, 5, "reflect")
    for y, x in [(0, 0), (6, 6), (12, 14), (23, 29)]:
        counts = graycomatrix(padded[y : y + 11, x : x + 11], [1], [0, np.pi / 2], LEVELS, symmetric=True)
        matrix = counts.sum(3, keepdims=True) / counts.sum()
        names = ("ASM", "contrast", "correlation", "variance", "homogeneity")
        sums = np.bincount(np.add.outer(*[np.arange(LEVELS)] * 2).ravel(), matrix.ravel())
        mean = sums @ np.arange(len(sums))
        spread, entropies = (
            sums @ (np.arange(len(sums)) - mean) ** 2,
            [stats.entropy(each.ravel(), base=2) for each in (sums, matrix)],
        )
        expected = [*(graycoprops(matrix, name).item() for name in names), mean, spread, *entropies]
        np.testing.assert_allclose(ours[y, x], expected, rtol=1e-4, atol=1e-5)


def test_the_watershed_splits_a_pair_and_drops_a_speck_and_a_thread():
    mask = balls([(8, 32, 25), (8, 32, 38)], noise=0).data > 500
    mask[2:4, 3:8, 3:8] = mask[12, 50, 5:70] = True
    labels = split(mask, np.divide(CONFOCAL, 8), smallest=0.1)
    assert sorted([labels[8, 32, 25], labels[8, 32, 38]]) == [1, 2] == np.unique(labels)[1:].tolist()


def test_each_nucleus_is_measured_in_every_channel():
    stack = balls(CENTRES)
    ramp = np.broadcast_to(np.arange(80.0), stack.shape)
    result = detect_nuclei(replace(stack, channel=1, other_channels={0: ramp}), diameter=8)
    np.testing.assert_allclose(result.intensities[0], result.points[:, 3])
    np.testing.assert_allclose(result.intensities[1], [stack.data[result.labels == each].mean() for each in (1, 2, 3)])


def test_debris_is_left_out_and_the_outline_can_be_overruled(markers):
    result, apart = detect_nuclei(markers.stack, diameter=7, tissue_only=True), (1000, *markers.stack.spacing)
    assert match_points(result.points * apart, markers.points * apart, 3.5).f1 > 0.9
    assert len(result.debris) >= 2
    everywhere = result.with_outline(np.ones((2, 2, 2)))
    by_default = detect_nuclei(markers.stack, diameter=7)
    assert everywhere.counts == by_default.counts
    assert f"{len(result.debris)} lie outside the tissue" in " ".join(by_default.flags)
    assert "outside" not in " ".join(by_default.with_outline(np.ones((2, 2, 2))).flags)
    assert len(everywhere.points) == len(result.points) + len(result.debris)
    left = result.with_outline(np.array([[[1, 0]]]))
    np.testing.assert_allclose(left.points, everywhere.points[everywhere.points[:, 3] < 99.5])
    assert [frame.max() for frame in left.labels] == left.counts


def test_walls_alone_give_nothing():
    assert detect_nuclei(simulate_nuclei(1, sample="walls", frames=1).stack, diameter=7).counts == [0]


@pytest.mark.parametrize("error", [0.7, 1.3])
def test_a_diameter_that_is_30_percent_off_changes_little(tissue, error):
    found, apart = detect_nuclei(tissue.stack, diameter=error * tissue.diameter).points, (1000, *tissue.stack.spacing)
    assert match_points(found * apart, tissue.points * apart, tissue.diameter / 2).f1 > 0.88


def test_blocks_of_a_lazy_stack_give_what_the_whole_does(markers, monkeypatch):
    data = markers.stack.data[0].astype(np.float32)
    data[3, 5, 7] = np.nan
    whole = detect_nuclei(Volume(data, markers.stack.spacing, "um"), diameter=7, threshold=0.1)
    monkeypatch.setattr(finding, "_BLOCK_VOXELS", 200_000)
    monkeypatch.setattr(volume, "_LOADED_VOXELS", 1000)
    monkeypatch.setattr(lazy, "_BOX_VOXELS", 100_000)
    stack = Volume(lazy.LazyArray(data.shape, data.dtype, data.__getitem__), markers.stack.spacing, "um")
    parts = detect_nuclei(stack, diameter=7, threshold=0.1)
    assert len({slab.box[2].start for slab in parts.candidates[0].slabs}) > 1
    np.testing.assert_allclose(parts.points, whole.points, atol=0.05)
    np.testing.assert_allclose(parts.intensities[0], whole.intensities[0], rtol=0.01)
    assert np.mean(parts.labels != whole.labels) < 1e-5
    np.testing.assert_array_equal(parts.outline.data, whole.outline.data)


def test_thick_debris_is_told_from_cells_whose_walls_do_not_show():
    cells, heaps = np.argwhere(np.ones((2, 4, 4))) * 1.8, np.argwhere(np.ones((3, 3, 1))) * 9.0
    assert not is_debris(cells)
    assert is_debris(np.concatenate([heaps, heaps + 0.6, heaps - 0.6]))
