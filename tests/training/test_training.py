import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from napari_rootseg.engine.architecture import KHAN, ZHAO, Architecture
from napari_rootseg.engine.building import build_network, new_network
from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.model import THRESHOLDS, Description, Model
from napari_rootseg.engine.papers import PaperUNet
from napari_rootseg.nuclei.training.examples import NucleiExamples
from napari_rootseg.nuclei.training.loss import nuclei_loss
from napari_rootseg.roots.cells import LINE_CHANNELS
from napari_rootseg.roots.training.examples import RootExamples
from napari_rootseg.roots.training.loss import root_loss
from napari_rootseg.training import losses
from napari_rootseg.training.augment import faded, with_shot_noise
from napari_rootseg.training.holdout import AnnotatedFrame, cut_between, held_out_frames
from napari_rootseg.training.loop import Trainer, TrainingSettings
from napari_rootseg.training.options import Options
from napari_rootseg.training.plan import Scores, Validator
from napari_rootseg.training.sampling import CropSampler, crop_sums


def root_examples():
    return RootExamples((12, 24, 24))


JOBS = {
    "roots": (Architecture(1, 2, widths=(8, 8, 8), line_channels=LINE_CHANNELS), root_examples, root_loss),
    "roots without axes": (Architecture(1, 2, widths=(8, 8, 8)), root_examples, root_loss),
    "nuclei": (Architecture(7, in_channels=2, widths=(8, 8, 8)), NucleiExamples, nuclei_loss),
}


def trainer(job):
    architecture, examples, loss = JOBS[job]
    return Trainer(new_network(architecture, 0), examples(), loss, TrainingSettings(12, 24, 4, learning_rate=0.02))


def as_model(network):
    fields = {"job": "test", "voxel_size": (1, 1, 1), "voxel_unit": "um", "normalisation": ""}
    return Model(Description(network=network.architecture, **fields), network.weights())


@pytest.mark.parametrize("job", JOBS)
def test_training_learns_is_seeded_and_can_be_restored(job):
    first, second = trainer(job), trainer(job)
    before = first.network.weights()
    curve = [first.step(step / 150) for step in range(150)]
    assert [second.step(step / 150) for step in range(3)] == pytest.approx(curve[:3])
    assert np.nextafter(0, 1) > 0, "the processor's handling of denormal numbers was left changed"
    second.restore(first.state())
    np.testing.assert_equal(second.state(), first.state())
    fixed = zip(*(JOBS[job][1]()(np.random.default_rng(seed), (12, 24, 24)) for seed in range(24)), strict=True)
    images, *targets = (torch.from_numpy(np.stack(part)) for part in fixed)
    second.network.load_state_dict({name: torch.tensor(values) for name, values in before.items()})

    def loss_of(network, at):
        output = network.eval().for_loss(images[at].view(1, -1, 12, 24, 24))
        return JOBS[job][2](output, *(target[[at]] for target in targets)).item()

    trained, untrained = np.array([[loss_of(each.network, at) for at in range(24)] for each in (first, second)])
    assert trained.sum() < 0.9 * untrained.sum()


def test_muon_moves_the_kernels_and_is_restored():
    architecture, examples, loss = JOBS["roots"]
    first, second = (
        Trainer(new_network(architecture, 0), examples(), loss, TrainingSettings(12, 24, 2, muon=True))
        for _ in range(2)
    )
    before = first.network.weights()
    first.step(0.5)
    moved = first.network.weights()["encoders.1.1.conv.weight"] - before["encoders.1.1.conv.weight"]
    # Muon's step is about orthogonal: as large in every direction.
    strengths = np.linalg.svd(moved.reshape(8, -1), compute_uv=False)
    assert 0 < strengths[0] < 2 * np.median(strengths)
    second.restore(first.state())
    np.testing.assert_equal(second.state(), first.state())


def test_losses_against_values_worked_out_by_hand():
    """One root voxel at 0.8, two of soil at 0.4 and 0.1, and one that is unknown."""
    chances, truth, known = (
        torch.tensor(row).view(1, 1, 1, 4) for row in ([0.8, 0.4, 0.1, 0.99], [1.0, 0, 0, 0], [1.0, 1, 1, 0])
    )

    def loss(name, weights=known):
        return losses.chosen_loss(Options(loss=name, foreground_weight=10), chances.logit(), truth, weights).item()

    assert loss("bce") == pytest.approx(-math.log(0.8 * 0.6 * 0.9) / 3)
    assert loss("weighted") == pytest.approx(-(10 * math.log(0.8) + math.log(0.6 * 0.9)) / 12)
    assert loss("weighted", known / 4) == pytest.approx(loss("weighted") / 4)
    assert loss("dice") == pytest.approx(1 - (2 * 0.8 + 1) / (1.3 + 1 + 1))
    assert loss("generalised-dice") == pytest.approx(1 - 2 * (0.8 + 1.5 / 4) / (2.3 + 3.7 / 4))


@given(st.tuples(*[st.integers(1, 7)] * 3), st.tuples(*[st.integers(1, 8)] * 3))
def test_crop_sums_equal_adding_up_each_crop(shape, crop):
    mask = np.random.default_rng(0).random(shape) < 0.4
    windows = np.lib.stride_tricks.sliding_window_view(mask, tuple(np.minimum(crop, shape)))
    np.testing.assert_array_equal(crop_sums(mask, crop), windows.sum((3, 4, 5)))


@pytest.mark.parametrize(
    ("sampling", "chances", "factors"),
    [("uniform", [1 / 3] * 3, [1] * 3), ("importance", [11 / 18, 6 / 18, 1 / 18], [6 / 11, 1, 6])],
)
def test_crops_are_drawn_and_corrected_as_in_the_thesis(sampling, chances, factors):
    """The three crops are 100%, 50% and 0% root, and the offset is 0.1."""
    mask, rng = np.array([[[1, 1, 0, 0]]], bool), np.random.default_rng(0)
    sampler = CropSampler([mask], [mask], (1, 1, 2), Options(sampling=sampling, sampling_offset=0.1))
    draws = [sampler.draw(rng) for _ in range(3000)]
    np.testing.assert_allclose(np.bincount([start[2] for _, start, _ in draws]) / 3000, chances, atol=0.025)
    assert all(factor == pytest.approx(factors[start[2]], rel=1e-5) for _, start, factor in draws)


def test_shot_noise_and_fading():
    noisy = with_shot_noise(np.random.default_rng(0), np.full((40, 40, 40), 2.0), photons=50)
    assert (noisy.mean(), noisy.var()) == pytest.approx((2, 2 / 50), rel=0.02)
    np.testing.assert_allclose(faded(np.ones((3, 1, 1)), 0.25).ravel(), [1, 0.5, 0.25])


def test_validation_is_held_out_by_file_then_by_time_then_by_region():
    files = [AnnotatedFrame(0, 0, 20), AnnotatedFrame(0, 1, 20), AnnotatedFrame(1, 0, 15)]
    assert held_out_frames(files, 10) == ([files[2]], "1 file")
    assert held_out_frames([*files[:2], AnnotatedFrame(1, 0, 1)], 10)[1] == "1 time point"
    assert held_out_frames(files[:1], 10)[0] == []
    assert cut_between(np.c_[np.arange(8), np.zeros(8), 10 * np.arange(8)], (4, 1, 1)) == (2, 55)


def test_the_threshold_moves_only_on_evidence():
    scores = 1 - np.abs(np.array(THRESHOLDS) - 0.2)
    even = np.ones(len(scores))
    assert Validator(None, "", 0.06, True).threshold(Scores(scores, even), even > 0, 0.5) == 0.25
    assert Validator(None, "", 0.9, False).threshold(Scores(scores, even), even > 0, 0.5) == 0.5
    assert [Validator(None, "", 0.04, True).verdict(0.8, after) for after in (0.9, 0.82, 0.78)] == [
        "better",
        "same",
        "worse",
    ]


def test_the_papers_networks_have_their_sizes():
    zhao = PaperUNet(ZHAO, padded=False).eval()
    assert sum(each.numel() for each in zhao.parameters()) == 1_211_793
    with torch.no_grad():
        assert zhao(torch.zeros(1, 1, 60, 60, 60)).shape[2:] == (34, 34, 34)
    with torch.device("meta"):
        assert round(sum(each.numel() for each in PaperUNet(KHAN).parameters()) / 1e6) == 19


@pytest.mark.parametrize("paper", [ZHAO, KHAN], ids=["zhao", "khan"])
def test_the_papers_networks_tile_exactly(paper):
    """A NaN spreads to exactly the outputs that depend on it."""
    narrow = Architecture(**vars(paper) | {"widths": (32, 2, 2) if paper is ZHAO else (2, 2, 2, 2)})
    network = new_network(narrow, 0).eval()
    for at in range(70, 70 + paper.alignment[2]):
        image = np.zeros((2, 3, 141), np.float32)
        image[0, 0, at] = np.nan
        whole = network(torch.from_numpy(image)[None, None])[0].detach().numpy()
        reached = (
            np.flatnonzero(np.isnan(whole).any((0, 1, 2))) // paper.upscale // paper.alignment[2] * paper.alignment[2]
        )
        assert reached.min() + paper.alignment[2] + paper.halo[2] > at >= reached.max() - paper.halo[2]
    image = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((3, 5, 141), np.float32), 1)
    tiled = Engine(as_model(network), "cpu", (8, 8, 40)).predict(image, torch.Tensor.float)
    np.testing.assert_allclose(tiled, network(torch.from_numpy(image)[None, None])[0].detach(), atol=1e-4)


def test_new_input_channels_change_nothing_until_they_are_learnt():
    network, images = new_network(Architecture(1, 2, widths=(4, 4, 4)), 0).eval(), torch.randn(1, 3, 4, 8, 8)
    wider = build_network(as_model(network), Architecture(1, 2, 3, widths=(4, 4, 4))).eval()
    torch.testing.assert_close(wider(images), network(images[:, :1]))
