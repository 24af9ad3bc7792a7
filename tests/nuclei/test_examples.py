"""What the nuclei network is trained on."""

from dataclasses import replace

import numpy as np
import pytest
from drawn import balls
from scipy import ndimage

from napari_rootseg.nuclei.simulation.microscope import Microscope
from napari_rootseg.nuclei.targets import CENTRE, CENTRE_WEIGHTS
from napari_rootseg.nuclei.training.examples import NucleiExamples
from napari_rootseg.nuclei.training.stacks import DOUBTFUL, LabelledStack, crowded, varied

CENTRES = [(8, 24, 24), (8, 40, 58), (14, 50, 28)]


def labelled(centres=CENTRES):
    stack = balls(centres, shape=(24, 72, 88), noise=0)
    return stack, ndimage.label(stack.data > 500)[0]


@pytest.mark.parametrize("seed", range(8))
def test_crowding_adds_bright_nuclei_and_keeps_the_old_ones(seed):
    before = LabelledStack.of(*labelled())
    after = crowded(np.random.default_rng(seed), before)
    np.testing.assert_array_equal(after.labels[before.labels > 0], before.labels[before.labels > 0])
    added = np.setdiff1d(after.labels, before.labels)
    assert len(added)
    assert (ndimage.median(after.image, after.labels, added) > 0.3).all()


@pytest.mark.parametrize("seed", range(12))
def test_a_varied_stack_has_no_bright_body_that_is_called_background(seed):
    stack = varied(np.random.default_rng(seed), LabelledStack.of(*labelled([*CENTRES, (8, 8, 44), (16, 36, 8)])))
    image = ndimage.zoom(
        stack.image, np.divide(stack.labels.shape, stack.image.shape), order=1, grid_mode=True, mode="nearest"
    )
    smooth = ndimage.uniform_filter(image, (1, 7, 7))
    is_known = ndimage.maximum_filter((stack.labels > 0) | (stack.context == DOUBTFUL), (3, 7, 7))
    assert smooth[~is_known].max() < 0.5 * smooth.max()


def test_nothing_is_learnt_where_a_label_is_negative():
    stack, labels = labelled()
    labels[:, :, 44:] = -1
    examples = NucleiExamples(model_labelled=[LabelledStack.of(stack, labels)], simulated=False)
    rng = np.random.default_rng(0)
    targets = np.stack([examples(rng, (20, 56, 56))[1] for _ in range(20)])
    assert 0.1 < np.mean(targets[:, CENTRE_WEIGHTS] == 0) < 0.5
    assert (targets[:, CENTRE] * targets[:, CENTRE_WEIGHTS]).max() > 0.5


def test_light_from_other_slices_spreads_with_the_distance():
    point = np.zeros((21, 81, 81), np.float32)
    point[10, 40, 40] = 1
    sharp = Microscope(blur=(0, 0), haze=0, light_at_bottom=1, shading=0, background=0, specks=0)
    light = replace(sharp, tails=3).focused(np.random.default_rng(0), point, np.array([0.25, 0.1, 0.1]))
    assert light.sum() == pytest.approx((1 + 3) / 2, rel=1e-3)
    widths = light.sum(1) @ (np.arange(81) - 40) ** 2 / light.sum((1, 2))
    assert (np.diff(widths[10:16]) > 0).all()
    assert (np.diff(widths[5:11]) < 0).all()
