"""What a nuclei network sees of a frame."""

import numpy as np

from napari_rootseg.nuclei.contrast import LocalContrast
from napari_rootseg.nuclei.percentiles import Percentiles
from napari_rootseg.stacks.intensity import asinh
from napari_rootseg.unet.architecture import Architecture

Scaling = LocalContrast | Percentiles


def scaling_for(network: Architecture) -> type[Scaling]:
    return Percentiles if network.in_channels == 1 else LocalContrast


def compress(channels: np.ndarray) -> np.ndarray:
    """Lift dim nuclei towards bright ones, in place. This takes scaled channels to the network's input."""
    channels *= 3
    for channel in np.maximum(channels, -3, out=channels):
        asinh(channel)
    return channels
