"""A lean U-Net that also finds lines, such as the axes of roots."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.engine.lean import LeanUNet
from napari_rootseg.engine.network import RARE_LOGIT

_HIDDEN_WIDTH = 64


class LineUNet(LeanUNet):
    """Says of every cell whether a line passes it. Few cells are passed, so only those are described."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        top, below = architecture.widths[:2]
        self.presence = nn.Linear(top, 1)
        self.description = nn.Sequential(
            nn.Linear(top + below, _HIDDEN_WIDTH), nn.ReLU(), nn.Linear(_HIDDEN_WIDTH, architecture.line_channels)
        )

    def for_loss(self, image: Tensor) -> "Cells":
        return self.cells(image)

    def cells(self, image: Tensor) -> "Cells":
        return Cells(self, *self.levels(image))

    def expect_little(self) -> None:
        for head in (self.head, self.presence):
            nn.init.constant_(head.get_parameter("bias"), RARE_LOGIT)


@dataclass(frozen=True, eq=False)
class Cells:
    """The features of the top level and of the one `below`. Cells are `chosen` as (n, 4) rows of batch, z, y, x."""

    network: LineUNet
    features: Tensor
    below: Tensor

    def line_logits(self) -> Tensor:
        """Whether a line passes each cell, as (batch, z, y, x)."""
        return self.network.presence(self.features)[..., 0]

    def descriptions(self, chosen: Tensor) -> Tensor:
        coarse = chosen // chosen.new_tensor([1, 2, 2, 2])
        return self.network.description(torch.cat([rows_at(self.features, chosen), rows_at(self.below, coarse)], 1))


def rows_at(cells: Tensor, chosen: Tensor) -> Tensor:
    """Return the last axis of (batch, z, y, x, value) `cells` at (n, 4) indices. Its gradient is quick to compute."""
    _, z, y, x, width = cells.shape
    flat = (chosen * chosen.new_tensor([z * y * x, y * x, x, 1])).sum(1)
    return cells.reshape(-1, width).index_select(0, flat)
