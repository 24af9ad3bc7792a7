"""The shape of a network, and what follows from it for tiling."""

import math
from dataclasses import dataclass
from typing import Literal

from napari_rootseg.io.volume import Shape, as_shape


@dataclass(frozen=True)
class Architecture:
    """By default the lean U-Net, which convolves only cells: blocks of `cell` input voxels, folded into channels.

    Parameters
    ----------
    kind
        "lean", or the network of Zhao (2019) or of Khan et al. (2020), for which see `ZHAO` and `KHAN`.
    out_channels
        How many maps it predicts.
    upscale
        Output voxels for each input voxel, along each axis.
    widths
        Channels at each level; each level halves the grid. Multiples of 16 fill a CPU's vector registers.
    encoder_depths, decoder_depths
        3 x 3 x 3 convolutions at each level, besides the one that leads into it. The lowest level has no decoder.
    line_channels
        If above 0, the lean network also says which cells a line passes, and describes each with so many values.
    """

    out_channels: int
    upscale: int = 1
    in_channels: int = 1
    cell: Shape = (1, 2, 2)
    widths: tuple[int, ...] = (16, 32, 64)
    encoder_depths: tuple[int, ...] = (1, 1, 2)
    decoder_depths: tuple[int, ...] = (1, 2)
    kind: Literal["lean", "zhao", "khan"] = "lean"
    line_channels: int = 0

    @property
    def alignment(self) -> Shape:
        """A tile sees the same coarse grids as the whole volume if it starts on a multiple of this."""
        return as_shape(size * 2 ** (len(self.widths) - 1) for size in self.cell)

    @property
    def halo(self) -> Shape:
        """The context that an aligned tile needs on each side for its output to be exact."""
        cells = 2 * (self.kind == "zhao")  # Its last three convolutions run at twice the resolution.
        for depth in self.decoder_depths:
            cells = math.ceil((cells + depth) / 2)
        for depth in reversed(self.encoder_depths[1:]):
            # The way down is a strided convolution, or else pooling and a convolution.
            cells = 2 * (cells + depth) + (1 if self.kind == "lean" else 2)
        cells += self.encoder_depths[0] + 1
        return as_shape(
            math.ceil(cells * size / step) * step for size, step in zip(self.cell, self.alignment, strict=True)
        )

    @property
    def floats_per_voxel(self) -> float:
        """The peak number of activations held for each input voxel: the input twice, and four maps of the top level."""
        if self.kind != "lean":
            return 8 * self.widths[0] * (1 if self.upscale == 1 else 5)
        return 2 * self.in_channels + 4 * self.widths[0] / math.prod(self.cell)


ZHAO = Architecture(1, 2, 1, (1, 1, 1), (32, 64, 128), (1, 1, 1), (2, 2), "zhao")
KHAN = Architecture(1, 1, 1, (1, 1, 1), (64, 128, 256, 512), (1, 1, 1, 1), (2, 2, 2), "khan")
