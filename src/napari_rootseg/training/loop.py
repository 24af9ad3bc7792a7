"""The training loop."""

import copy
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from napari_rootseg.engine.network import Network
from napari_rootseg.io.volume import Shape
from napari_rootseg.random_fields import Pool
from napari_rootseg.training.batches import THIN_CROP, Batches, Examples

Loss = Callable[..., Tensor]
"""Takes the network's output for a batch, and then each of its targets."""

_Batch = tuple[list[Tensor], Any]  # With the parent's output.
_KEPT_BATCHES = 12


@dataclass(frozen=True)
class TrainingSettings:
    """`muon` trains the convolutions with that optimiser, which learns more from each step of a long run.

    `bfloat16` computes in that type, which is quicker where the processor has it. `workers` processes draw examples.
    Each batch serves about so many `uses`, among the last few, which saves making others.
    """

    crop_depth: int
    crop_width: int
    batch_size: int = 4
    learning_rate: float = 3e-3
    seed: int = 0
    muon: bool = False
    bfloat16: bool = False
    workers: int = 0
    uses: int = 1

    @property
    def crop(self) -> Shape:
        return self.crop_depth, self.crop_width, self.crop_width


class Trainer:
    """Trains `network` in place, on the device that holds it. BatchNorm learns until `norm_fraction` is done.

    An `anchor` holds it, wherever the targets are unknown, to what it says at the start.
    """

    def __init__(
        self,
        network: Network,
        examples: Examples,
        loss: Loss,
        settings: TrainingSettings,
        norm_fraction: float = 0.5,
        anchor: Loss | None = None,
    ) -> None:
        self.network = network.channels_last()
        self._anchor = anchor
        self._parent = copy.deepcopy(self.network).eval().requires_grad_(False) if anchor else None
        self.step_count = 0
        self._examples = examples
        self._loss = loss
        self._settings = settings
        self._norm_fraction = norm_fraction
        self._device = next(network.parameters()).device
        self._batches: Iterator[_Batch] | None = None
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
        network = self.network
        settings = self._settings
        for norm in network.modules():
            if isinstance(norm, nn.BatchNorm3d):
                # A few unlike crops give noisy statistics, so the rest trains with those that inference will use.
                norm.momentum = max(0.01, 1 / (self.step_count + 1))
                norm.train(done < self._norm_fraction)
        self._batches = self._batches or self._drawn()
        (images, *targets), earlier = next(self._batches)
        # Denormal numbers slow some processors badly. Left on, this makes scipy's k-d tree crash.
        torch.set_flush_denormal(True)
        try:
            # In bfloat16, oneDNN gives wrong gradients for a map of two slices, to which a thin crop is pooled.
            with torch.autocast(self._device.type, torch.bfloat16, settings.bfloat16 and images.shape[2] > THIN_CROP):
                output = network.for_loss(images)
                value = self._loss(output, *targets)
                if self._anchor:
                    value = value + self._anchor(output, earlier, *targets)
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
        self._batches = None

    def _drawn(self) -> Iterator[_Batch]:
        settings = self._settings
        # A run that goes on from a checkpoint must not see its first examples again.
        seed = settings.seed, self.step_count
        batches = Batches(self._examples, settings.crop, settings.batch_size, seed)
        fresh = map(self._prepared, batches.drawn_by(settings.workers, self._device))
        if settings.uses == 1:
            return fresh
        pool = Pool(lambda _: next(fresh), _KEPT_BATCHES, settings.uses)
        return map(pool.draw, itertools.repeat(np.random.default_rng(seed)))

    def _prepared(self, batch: list[Tensor]) -> _Batch:
        batch = [part.to(self._device, non_blocking=True) for part in batch]
        return batch, self._parent.for_loss(batch[0]) if self._parent else None


def _as_matrix(kernel: Any) -> Tensor:
    """Return a row for each output channel. For a kernel with its channels last, that is a view."""
    return kernel.movedim(1, -1).flatten(1)


def _rate_factor(done: float) -> float:
    """A short warm-up, then a cosine to zero."""
    return min(1, 0.02 + done / 0.02) * (1 + math.cos(math.pi * done)) / 2
