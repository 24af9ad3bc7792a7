"""The training loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from napari_rootseg.stacks.volume import Shape, whole
from napari_rootseg.unet.network import Network

Example = tuple[np.ndarray, ...]
"""A normalised ([channel,] z, y, x) image, and then its targets."""

Examples = Callable[[np.random.Generator, Shape], Example]
Loss = Callable[..., Tensor]
"""Takes the network's output for a batch, and then each of its targets."""

_THIN_CROP = 8


@dataclass(frozen=True)
class TrainingSettings:
    """`muon` trains the convolutions with that optimiser, which learns more from each step of a long run.

    `bfloat16` computes in that type, which is quicker on a processor that has it.
    """

    crop_depth: int
    crop_width: int
    batch_size: int = 4
    learning_rate: float = 3e-3
    seed: int = 0
    muon: bool = False
    bfloat16: bool = False

    @property
    def crop(self) -> Shape:
        return self.crop_depth, self.crop_width, self.crop_width


class Trainer:
    """Trains `network` in place, on the device that holds it. BatchNorm learns until `norm_share` is done."""

    def __init__(
        self, network: Network, examples: Examples, loss: Loss, settings: TrainingSettings, norm_share: float = 0.5
    ) -> None:
        self.network, self.step_count = network.channels_last(), 0
        self._examples, self._loss, self._settings, self._norm_share = examples, loss, settings, norm_share
        self._rng = np.random.default_rng(settings.seed)
        convolutions = [each.weight for each in network.modules() if isinstance(each, nn.Conv3d)]
        # Muon takes matrices. These share their memory with the kernels.
        self._matrices = {kernel: _as_matrix(kernel.data) for kernel in convolutions} if settings.muon else {}
        others = [each for each in network.parameters() if each not in self._matrices]
        self._optimisers: dict[str, torch.optim.Optimizer] = {
            "optimiser": torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.02)
        }
        if self._matrices:
            matrices = list(self._matrices.values())
            self._optimisers["muon"] = torch.optim.Muon(matrices, weight_decay=0.05, adjust_lr_fn="match_rms_adamw")

    def step(self, done: float) -> float:
        """Learn from one batch at the rate for the share `done` of the run, and return its loss."""
        network, settings = self.network, self._settings
        for norm in network.modules():
            if isinstance(norm, nn.BatchNorm3d):
                # A few unlike crops give noisy statistics, so the rest trains with those that inference will use.
                norm.momentum = max(0.01, 1 / (self.step_count + 1))
                norm.train(done < self._norm_share)
        shape, device = _crop_shape(self._rng, settings), next(network.parameters()).device
        batch = [self._examples(self._rng, shape) for _ in range(settings.batch_size)]
        images, *targets = (torch.from_numpy(np.stack(part)).to(device) for part in zip(*batch, strict=True))
        # Denormal numbers slow some processors badly. Left on, this makes scipy's k-d tree crash.
        torch.set_flush_denormal(True)
        try:
            # In bfloat16, oneDNN gives wrong gradients for a map of two slices, to which a thin crop is pooled.
            with torch.autocast(device.type, torch.bfloat16, settings.bfloat16 and shape[0] > _THIN_CROP):
                value = self._loss(network.for_loss(images.view(len(batch), -1, *shape)), *targets)
            network.zero_grad()
            value.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            for kernel, matrix in self._matrices.items():
                matrix.grad = _as_matrix(kernel.grad)
            for optimiser in self._optimisers.values():
                optimiser.param_groups[0]["lr"] = settings.learning_rate * _rate_factor(done)
                optimiser.step()
        finally:
            torch.set_flush_denormal(False)
        self.step_count += 1
        return value.item()

    def state(self) -> dict[str, np.ndarray]:
        """All that `restore` needs to go on from here."""
        moments = {
            f"{kind}/{index}/{name}": value.cpu().numpy().copy()
            for kind, optimiser in self._optimisers.items()
            for index, values in optimiser.state_dict()["state"].items()
            for name, value in values.items()
        }
        return {**self.network.weights(), **moments, "step_count": np.array(self.step_count)}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.network.load_state_dict({name: torch.tensor(state[name]) for name in self.network.state_dict()})
        for kind, optimiser in self._optimisers.items():
            stored = optimiser.state_dict()
            for key in (key for key in state if key.startswith(f"{kind}/")):
                _, index, name = key.split("/")
                stored["state"].setdefault(int(index), {})[name] = torch.tensor(state[key])
            optimiser.load_state_dict(stored)
        self.step_count = int(state["step_count"])
        self._rng = np.random.default_rng([self._settings.seed, self.step_count])


def _as_matrix(kernel: Any) -> Tensor:
    """Return a row for each output channel. For a kernel with its channels last, that is a view."""
    return kernel.movedim(1, -1).flatten(1)


def _rate_factor(done: float) -> float:
    """A short warm-up, then a cosine to zero."""
    return min(1, 0.02 + done / 0.02) * (1 + math.cos(math.pi * done)) / 2


def _crop_shape(rng: np.random.Generator, settings: TrainingSettings) -> Shape:
    """Mostly the full crop. Some are odd or thin, as stacks are, so that the network learns every kind of border."""
    full = np.array(settings.crop)
    kind = rng.random()
    if kind < 0.05:
        return whole([int(rng.integers(2, _THIN_CROP + 1)), *full[1:]])
    # Each new shape has its kernels compiled, so y and x are short by the same.
    return whole(full - rng.integers(0, [4, 8])[[0, 1, 1]] if kind < 0.35 else full)
