"""The U-Nets of Zhao (2019) and Khan et al. (2020).

Zhao's is unpadded. Padding it changes nothing away from the border, and lets it be tiled like the others.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.engine.network import ConvBlock, Network, fold


class PaperUNet(Network):
    def __init__(self, architecture: Architecture, padded: bool = True) -> None:
        super().__init__(architecture)
        self._padding = int(padded)
        widths = architecture.widths
        self.encoders = nn.ModuleList(
            self._convolutions(entry, width // 2, width)
            for entry, width in pairwise((architecture.in_channels, *widths))
        )
        self.ups = nn.ModuleList(nn.ConvTranspose3d(width, width, 2, 2) for width in widths[1:])
        self.decoders = nn.ModuleList(
            self._convolutions(coarse + fine, fine, fine) for fine, coarse in pairwise(widths)
        )
        if architecture.upscale == 1:
            self.head = nn.Linear(widths[0], self.head_width)
        else:
            self.raise_features = nn.ConvTranspose3d(32, 32, 2, 2)
            self.raise_input = nn.ConvTranspose3d(architecture.in_channels, 16, 2, 2)
            last = nn.Conv3d(16, architecture.out_channels, 3, padding=self._padding)
            self.tail = nn.Sequential(self._convolutions(48, 32, 16), last)
            self.head = nn.Identity()

    def features(self, image: Tensor) -> Tensor:
        features = image
        skips: list[Tensor] = []
        for encoder in self.encoders:
            features = encoder(functional.max_pool3d(features, 2, ceil_mode=True) if skips else features)
            skips.append(features)
        skips.pop()
        for level in reversed(range(len(skips))):
            features = self.decoders[level](_join(self.ups[level](features), skips.pop()))
        if self.architecture.upscale > 1:
            raised = torch.cat([self.raise_features(features), self.raise_input(_middle(image, features))], 1)
            features = fold(self.tail(raised), self.output_cell)
        return features.permute(0, 2, 3, 4, 1)

    def _convolutions(self, *widths: int) -> nn.Sequential:
        norm_last = self.architecture.kind == "khan"
        return nn.Sequential(
            *(ConvBlock(*pair, bias=True, padding=self._padding, norm_last=norm_last) for pair in pairwise(widths))
        )


def _join(raised: Tensor, skip: Tensor) -> Tensor:
    """`raised` is a voxel too large where the skip's size is odd, and too small without padding."""
    z, y, x = skip.shape[2:]
    raised = raised[..., :z, :y, :x]
    return torch.cat([raised, _middle(skip, raised)], 1)


def _middle(larger: Tensor, like: Tensor) -> Tensor:
    sizes = zip(larger.shape[2:], like.shape[2:], strict=True)
    z, y, x = (slice((have - want) // 2, (have + want) // 2) for have, want in sizes)
    return larger[..., z, y, x]
