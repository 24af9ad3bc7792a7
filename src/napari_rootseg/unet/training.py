"""The training loop."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from napari_rootseg.stacks.volume import Shape, whole
from napari_rootseg.unet.network import UNet

Example = tuple[np.ndarray, np.ndarray]
"""A normalised (z, y, x) image, and its (channel, z, y, x) targets."""

Examples = Callable[[np.random.Generator, Shape], Example]
Loss = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class TrainingSettings:
    steps: int
    crop_depth: int
    crop_width: int
    batch_size: int = 4
    learning_rate: float = 3e-3
    seed: int = 0


def train(network: UNet, examples: Examples, loss: Loss, settings: TrainingSettings) -> Iterator[float]:
    """Train `network` in place, on the device that holds it, and yield the loss of each step."""
    rng = np.random.default_rng(settings.seed)
    device = next(network.parameters()).device
    optimiser = torch.optim.AdamW(
        network.channels_last().parameters(), settings.learning_rate, (0.9, 0.99), weight_decay=0.02
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _rate_factor(step / settings.steps))
    norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm3d)]
    for step in range(settings.steps):
        for norm in norms:
            # A few unlike crops give noisy statistics, so the second half trains with those that inference will use.
            norm.momentum = max(0.01, 1 / (step + 1))
            norm.train(step < settings.steps / 2)
        shape = _crop_shape(rng, settings)
        batch = [examples(rng, shape) for _ in range(settings.batch_size)]
        images, targets = (torch.from_numpy(np.stack(part)).to(device) for part in zip(*batch, strict=True))
        value = loss(network(images[:, None]), targets)
        optimiser.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        yield value.item()


def soft_dice_loss(probability: Tensor, truth: Tensor) -> Tensor:
    """One minus the Dice overlap of the whole batch."""
    return 1 - (2 * (probability * truth).sum() + 1) / (probability.sum() + truth.sum() + 1)


def _rate_factor(done: float) -> float:
    """A short warm-up, then a cosine to zero."""
    return min(1, 0.02 + done / 0.02) * (1 + math.cos(math.pi * done)) / 2


def _crop_shape(rng: np.random.Generator, settings: TrainingSettings) -> Shape:
    """Mostly the full crop. Some are odd or thin, as stacks are, so that the network learns every kind of border."""
    full = np.array([settings.crop_depth, settings.crop_width, settings.crop_width])
    kind = rng.random()
    if kind < 0.08:
        return whole([int(rng.integers(2, 9)), *full[1:]])
    return whole(full - rng.integers(0, [4, 8, 8]) if kind < 0.35 else full)
