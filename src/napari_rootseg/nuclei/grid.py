"""The grid and the intensity scale on which the network sees every stack, whatever the microscope."""

import numpy as np

from napari_rootseg.stacks.intensity import bright_level
from napari_rootseg.stacks.volume import Shape, Triple, whole
from napari_rootseg.unet.resample import resample

VOXEL_SIZE: Triple = (1 / 4, 1 / 8, 1 / 8)
"""The grid's voxel size, in nucleus diameters."""

NORMALISATION = "asinh(3 * (value - 10th percentile) / (99.5th percentile - 10th percentile))"

_HIGHEST_GAIN = 30  # Where nuclei are too few to reach the upper percentile, they stay within this of it.
_SAMPLE_SIZE = 200_000
_ROUNDING_ERROR = 1e-5


def grid_shape(shape: Shape, spacing: Triple, diameter: float | np.ndarray) -> Shape:
    return whole(np.multiply(shape, spacing) / np.multiply(diameter, VOXEL_SIZE))


def to_grid(frame: np.ndarray, shape: Shape) -> np.ndarray:
    """Return a float32 `frame` on a grid of `shape`, scaled so that the background is about 0 and nuclei about 1."""
    image = resample(np.minimum(frame, bright_level(frame)), shape)
    sample = (
        image.ravel()[np.random.default_rng(0).integers(image.size, size=_SAMPLE_SIZE)]
        if image.size > _SAMPLE_SIZE
        else image
    )
    dark, bright = np.percentile(sample, [10, 99.5]).tolist()
    span = max(bright - dark, (float(image.max()) - dark) / _HIGHEST_GAIN)
    if span <= _ROUNDING_ERROR * abs(dark):
        return np.zeros_like(image)
    image -= dark
    image /= span
    return image


def compress(image: np.ndarray) -> np.ndarray:
    """Lift dim nuclei towards bright ones, in place. This is the network's input."""
    image *= 3
    return np.arcsinh(np.maximum(image, -3, out=image), out=image)
