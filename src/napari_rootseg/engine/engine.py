"""Running a model over a volume of any size."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from torch import Tensor

from napari_rootseg.engine.building import build_network
from napari_rootseg.engine.classifier import classifiers_of
from napari_rootseg.engine.devices import Device, is_out_of_memory, open_device
from napari_rootseg.engine.interpolate import interpolate_at
from napari_rootseg.engine.lines import LineUNet
from napari_rootseg.engine.model import Model
from napari_rootseg.engine.network import ConvBlock
from napari_rootseg.engine.sparse import SparseOutput, lines_from, voxels_from
from napari_rootseg.engine.tiling import Tile, cheapest_core, shrink, tiles_of
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.lazy import Box, box_shape, box_start, holds, whole_box, within
from napari_rootseg.io.volume import Shape, as_shape
from napari_rootseg.progress import Progress, portion, silent

Encoding = Callable[[Tensor], Tensor]
"""Turns logits, which it may overwrite, into the compact values that are kept. It treats each value alone."""


class Engine:
    """A model that is ready to run.

    Parameters
    ----------
    device : str
        "auto", "cpu", "cuda", "cuda:N" or "mps".
    tile : (z, y, x), optional
        The part of the volume that each pass fills. By default it follows the free memory.
    """

    def __init__(self, model: Model, device: str = "auto", tile: Shape | None = None) -> None:
        if tile is not None and (len(tile) != 3 or min(tile) < 1):
            raise RootsegError(f"The tile size {tile} must be three whole numbers above 0 (z, y, x).")
        self.architecture = model.description.network
        self.extra_inputs = model.description.extra_inputs
        self.facts = model.description.training_settings
        self.threshold = model.description.threshold
        self.classifiers = classifiers_of(model)
        self._tile = tile
        trained = build_network(model)

        def probe(candidate: Device) -> None:
            self._network = trained.for_inference(candidate.target, candidate.dtype)
            candidate.download(
                self._network(candidate.upload(np.zeros((1, self.architecture.in_channels, 3, 9, 9), np.float32)))
            )()

        self.device = open_device(device, probe)

    @torch.inference_mode()
    def predict(
        self, image: np.ndarray, encode: Encoding, progress: Progress = silent, box: Box | None = None
    ) -> np.ndarray:
        """Return the encoded maps of a normalised float32 ([channel,] z, y, x) `image`, as (map, z, y, x).

        With an aligned `box`, they cover only that.
        """
        upscale = self.architecture.upscale
        box = box or whole_box(image.shape[-3:])
        covered = tuple(slice(side.start * upscale, side.stop * upscale) for side in box)
        dtype = encode(torch.zeros(1)).numpy().dtype
        maps = np.empty((self.architecture.out_channels, *box_shape(covered)), dtype)
        arriving: deque[tuple[Box, Callable[[], np.ndarray]]] = deque()

        def store(leaving: int) -> None:
            while len(arriving) > leaving:
                point, wait = arriving.popleft()
                target = maps[:, *within(point, covered)]
                target[...] = wait()[tuple(map(slice, target.shape))]

        def fill(tile: Tile, window: Tensor) -> None:
            for point, logits in self._slabs(self._network.features(window), tile):
                arriving.append((point, self.device.download(self._network.unfold(encode(logits))[0])))
                store(leaving=1)

        self._each_tile(image, box, progress, fill)
        store(leaving=0)
        return maps

    @torch.inference_mode()
    def predict_sparse(
        self, image: np.ndarray, lowest: float, lowest_line: float, progress: Progress = silent, box: Box | None = None
    ) -> SparseOutput:
        """Like `predict`, for one map that is nearly empty. Only logits from `lowest` and `lowest_line` on are kept."""
        network = self._network
        shape = image.shape[-3:]

        def find(tile: Tile, window: Tensor) -> SparseOutput:
            cells = network.cells(window) if isinstance(network, LineUNet) else None
            slabs = self._slabs(cells.features if cells else network.features(window), tile)
            voxels = [voxels_from(logits, point, network.output_cell, lowest) for point, logits in slabs]
            lines = [lines_from(cells, tile, lowest_line)] if cells else []
            return SparseOutput.joined([*voxels, *lines])

        found = SparseOutput.joined(self._each_tile(image, box or whole_box(shape), progress, find))
        return found.inside(np.multiply(shape, self.architecture.upscale))

    @torch.inference_mode()
    def describe(self, image: np.ndarray, points: np.ndarray, progress: Progress, box: Box) -> np.ndarray:
        """Return the input and the features of every layer at the (n, 3) `points` of an `image`, which lie in `box`."""
        cell = np.array(self.architecture.cell)
        blocks = [module for module in self._network.modules() if isinstance(module, ConvBlock)]

        def sample(tile: Tile, window: Tensor) -> tuple[np.ndarray, np.ndarray]:
            rows = np.flatnonzero(holds(tile.core, np.rint(points)))
            coords = points[rows] - box_start(tile.window)
            columns = [interpolate_at(image[:, *tile.window], coords)]

            def keep(_block: object, _given: object, features: Tensor) -> None:
                stride = 2 ** np.round(np.log2(np.divide(window.shape[2:], features.shape[2:]).max() / cell.max()))
                values = features[0].float().cpu().numpy()
                columns.append(interpolate_at(values, (coords - (cell - 1) / 2) / (stride * cell)))

            with ExitStack() as hooks:
                for block in blocks:
                    hooks.enter_context(block.register_forward_hook(keep))
                self._network.features(window)
            return rows, np.hstack(columns)

        rows, features = zip(*self._each_tile(image, box, progress, sample), strict=True)
        return np.vstack(features)[np.argsort(np.concatenate(rows))]

    def _each_tile[Outcome](
        self, image: np.ndarray, box: Box, progress: Progress, work: Callable[[Tile, Tensor], Outcome]
    ) -> list[Outcome]:
        """Give `work` each tile of `box` with its window of `image`. Tiles that exhaust the memory are split."""
        architecture = self.architecture
        shape = as_shape(image.shape[-3:])
        image = image.reshape(-1, *shape)
        core = self._tile or cheapest_core(shape, architecture, self.device.tile_voxels(architecture), box)
        waiting = deque(tiles_of(box, core, shape, architecture))
        outcomes = []
        done = 0.0
        while waiting:
            tile = waiting[0]
            fraction = math.prod(box_shape(tile.core)) / math.prod(box_shape(box))
            try:
                with self._reporting(portion(progress, done, done + fraction)):
                    outcomes.append(work(tile, self.device.upload(image[:, *tile.window])[None]))
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                waiting = self._smaller(waiting, shape)
            else:
                waiting.popleft()
                done += fraction
        progress(1)
        return outcomes

    @contextmanager
    def _reporting(self, progress: Progress) -> Iterator[None]:
        """Reporting after each block keeps the bar moving, and Cancel quick, when one tile is the whole volume."""
        blocks = [module for module in self._network.modules() if isinstance(module, ConvBlock)]
        finished = itertools.count(1)
        with ExitStack() as hooks:
            for block in blocks:
                hooks.enter_context(
                    block.register_forward_hook(lambda *_: progress(next(finished) / (len(blocks) + 1)))
                )
            yield

    def _slabs(self, features: Tensor, tile: Tile) -> Iterator[tuple[Box, Tensor]]:
        """Yield the core's logits, by cell, a few slices at a time, so that they never exist as a whole."""
        network = self._network
        upscale = self.architecture.upscale
        features = features[:, *tile.core_cells(self.architecture.cell)]
        depth, *plane = (slice(side.start * upscale, side.stop * upscale) for side in tile.core)
        step = max(1, self.device.slab_values // (math.prod(features.shape[2:4]) * network.head_width))
        thickness = step * network.output_cell[0]
        for start, slab in zip(range(depth.start, depth.stop, thickness), features.split(step, 1), strict=True):
            yield (slice(start, min(start + thickness, depth.stop)), *plane), network.head(slab)

    def _smaller(self, tiles: deque[Tile], shape: Shape) -> deque[Tile]:
        """Split the tiles that are about as large as the first, which didn't fit."""
        failed = tiles[0].size
        smaller = deque(
            part for tile in tiles for part in shrink(tile, math.ceil(0.7 * failed), shape, self.architecture)
        )
        if smaller[0] == tiles[0]:
            raise RootsegError(
                f"The {self.device.target} ran out of memory on the smallest tile. Close other programs."
            )
        return smaller
