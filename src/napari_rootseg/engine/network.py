"""What the engine and the training loop need of a network."""

import copy
import math
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.io.volume import Shape, as_shape

RARE_LOGIT = -4.0
_INTEGERS = {4: torch.int32, 8: torch.int64}  # By their size in bytes.


class ConvBlock(nn.Module):
    """Convolution, BatchNorm and ReLU. Unlike GroupNorm, BatchNorm keeps the output independent of the tile."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        stride: int = 1,
        *,
        bias: bool = False,
        padding: int = 1,
        norm_last: bool = False,
    ) -> None:
        super().__init__()
        self._padding = padding
        self._norm_last = norm_last
        self.conv = nn.Conv3d(in_channels, out_channels, 3, stride, padding, bias=bias)
        self.norm: nn.Module = nn.BatchNorm3d(out_channels)

    def forward(self, features: Tensor) -> Tensor:
        conv = self.conv
        norm = self.norm
        if features.is_cpu and not torch.is_grad_enabled() and torch.backends.mkldnn.is_available():
            # For one thin or small volume, torch would choose a convolution that is slower and far hungrier.
            features = torch.mkldnn_convolution(
                features, conv.weight, conv.bias, (self._padding,) * 3, conv.stride, conv.dilation, 1
            )
        elif isinstance(norm, nn.BatchNorm3d) and not (norm.training or self._norm_last):
            # With fixed statistics, scaling the few weights spares two passes over the many features.
            weight, bias = _folded(conv, norm)
            return torch.relu_(functional.conv3d(features, weight, bias, conv.stride, conv.padding))
        else:
            features = conv(features)
        return norm(torch.relu_(features)) if self._norm_last else torch.relu_(norm(features))

    def fold(self) -> None:
        if isinstance(self.norm, nn.BatchNorm3d) and not self._norm_last:
            self.conv.weight, self.conv.bias = map(nn.Parameter, _folded(self.conv, self.norm))
            self.norm = nn.Identity()


def _folded(conv: nn.Conv3d, norm: nn.BatchNorm3d) -> tuple[Tensor, Tensor]:
    """Return the weight and the bias of one convolution that does the work of both."""
    assert norm.running_mean is not None
    assert norm.running_var is not None
    gain = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
    shift = -norm.running_mean if conv.bias is None else conv.bias - norm.running_mean
    return conv.weight * gain.view(-1, 1, 1, 1, 1), norm.bias + gain * shift


class Network(nn.Module):
    """Takes (batch, channel, z, y, x) of any size to logits at `architecture.upscale` times that size.

    `head` turns the features of a cell into its `head_width` logits.
    """

    head: nn.Module

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.output_cell = as_shape(size * architecture.upscale for size in architecture.cell)
        self.head_width = architecture.out_channels * math.prod(self.output_cell)

    def forward(self, image: Tensor) -> Tensor:
        z, y, x = (size * self.architecture.upscale for size in image.shape[2:])
        return self.unfold(self.head(self.features(image)))[..., :z, :y, :x]

    def for_loss(self, image: Tensor) -> Any:
        """Return what a loss is given."""
        return self(image)

    def features(self, image: Tensor) -> Tensor:
        """Return the features of each cell, as (batch, z, y, x, feature)."""
        raise NotImplementedError

    def expect_little(self) -> None:
        """The first map is almost empty, so starting there saves the steps that would learn it."""
        last_bias = [parameter for name, parameter in self.named_parameters() if name.endswith("bias")][-1]
        last_bias.data.view(self.architecture.out_channels, -1)[0] = RARE_LOGIT

    def unfold(self, cells: Tensor) -> Tensor:
        """Spread the head's values for each cell over its voxels, as (batch, channel, z, y, x)."""
        batch, z, y, x, _ = cells.shape
        dz, dy, dx = self.output_cell
        spread = cells.reshape(batch, z, y, x, -1, dz, dy, dx).permute(0, 4, 1, 5, 2, 6, 3, 7)
        return _copied(spread).view(batch, -1, z * dz, y * dy, x * dx)

    def for_inference(self, device: torch.device, dtype: torch.dtype) -> Self:
        """Return a copy with BatchNorm folded into the convolutions, and channels last."""
        network = copy.deepcopy(self).eval()
        for block in list(network.modules()):
            if isinstance(block, ConvBlock):
                block.fold()
        return network.requires_grad_(False).to(device, dtype).channels_last()

    def weights(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def channels_last(self) -> Self:
        return self.to(memory_format=torch.channels_last_3d)


def fold(image: Tensor, cell: Shape) -> Tensor:
    """Move the voxels of each cell into channels, stored last. The last voxel repeats to fill a partial cell."""
    short_z, short_y, short_x = (-size % step for size, step in zip(image.shape[2:], cell, strict=True))
    if short_z or short_y or short_x:
        image = functional.pad(image, (0, short_x, 0, short_y, 0, short_z), mode="replicate")
    batch, channels, z, y, x = image.shape
    dz, dy, dx = cell
    cells = image.reshape(batch, channels, z // dz, dz, y // dy, dy, x // dx, dx).permute(0, 2, 4, 6, 1, 3, 5, 7)
    return _copied(cells).view(batch, z // dz, y // dy, x // dx, -1).permute(0, 4, 1, 2, 3)


def _copied(view: Tensor) -> Tensor:
    """Make it contiguous. A CPU copies a short last axis several times faster when it is one wide number."""
    wide = _INTEGERS.get(view.shape[-1] * view.element_size())
    is_whole = view.stride(-1) == 1 and not any(
        step % view.shape[-1] for step in (view.storage_offset(), *view.stride()[:-1])
    )
    if wide is None or view.requires_grad or not (view.is_cpu and is_whole):
        return view.contiguous()
    return view.view(wide).contiguous().view(view.dtype)
