"""The networks of the two papers, untrained, to time against."""

import math
import time
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def _convolutions(*widths: int, padded: bool) -> nn.Sequential:
    return nn.Sequential(
        *(
            layer
            for before, after in pairwise(widths)
            for layer in (nn.Conv3d(before, after, 3, padding=int(padded)), nn.BatchNorm3d(after), nn.ReLU(True))
        )
    )


def _join(raised: Tensor, skip: Tensor, to_skip: bool) -> Tensor:
    """Pad `raised` to the skip's size, or crop the skip to that of `raised`."""
    gaps = [have - want for have, want in zip(skip.shape[:1:-1], raised.shape[:1:-1], strict=True)]
    margins = [side for gap in gaps for side in (gap // 2, gap - gap // 2)]
    if to_skip:
        return torch.cat([functional.pad(raised, margins), skip], 1)
    return torch.cat([raised, functional.pad(skip, [-margin for margin in margins])], 1)


class PlainUNet(nn.Module):
    def __init__(self, encoders: list[tuple[int, ...]], padded: bool) -> None:
        super().__init__()
        self.padded = padded
        widths = [level[-1] for level in reversed(encoders)]
        self.encoders = nn.ModuleList(_convolutions(*level, padded=padded) for level in encoders)
        self.ups = nn.ModuleList(nn.ConvTranspose3d(width, width, 2, 2) for width in widths[:-1])
        self.decoders = nn.ModuleList(
            _convolutions(coarse + fine, fine, fine, padded=padded) for coarse, fine in pairwise(widths)
        )

    def forward(self, features: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for encoder in self.encoders:
            features = encoder(functional.max_pool3d(features, 2) if skips else features)
            skips.append(features)
        for up, decoder, skip in zip(self.ups, self.decoders, skips[-2::-1], strict=True):
            features = decoder(_join(up(features), skip, self.padded))
        return features


class ThesisNetwork(nn.Module):
    """Zhao (2019): unpadded, from 60³ voxels to 34³ at twice the resolution."""

    tile = (60, 60, 60)

    def __init__(self) -> None:
        super().__init__()
        self.body = PlainUNet([(1, 16, 32), (32, 32, 64), (64, 64, 128)], padded=False)
        self.up, self.raise_input = nn.ConvTranspose3d(32, 32, 2, 2), nn.ConvTranspose3d(1, 16, 2, 2)
        self.head = nn.Sequential(_convolutions(48, 32, 16, padded=False), nn.Conv3d(16, 1, 3), nn.Sigmoid())

    def forward(self, image: Tensor) -> Tensor:
        return self.head(_join(self.up(self.body(image)), self.raise_input(image), to_skip=False))

    def tile_count(self, shape: tuple[int, ...]) -> int:
        return math.prod(math.ceil(2 * size / 34) for size in shape)


class ConfocalNetwork(nn.Sequential):
    """Khan et al. (2020): padded, on patches of 20 x 128 x 128."""

    tile = (20, 128, 128)

    def __init__(self) -> None:
        body = PlainUNet([(1, 32, 64), (64, 64, 128), (128, 128, 256), (256, 256, 512)], padded=True)
        super().__init__(body, nn.Conv3d(64, 1, 1), nn.Sigmoid())

    def tile_count(self, shape: tuple[int, ...]) -> int:
        """110 overlapping patches for a stack of 32 x 512 x 1024."""
        return math.ceil(110 * math.prod(shape) / (32 * 512 * 1024))


@torch.inference_mode()
def seconds_per_tile(network: ThesisNetwork | ConfocalNetwork, device: str, tiles: int) -> float:
    """The fastest of `tiles` passes, after one to warm up."""
    network, image = network.eval().to(device), torch.randn(1, 1, *network.tile)
    times = []
    for _ in range(tiles + 1):
        start = time.perf_counter()
        network(image.to(device)).cpu()
        times.append(time.perf_counter() - start)
    return min(times[1:])
