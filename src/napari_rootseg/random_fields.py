"""Random fields and draws that both simulators use."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy import ndimage


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def chance(rng: Generator, probability: float) -> bool:
    return bool(rng.random() < probability)


def any_of[Item](rng: Generator, choices: Sequence[Item]) -> Item:
    return choices[int(rng.integers(len(choices)))]


def white_noise(rng: Generator, shape: Sequence[int]) -> np.ndarray:
    return rng.standard_normal(tuple(shape), np.float32)


def smooth_noise(rng: Generator, shape: Sequence[int], sigma: float | Sequence[float] | np.ndarray) -> np.ndarray:
    """Return noise of about unit variance, correlated over `sigma` voxels. Wide noise is drawn coarse and stretched."""
    sigmas = np.broadcast_to(np.asarray(sigma, float), len(shape))
    steps = np.maximum(1, sigmas)
    coarse = [size if step == 1 else int(size / step) + 6 for size, step in zip(shape, steps, strict=True)]
    field = ndimage.gaussian_filter(white_noise(rng, coarse), sigmas / steps, mode="wrap", truncate=2.5)
    field /= field.std()
    for axis in np.flatnonzero(steps > 1)[::-1].tolist():
        fraction, index = np.modf(np.arange(shape[axis]) / steps[axis])
        weight = fraction.astype(np.float32).reshape(-1, *[1] * (len(shape) - 1 - axis))
        below = field.take(index.astype(int), axis)
        field = below + weight * (field.take(index.astype(int) + 1, axis) - below)
    return field


def offsets_near(
    centre: np.ndarray, reach: np.ndarray | float, shape: Sequence[int]
) -> tuple[tuple[slice, ...], list[np.ndarray]]:
    """Return the box of voxels within `reach` of `centre`, and their offsets from it along each axis, to broadcast."""
    starts = np.clip(np.ceil(centre - reach), 0, shape).astype(int)
    stops = np.clip(np.floor(centre + reach) + 1, starts, shape).astype(int)
    box = tuple(map(slice, starts, stops))
    return box, [(grid - at).astype(np.float32) for grid, at in zip(np.ogrid[box], centre, strict=True)]


def add_specks(
    rng: Generator, image: np.ndarray, count: int, sigma: np.ndarray, brightness: float, rim: float = 0
) -> None:
    """Add round spots of up to about `sigma` voxels. A `rim` above 0 rings each with dark."""
    for _ in range(count):
        widths = np.maximum(sigma * rng.uniform(0.45, 1) * rng.uniform(0.8, 1.2, 3), 0.35)
        box, offsets = offsets_near(rng.uniform(0, image.shape) - 0.5, 4 * widths, image.shape)
        squared = sum((offset / width) ** 2 for offset, width in zip(offsets, widths, strict=True))
        image[box] += brightness * rng.uniform(0.3, 1) * (np.exp(-squared / 2) - rim * np.exp(-squared / 8))


@dataclass(frozen=True)
class Turn:
    """Flips the first three axes of arrays, and perhaps swaps y and x, always in the same way."""

    flips: tuple[int, ...]
    order: tuple[int, int, int]

    @classmethod
    def random(cls, rng: Generator, may_swap: bool = True) -> Self:
        flips = tuple(np.flatnonzero(rng.random(3) < 0.5).tolist())
        return cls(flips, (0, 2, 1) if chance(rng, 0.5) and may_swap else (0, 1, 2))

    def __call__(self, array: np.ndarray) -> np.ndarray:
        return np.flip(array, self.flips).transpose(*self.order, *range(3, array.ndim))

    def vectors(self, vectors: np.ndarray) -> np.ndarray:
        """Turn (..., 3) directions."""
        matrix = np.eye(3, dtype=vectors.dtype)
        matrix[list(self.flips)] *= -1
        return (vectors.reshape(-1, 3) @ matrix[:, self.order]).reshape(vectors.shape)


class Pool[Item]:
    """Keeps the last `size` things that `make` made, and makes another about once in so many `uses`."""

    def __init__(self, make: Callable[[Generator], Item], size: int, uses: int) -> None:
        self._make = make
        self._uses = uses
        self._items: deque[Item] = deque(maxlen=size)

    def draw(self, rng: Generator) -> Item:
        # A small pool grows sooner, or the first steps would all see the same thing.
        if not self._items or chance(rng, 1 / min(self._uses, 2 * len(self._items))):
            self._items.append(self._make(rng))
        return any_of(rng, self._items)


def random_window(rng: Generator, source: Sequence[int], shape: Sequence[int]) -> tuple[np.ndarray, ...]:
    """Return an index that cuts `shape` from an array of shape `source`, flipped at random, mirrored if too small."""
    indices = []
    for have, want in zip(source, shape, strict=True):
        index = np.pad(np.arange(have), (0, max(0, want - have)), "symmetric")
        start = rng.integers(len(index) - want + 1)
        indices.append(index[start : start + want][:: rng.choice([-1, 1])])
    return np.ix_(*indices)
