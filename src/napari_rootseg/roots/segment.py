"""From an MRI scan to the probability of root at twice its resolution."""

import functools
import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.memory import require_memory
from napari_rootseg.progress import Progress, portion, silent
from napari_rootseg.roots.inputs import Grid
from napari_rootseg.roots.normalise import Scale
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.stacks.lazy import box_start, within
from napari_rootseg.stacks.sparse import SparseMap
from napari_rootseg.stacks.volume import Shape, Volume
from napari_rootseg.unet.model import LOWEST_PERCENT, Model, checked_threshold, load_model
from napari_rootseg.unet.runner import Preview, Runner, gathered, starting_at
from napari_rootseg.unet.tiling import Block, blocks_of

if TYPE_CHECKING:
    from torch import Tensor

    from napari_rootseg.unet.engine import Engine

_SMALLEST_SCAN_MM, _LARGEST_VOXEL_MM = 1.5, 20
_BLOCK_VOXELS = 30e6
_BYTES_PER_VOXEL = 28  # The image, and eight voxels each of the probability and of a mask.


def segment_roots(
    scan: Volume,
    *,
    later: Volume | None = None,
    threshold: float | None = None,
    model: Model | Path | str | None = None,
    device: str = "auto",
    tile: Shape | None = None,
    progress: Progress = silent,
) -> RootSegmentation:
    """Find the roots in an MRI scan.

    Parameters
    ----------
    scan : Volume
        Roots must be brighter than the soil. Each time point is treated alone.
    later : Volume, optional
        For a model that was trained with one: a later scan of the same pot, which is aligned with `scan` first. By
        default the next time point, or the file `STEM.later.tif` beside the scan's.
    threshold : float, optional
        The probability from which a voxel is root. By default, the model's.
    model : folder, optional
        By default, the bundled model.
    device : "auto", "cpu", "cuda", "cuda:N" or "mps"
    tile : (z, y, x), optional
        How many voxels each pass of the network fills. By default it follows the free memory.
    progress : callable, optional
        Called with the share done. An exception raised in it stops the work.
    """
    return segment_with(Runner(load_model("roots", model), device, tile), scan, threshold, progress, later=later)


def segment_with(
    runner: Runner,
    scan: Volume,
    threshold: float | None,
    progress: Progress,
    first: int = 0,
    preview: Preview | None = None,
    later: Volume | None = None,
) -> RootSegmentation:
    """The time point `first` is done first."""
    description, grid = runner.model.description, Grid(scan)
    threshold = checked_threshold(description.threshold if threshold is None else threshold)
    most = math.inf if description.extra_inputs else _BLOCK_VOXELS
    check_size(scan, most)
    times = starting_at(first, scan.frame_count)
    blocks = [block for t in times for block in blocks_of(t, grid.shape, description.network, (0, 0, 0), most)]
    share, scales = 0.0, {}
    if len(blocks) > len(times):
        share = 0.03
        scales = dict(zip(times, runner.all(_scale, scan, times, portion(progress, 0, share)), strict=True))
    work = functools.partial(_segment_block, scales=scales, later=later)

    @functools.cache
    def joined(*parts: SparseMap) -> SparseMap:
        return parts[0] if parts and not scales else grid.finished(SparseMap.joined(grid.fine_shape, parts))

    def result(done: dict[int, SparseMap]) -> RootSegmentation:
        parts: list[list[SparseMap]] = [[] for _ in times]
        for index, part in done.items():
            parts[blocks[index].t].append(part)
        return RootSegmentation(scan, runner.record(), threshold, tuple(joined(*each) for each in parts))

    return gathered(runner.map(work, scan, blocks, portion(progress, share, 1)), len(blocks), result, preview)


def check_size(scan: Volume, most_voxels: float = math.inf) -> None:
    extent = np.multiply(scan.shape, scan.spacing_mm)
    if extent.max() < _SMALLEST_SCAN_MM or max(scan.spacing_mm) > _LARGEST_VOXEL_MM:
        raise RootsegError(
            f"{scan.source}: with this voxel size it measures {' x '.join(f'{side:.3g}' for side in extent)} mm, "
            "which is not an MRI scan of a pot. Correct the voxel size or its unit."
        )
    needed = _BYTES_PER_VOXEL * min(math.prod(scan.shape), most_voxels)
    require_memory(needed, scan.source, "Close other programs, or crop the scan.")


def to_percent(logits: "Tensor") -> "Tensor":
    return logits.sigmoid_().mul_(100).byte()


def _scale(scan: Volume, _engine: "Engine", t: int, _progress: Progress) -> Scale:
    return Scale.of(Grid(scan).view(t))


def _segment_block(
    scan: Volume, engine: "Engine", block: Block, progress: Progress, scales: dict[int, Scale], later: Volume | None
) -> SparseMap:
    """A block that is a whole time point is finished here. The others are once they have been joined."""
    grid = Grid(scan)
    if block.t in scales:
        image = scales[block.t].applied(np.ascontiguousarray(grid.view(block.t)[block.window]))
    else:
        image = grid.image(block.t, engine.extra_inputs, later)
    found = SparseMap.of(
        engine.predict(image, to_percent, progress, within(block.core, block.window))[0], LOWEST_PERCENT
    )
    if block.t not in scales:
        return grid.finished(found)
    voxels = found.voxels + 2 * box_start(block.core)
    return SparseMap(grid.fine_shape, np.ravel_multi_index(tuple(voxels.T), grid.fine_shape), found.values)
