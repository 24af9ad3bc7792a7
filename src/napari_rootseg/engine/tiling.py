"""Cutting a volume into tiles whose results join without a seam."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.io.lazy import Box, box_shape, grown, whole_box, within
from napari_rootseg.io.volume import Shape, as_shape


@dataclass(frozen=True)
class Tile:
    """The network reads the `window` and its result is kept in the `core`, both boxes of the volume."""

    core: Box
    window: Box

    @property
    def size(self) -> int:
        return math.prod(box_shape(self.window))

    def core_cells(self, cell: Shape) -> Box:
        """Where the core lies among the window's cells."""
        sides = zip(within(self.core, self.window), cell, strict=True)
        return tuple(slice(side.start // size, math.ceil(side.stop / size)) for side, size in sides)


@dataclass(frozen=True)
class Block:
    """A part of one time point that is worked on by itself.

    Its `core` is kept. What is found there depends on the network's maps `around` it, and those on the `window`.
    """

    t: int
    core: Box
    around: Box
    window: Box


def blocks_of(t: int, shape: Shape, architecture: Architecture, margin: Iterable[float], most: float) -> list[Block]:
    """Cut a time point into blocks with about `most` voxels, a `margin` included."""
    steps = np.array(architecture.alignment)
    margins = np.ceil(np.divide(list(margin), steps)).astype(int) * steps
    counts = np.ones(3)
    while True:
        core = np.ceil(shape / counts / steps) * steps
        gains = np.where(core > np.maximum(margins, steps), core / (margins + architecture.halo), 0)
        if np.minimum(core + 2 * margins, shape).prod() <= most or not gains.any():
            break
        counts[gains.argmax()] += 1
    blocks = []
    for tile in tiles_of(whole_box(shape), as_shape(core), shape, architecture):
        around = grown(tile.core, margins.tolist(), shape)
        blocks.append(Block(t, tile.core, around, grown(around, architecture.halo, shape)))
    return blocks


def tiles_of(box: Box, core_shape: Shape, shape: Shape, architecture: Architecture) -> list[Tile]:
    """Cover an aligned `box` of a volume of `shape` with cores of `core_shape`, rounded up to the alignment."""
    sides = []
    for side, size, step in zip(box, core_shape, architecture.alignment, strict=True):
        size += -size % step
        sides.append([slice(start, min(start + size, side.stop)) for start in range(side.start, side.stop, size)])
    return [Tile(core, grown(core, architecture.halo, shape)) for core in itertools.product(*sides)]


def cheapest_core(shape: Shape, architecture: Architecture, most_voxels: float, box: Box | None = None) -> Shape:
    """Return the core that covers `box` with the least work in windows of `most_voxels`, or else the smallest."""
    cores = []
    windows = []
    totals = []
    sizes = box_shape(box) if box else shape
    for size, limit, step, halo in zip(sizes, shape, architecture.alignment, architecture.halo, strict=True):
        steps = math.ceil(size / step)
        core = np.unique(np.ceil(steps / np.arange(1, steps + 1))) * step
        count = np.ceil(size / core)
        cores.append(core)
        windows.append(np.minimum(limit, core + np.minimum(limit - size + halo * (count - 1), 2 * halo)))
        totals.append(limit + 2 * halo * (count - 1))
    window, total = (math.prod(np.ix_(*sides)) for sides in (windows, totals))
    best = np.unravel_index(
        np.where(window <= max(most_voxels, np.min(window)), total, np.inf).argmin(), np.shape(window)
    )
    return as_shape(core[index] for core, index in zip(cores, best, strict=True))


def shrink(tile: Tile, below: int, shape: Shape, architecture: Architecture) -> list[Tile]:
    """Halve `tile` until each window has fewer than `below` voxels, or can get no smaller."""
    if tile.size < below:
        return [tile]
    sides = np.array(box_shape(tile.core))
    halvings = [
        tiles_of(tile.core, as_shape(np.where(np.arange(3) == axis, np.ceil(sides / 2), sides)), shape, architecture)
        for axis in np.flatnonzero(sides > architecture.alignment)
    ]
    if not halvings:
        return [tile]
    halves = min(halvings, key=lambda parts: max(part.size for part in parts))
    return [part for half in halves for part in shrink(half, below, shape, architecture)]
