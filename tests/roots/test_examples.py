import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_rootseg.polylines import Root, unit
from napari_rootseg.random_fields import Turn
from napari_rootseg.roots.drawing import draw_roots
from napari_rootseg.roots.training import targets
from napari_rootseg.roots.training.crops import Crop

SHAPE, SPACING, CELL_MM = (10, 32, 32), (1.0, 0.25, 0.25), np.array([1, 0.5, 0.5])


def crop_of(root):
    drawing = draw_roots([root], SHAPE, SPACING)
    truth = targets.SOIL - drawing.mask.view(np.uint8)
    return Crop(drawing.fraction, truth, targets.drawn_targets([root], truth, SPACING), 4, {})


@settings(max_examples=15)
@given(st.integers(0, 999))
def test_the_targets_of_a_turned_crop_point_to_the_turned_axis(seed):
    rng = np.random.default_rng(seed)
    turn, direction, through = Turn.random(rng), unit(rng.normal(size=3)), rng.uniform(3, 5, 3)
    crop = crop_of(Root(through + np.outer([-15, 15], direction), np.full(2, 0.3))).cut(
        turn, np.array([1, 2, 4]), (8, 27, 25)
    )
    middle = np.subtract(SHAPE, 1) / 2 * SPACING
    through, direction = middle + turn.vectors(through - middle) - (1, 0.5, 1), turn.vectors(direction)
    cells = np.argwhere(crop.cells[..., targets.PRESENCE] > 0)
    said = crop.cells[*cells.T]
    points = (cells + said[:, targets.OFFSET]) * CELL_MM + (0, 0.125, 0.125)
    assert len(cells) >= 6
    assert np.linalg.norm(np.cross(points - through, direction), axis=1).max() < 1e-3
    assert np.abs(unit(said[:, targets.TANGENT] * CELL_MM) @ direction) == pytest.approx(1, abs=1e-4)
    assert said[:, targets.RADIUS] == pytest.approx(0.6)
    assert (crop.truth.shape, crop.cells.shape[:3]) == ((16, 54, 50), (8, 14, 13))


def test_a_painted_root_teaches_an_axis_along_its_ridge_and_none_in_painted_soil():
    truth = np.zeros((12, 40, 80), np.uint8)
    truth[:, 12:24, 12:24], truth[:, :, 60:] = targets.ROOT, targets.SOIL
    cells = targets.painted_targets(truth)[3]
    assert np.argwhere(cells[..., targets.PRESENCE]).tolist() == [[4, 4]]
    assert cells[4, :, targets.IS_KNOWN].tolist() == [0] * 4 + [1] + [0] * 10 + [1] * 5
