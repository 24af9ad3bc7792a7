"""What a coarse copy of each time point shows: where the tissue lies, and how it moved."""

import functools

import numpy as np
from scipy import fft, ndimage
from skimage.filters import threshold_otsu, window

from napari_rootseg.io.resample import resample
from napari_rootseg.io.volume import Volume, as_shape
from napari_rootseg.nuclei.detect.outline import IN_PLANE, closed
from napari_rootseg.random_fields import offsets_near

_CELL, _MOST_VOXELS = 0.4, 2_000_000
_LEAST_VOLUME = 8
_CYTOPLASM_REACH = 4  # Voxels.
_SURE_PEAK, _CLEAR_TISSUE = 7, 3  # In standard deviations.


class Thumbnails:
    """`coords` are the (t, z, y, x) voxels of the nuclei. Lengths that are returned are in diameters."""

    def __init__(self, volume: Volume, coords: np.ndarray, diameter: float) -> None:
        self._stack = volume
        self._coords = coords
        extent = np.multiply(volume.shape, volume.spacing) / diameter
        cell = max(_CELL, np.cbrt(extent.prod() / _MOST_VOXELS))
        self._shape = as_shape(np.clip(extent / cell, 2, volume.shape))
        self._voxel = extent / self._shape
        self._image = functools.lru_cache(2)(lambda t: resample(volume.view(t), self._shape))

    def shift(self, t: int) -> np.ndarray | None:
        """Phase correlation with the time point before. The nuclei are left out, because they come and go."""
        before, now = (fft.rfftn(self._background(each)) for each in (t - 1, t))
        product = now * before.conj()
        scores = fft.irfftn(product / (np.abs(product) + np.abs(product).mean() + 1e-30), self._shape)
        if scores.max() <= _SURE_PEAK * scores.std():
            return None
        peak = np.array(np.unravel_index(scores.argmax(), scores.shape))
        half = np.floor_divide(self._shape, 2)
        around = np.maximum(scores[np.ix_(*(np.arange(-1, 2) + peak[:, None]) % np.c_[list(self._shape)])], 0)
        return ((peak + half) % self._shape - half + ndimage.center_of_mass(around) - 1) * self._voxel

    def tissue(self, t: int) -> np.ndarray | None:
        """Return where walls, nuclei or cytoplasm glow, if that stands clear of the rest."""
        image = self._image(t)
        image = ndimage.gaussian_filter(np.minimum(image, np.percentile(image, 90)), 0.3 / self._voxel)
        if np.ptp(image) <= 1e-5 * np.abs(image).max():
            return None
        image = np.sqrt(image - image.min())
        glows = image > threshold_otsu(image.ravel())
        if image[glows].mean() - image[~glows].mean() < _CLEAR_TISSUE * image[~glows].std():
            return None
        # Debris goes first, or closing would tie it to the root.
        pieces = ndimage.label(closed(glows, (1, 3, 3)))[0]
        sizes = np.bincount(pieces.ravel())
        is_large = (pieces > 0) & (sizes >= min(_LEAST_VOLUME / self._voxel.prod(), sizes[1:].max()))[pieces]
        whole_cells = closed(is_large, (1, *(2 * np.ceil(1 / self._voxel[1:]) + 1).astype(int)))
        # The glow reaches about a voxel beyond the outer wall.
        tissue = ndimage.binary_erosion(whole_cells, IN_PLANE, border_value=1)
        return _with_cytoplasm(tissue, self._image(t))

    def _background(self, t: int) -> np.ndarray:
        image = self._image(t)
        details = image - ndimage.gaussian_filter(image, 2)
        own = self._coords[self._coords[:, 0] == t, 1:]
        for centre in (own + 0.5) * self._shape / self._stack.shape - 0.5:
            details[offsets_near(centre, 1.2 / self._voxel, self._shape)[0]] = 0
        return details * window(("tukey", 0.25), self._shape[1])[:, None] * window(("tukey", 0.25), self._shape[2])


def _with_cytoplasm(tissue: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Where bright nuclei outline the tissue, it goes on as far as the faint glow between them does."""
    near = ndimage.binary_dilation(tissue, IN_PLANE, _CYTOPLASM_REACH)
    if near.all() or not tissue.any():
        return tissue
    low, outside = np.percentile(image[~near], [16, 50])
    between = np.percentile(image[tissue], 10)
    if between - outside <= _CLEAR_TISSUE * (outside - low):
        return tissue
    return ndimage.binary_propagation(tissue, IN_PLANE, near & (image > between - (between - outside) / 4))
