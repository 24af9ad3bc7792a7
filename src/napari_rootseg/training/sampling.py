"""Choosing where to cut crops."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from napari_rootseg.io.volume import Shape
from napari_rootseg.training.options import Options, Sampling


def crop_sums(values: np.ndarray, crop: Sequence[int]) -> np.ndarray:
    """Return the sum of `values` in the crop at every start, from a summed-volume table that is built axis by axis."""
    for axis, size in enumerate(np.minimum(crop, values.shape)):
        table = np.insert(np.cumsum(np.moveaxis(values, axis, 0), 0, dtype=np.int32), 0, 0, axis=0)
        values = np.moveaxis(table[size:] - table[:-size], 0, axis)
    return values


class CropSampler:
    """Draws from all crops of several volumes. Each has a mask of its `foregrounds`, and one of all that is `marked`.

    A draw is a volume's index, the crop's start, and the factor for its loss.
    """

    def __init__(
        self, foregrounds: Sequence[np.ndarray], marked: Sequence[np.ndarray], crop: Shape, options: Options
    ) -> None:
        self._corrects = options.sampling is Sampling.IMPORTANCE
        self._shapes = []
        self._running_sums = []
        for mask in foregrounds if self._corrects else marked:
            fractions = crop_sums(mask, crop) / np.float32(np.minimum(crop, mask.shape).prod())
            if options.sampling is Sampling.MARKED:
                # The root gives sparse marks their turn beside dense ones, and each volume counts by its marks.
                chances = np.sqrt(fractions) + 1e-9
                chances *= np.sqrt(mask.sum() + 1) / chances.sum()
            else:
                chances = fractions + options.sampling_offset if self._corrects else np.ones_like(fractions)
            self._shapes.append(chances.shape)
            self._running_sums.append(np.cumsum(chances, dtype=float))
        self._totals = np.array([sums[-1] for sums in self._running_sums])
        self._mean_chance = self._totals.sum() / max(1, sum(map(len, self._running_sums)))

    def draw(self, rng: Generator) -> tuple[int, np.ndarray, float]:
        volume = int(rng.choice(len(self._totals), p=self._totals / self._totals.sum()))
        sums = self._running_sums[volume]
        flat = int(np.searchsorted(sums, rng.uniform(0, sums[-1])))
        importance = (sums[flat] - (sums[flat - 1] if flat else 0)) / self._mean_chance
        return volume, np.array(np.unravel_index(flat, self._shapes[volume])), 1 / importance if self._corrects else 1
