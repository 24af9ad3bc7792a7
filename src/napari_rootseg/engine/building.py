"""Making the network that a description asks for."""

import fnmatch
import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch

from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.engine.lean import LeanUNet
from napari_rootseg.engine.lines import LineUNet
from napari_rootseg.engine.model import Model
from napari_rootseg.engine.network import Network
from napari_rootseg.engine.papers import PaperUNet
from napari_rootseg.errors import explained


def new_network(architecture: Architecture, seed: int) -> Network:
    torch.manual_seed(seed)
    network = _blank(architecture)
    network.expect_little()
    return network


def build_network(model: Model, architecture: Architecture | None = None) -> Network:
    """`architecture` may have more inputs and maps than the model's own. Their weights start from zero."""
    with explained(model.name, "its weights don't fit its network", "Copy the model again.", RuntimeError, ValueError):
        network = _blank(architecture or model.description.network)
        weights = {name: torch.tensor(values) for name, values in model.weights.items()}
        if network.architecture != model.description.network:
            for name, blank in network.state_dict().items():
                weights[name], known = torch.zeros_like(blank), weights[name]
                weights[name][tuple(map(slice, known.shape))] = known
        network.load_state_dict(weights)
    return network


def lean_architecture(weights: Mapping[str, np.ndarray], like: Architecture) -> Architecture:
    """Read a lean network's layout from its `weights`. They don't show its cell and its upscale, which are `like`'s."""

    def kernels(blocks: str) -> list[np.ndarray]:
        return [weights[name] for name in sorted(fnmatch.filter(weights, f"{blocks}.conv.weight"))]

    entries = kernels("encoders.?.0")
    cell = math.prod(like.cell)
    return replace(
        like,
        in_channels=entries[0].shape[1] // cell,
        out_channels=len(weights["head.bias"]) // (cell * like.upscale**3),
        widths=tuple(map(len, entries)),
        encoder_depths=tuple(len(kernels(f"encoders.{level}.?")) - 1 for level in range(len(entries))),
        decoder_depths=tuple(len(kernels(f"decoders.{level}.?")) for level in range(len(entries) - 1)),
        line_channels=len(weights.get("description.2.bias", ())),
    )


def _blank(architecture: Architecture) -> Network:
    if architecture.line_channels:
        return LineUNet(architecture)
    return LeanUNet(architecture) if architecture.kind == "lean" else PaperUNet(architecture)
