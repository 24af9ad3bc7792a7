"""The lean 3D U-Net."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.engine.network import ConvBlock, Network, fold


class LeanUNet(Network):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        widths = architecture.widths
        entries = (architecture.in_channels * math.prod(architecture.cell), *widths[:-1])
        self.encoders = nn.ModuleList(
            nn.Sequential(ConvBlock(entry, width, 2 if level else 1), *_blocks(width, depth))
            for level, (entry, width, depth) in enumerate(
                zip(entries, widths, architecture.encoder_depths, strict=True)
            )
        )
        self.ups = nn.ModuleList(nn.ConvTranspose3d(coarse, fine, 2, 2) for fine, coarse in pairwise(widths))
        self.decoders = nn.ModuleList(
            nn.Sequential(*_blocks(width, depth))
            for width, depth in zip(widths[:-1], architecture.decoder_depths, strict=True)
        )
        self.head = nn.Linear(widths[0], self.head_width)

    def features(self, image: Tensor) -> Tensor:
        return self.levels(image)[0]

    def levels(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Return the last features of the top level and of the one below it, each as (batch, z, y, x, feature)."""
        features = fold(image, self.architecture.cell)
        skips = []
        for encoder in self.encoders:
            features = encoder(features)
            skips.append(features)
        skips.pop()
        for level in reversed(range(len(skips))):
            z, y, x = skips[-1].shape[2:]
            below = features
            raised = self.ups[level](below)[..., :z, :y, :x]
            # Adding in place saves a map of the top level, but backpropagation needs the skip unchanged.
            features = skips.pop() + raised if torch.is_grad_enabled() else skips.pop().add_(raised)
            del raised
            features = self.decoders[level](features)
        return features.permute(0, 2, 3, 4, 1), below.permute(0, 2, 3, 4, 1)


def _blocks(width: int, depth: int) -> list[ConvBlock]:
    return [ConvBlock(width, width) for _ in range(depth)]
