"""What a nuclei network sees of a frame."""

import numpy as np

from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.io.intensity import asinh
from napari_rootseg.nuclei.detect.contrast import LocalContrast
from napari_rootseg.nuclei.detect.percentiles import Percentiles

Scaling = LocalContrast | Percentiles


def is_local(network: Architecture) -> bool:
    """A network with one input sees a frame scaled as a whole."""
    return network.in_channels > 1


def scaling_for(network: Architecture) -> type[Scaling]:
    return LocalContrast if is_local(network) else Percentiles


def compress(channels: np.ndarray) -> np.ndarray:
    """Lift dim nuclei towards bright ones, in place. This takes scaled channels to the network's input."""
    channels *= 3
    for channel in np.maximum(channels, -3, out=channels):
        asinh(channel)
    return channels
