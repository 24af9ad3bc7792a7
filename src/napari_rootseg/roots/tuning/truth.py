"""What a user's mask or scribbles say about each voxel at twice the scan's resolution."""

import numpy as np
from scipy import ndimage

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.labels import resample_labels
from napari_rootseg.io.lazy import slabs, whole_box
from napari_rootseg.io.resample import resampled
from napari_rootseg.io.volume import Shape, as_shape
from napari_rootseg.roots.training.targets import ROOT, SOIL, UNKNOWN

# A coarse mask is interpolated. A lone voxel reaches 0.42, so it survives.
_SURELY_ROOT, _SURELY_SOIL = 0.4, 0.15


def truth_from(labels: np.ndarray, shape: Shape, is_scribbles: bool, source: object) -> np.ndarray:
    """`labels` has the scan's `shape`, or twice that."""
    fine = as_shape(np.multiply(shape, 2))
    if labels.shape not in (shape, fine):
        raise RootsegError(f"{source}: its shape {labels.shape} must be the scan's, {shape}, or twice that.")
    if is_scribbles:
        if labels.max() > SOIL or labels.min() < 0:
            raise RootsegError(f"{source}: scribbles must be painted with 1 for root and 2 for what is not root.")
        return resample_labels(labels.astype(np.uint8), fine)
    if labels.shape == fine:
        return SOIL - (labels != 0).view(np.uint8)
    truth = np.empty(fine, np.uint8)
    fractions = resampled(labels != 0, fine)
    for slab in slabs(whole_box(fine), 1 << 22):
        fraction = fractions[slab]
        truth[slab] = np.where(fraction >= _SURELY_ROOT, ROOT, np.where(fraction <= _SURELY_SOIL, SOIL, UNKNOWN))
    return truth


def border_band(root: np.ndarray, width: int) -> np.ndarray:
    """Return the voxels within `width` city-block steps of a root's border, on both sides (Zhao 2019, 6.2.2.2).

    The middle of a root too thin to have a core is left out of the band, or the root would never be learnt.
    """
    core = ndimage.binary_erosion(root, iterations=width, border_value=1)
    thin = root & ~ndimage.binary_dilation(core, np.ones((3, 3, 3)), iterations=width)
    return ndimage.binary_dilation(root, iterations=width) & ~core & ~thin
