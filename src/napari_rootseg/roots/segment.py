"""From an MRI scan to the probability of root at twice its resolution."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from napari_rootseg.errors import RootsegError
from napari_rootseg.memory import require_memory
from napari_rootseg.progress import Progress, nth, silent
from napari_rootseg.roots.inputs import Grid
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.roots.specks import doubt_specks
from napari_rootseg.stacks.volume import Shape, Volume
from napari_rootseg.unet.engine import Engine
from napari_rootseg.unet.model import Model, checked_threshold, load_model

_SMALLEST_SCAN_MM, _LARGEST_VOXEL_MM = 1.5, 20
_BYTES_PER_VOXEL = 16  # For the probability and the mask, at eight voxels each.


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
        For a model that was trained with one: a later scan of the same pot, aligned with `scan`. By default the next
        time point, or the file `STEM.later.tif` beside the scan's.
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
    model = load_model("roots", model)
    threshold = checked_threshold(model.description.threshold if threshold is None else threshold)
    check_size(scan)
    engine = Engine(model, device, tile)
    grid, frames = Grid(scan), []
    for t in range(scan.frame_count):
        image = grid.image(t, model.description.extra_inputs, later)
        frames.append(grid.on_scan(engine.predict(image, to_percent, nth(progress, t, scan.frame_count))[0]))
        doubt_specks(frames[-1], scan.spacing_mm)
    return RootSegmentation(scan, engine.record(), threshold, np.stack(frames) if scan.has_time else frames[0])


def check_size(scan: Volume) -> None:
    extent = np.multiply(scan.shape, scan.spacing_mm)
    if extent.max() < _SMALLEST_SCAN_MM or max(scan.spacing_mm) > _LARGEST_VOXEL_MM:
        raise RootsegError(
            f"{scan.source}: with this voxel size it measures {' x '.join(f'{side:.3g}' for side in extent)} mm, "
            "which is not an MRI scan of a pot. Correct the voxel size or its unit."
        )
    needed = _BYTES_PER_VOXEL * math.prod(scan.data.shape)
    require_memory(needed, scan.source, "Crop the scan, or segment its time points one by one.")


def to_percent(logits: Tensor) -> Tensor:
    return logits.sigmoid_().mul_(100).to(torch.uint8)
