"""Cutting a volume into tiles whose results join without a seam."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from napari_rootseg.stacks.volume import Shape, whole
from napari_rootseg.unet.architecture import Architecture

Box = tuple[slice, ...]


@dataclass(frozen=True)
class Tile:
    """The network reads the `window` and its result is kept in the `core`, both boxes of the volume."""

    core: Box
    window: Box

    @property
    def size(self) -> int:
        return math.prod(side.stop - side.start for side in self.window)


def tiles_of(box: Box, core_shape: Shape, shape: Shape, architecture: Architecture) -> list[Tile]:
    """Cover an aligned `box` of a volume of `shape` with cores of `core_shape`, rounded up to the alignment."""
    cores, windows = [], []
    for side, size, limit, step, halo in zip(
        box, core_shape, shape, architecture.alignment, architecture.halo, strict=True
    ):
        size += -size % step
        cores.append([slice(start, min(start + size, side.stop)) for start in range(side.start, side.stop, size)])
        windows.append([slice(max(core.start - halo, 0), min(core.stop + halo, limit)) for core in cores[-1]])
    return [Tile(*pair) for pair in zip(itertools.product(*cores), itertools.product(*windows), strict=True)]


def cheapest_core(shape: Shape, architecture: Architecture, most_voxels: float) -> Shape:
    """Return the core that repeats the least work in windows of at most `most_voxels`, or else the smallest."""
    cores, windows, totals = [], [], []
    for size, step, halo in zip(shape, architecture.alignment, architecture.halo, strict=True):
        steps = math.ceil(size / step)
        core = np.unique(np.ceil(steps / np.arange(1, steps + 1))) * step
        count = np.ceil(size / core)
        cores.append(core)
        windows.append(np.minimum(size, core + halo * np.minimum(count - 1, 2)))
        totals.append(size + 2 * halo * (count - 1))
    window, total = (math.prod(np.ix_(*sides)) for sides in (windows, totals))
    best = np.unravel_index(
        np.where(window <= max(most_voxels, np.min(window)), total, np.inf).argmin(), np.shape(window)
    )
    return whole(core[index] for core, index in zip(cores, best, strict=True))


def shrink(tile: Tile, below: int, shape: Shape, architecture: Architecture) -> list[Tile]:
    """Halve `tile` until each window has fewer than `below` voxels, or can get no smaller."""
    if tile.size < below:
        return [tile]
    sides = np.array([side.stop - side.start for side in tile.core])
    halvings = [
        tiles_of(tile.core, whole(np.where(np.arange(3) == axis, np.ceil(sides / 2), sides)), shape, architecture)
        for axis in np.flatnonzero(sides > architecture.alignment)
    ]
    if not halvings:
        return [tile]
    halves = min(halvings, key=lambda parts: max(part.size for part in parts))
    return [part for half in halves for part in shrink(half, below, shape, architecture)]
