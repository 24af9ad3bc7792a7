"""Batches of training examples, drawn in this process or in several others."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from napari_rootseg.io.volume import Shape, as_shape

Example = tuple[np.ndarray, ...]
"""A normalised ([channel,] z, y, x) image, and then its targets."""

Examples = Callable[[np.random.Generator, Shape], Example]

THIN_CROP = 8


class Batches(IterableDataset[list[Tensor]]):
    """Endless batches of `size` examples, each as (batch, channel, z, y, x) images and then their targets."""

    def __init__(self, examples: Examples, crop: Shape, size: int, seed: Sequence[int]) -> None:
        self._examples = examples
        self._crop = crop
        self._size = size
        self._seed = seed

    def __iter__(self) -> Iterator[list[Tensor]]:
        worker = get_worker_info()
        rng = np.random.default_rng([*self._seed, worker.id] if worker else self._seed)
        while True:
            shape = _crop_shape(rng, self._crop)
            batch = [self._examples(rng, shape) for _ in range(self._size)]
            images, *targets = (torch.from_numpy(np.stack(part)) for part in zip(*batch, strict=True))
            yield [images.view(self._size, -1, *shape), *targets]

    def drawn_by(self, workers: int, device: torch.device) -> Iterator[list[Tensor]]:
        """One process draws too slowly for a GPU. With no `workers`, this process draws each batch when asked."""
        if not workers:
            return iter(self)
        return iter(DataLoader(self, batch_size=None, num_workers=workers, pin_memory=device.type == "cuda"))


def _crop_shape(rng: np.random.Generator, crop: Shape) -> Shape:
    """Mostly the full crop. Some are odd or thin, as stacks are, so that the network learns every kind of border."""
    full = np.array(crop)
    kind = rng.random()
    if kind < 0.05:
        return as_shape([int(rng.integers(2, THIN_CROP + 1)), *full[1:]])
    # Each new shape has its kernels compiled, so y and x are short by the same.
    return as_shape(full - rng.integers(0, [4, 8])[[0, 1, 1]] if kind < 0.35 else full)
