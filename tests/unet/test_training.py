import numpy as np
import pytest
import torch

from napari_rootseg.nuclei.examples import NucleiExamples
from napari_rootseg.nuclei.loss import nuclei_loss
from napari_rootseg.roots.examples import RootExamples
from napari_rootseg.roots.loss import root_loss
from napari_rootseg.unet.architecture import Architecture
from napari_rootseg.unet.network import UNet
from napari_rootseg.unet.training import TrainingSettings, soft_dice_loss, train

JOBS = {
    "roots": (Architecture(1, 2, widths=(8, 8, 8)), lambda: RootExamples((12, 24, 24)), root_loss),
    "nuclei": (Architecture(5, widths=(8, 8, 8)), NucleiExamples, nuclei_loss),
}


def losses(job, steps):
    architecture, examples, loss = JOBS[job]
    torch.manual_seed(0)
    return list(train(UNet(architecture), examples(), loss, TrainingSettings(steps, 12, 24, 2, learning_rate=0.02)))


@pytest.mark.parametrize("job", JOBS)
def test_training_learns_and_is_seeded(job):
    curve = losses(job, 50)
    assert np.mean(curve[-10:]) < curve[0] / 3
    assert losses(job, 3) == pytest.approx(losses(job, 3))


def test_soft_dice():
    probability, truth = torch.tensor([1, 0.5, 0.5, 0]), torch.tensor([1.0, 1, 0, 0])
    assert soft_dice_loss(probability, truth).item() == pytest.approx(1 - (2 * 1.5 + 1) / (2 + 2 + 1))
