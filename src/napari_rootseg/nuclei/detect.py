"""Finding the nuclei at every time point of a confocal stack."""

import math
from pathlib import Path

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.memory import require_memory
from napari_rootseg.nuclei.candidates import Candidates
from napari_rootseg.nuclei.decode import find_candidates
from napari_rootseg.nuclei.diameter import estimate_diameter
from napari_rootseg.nuclei.grid import grid_shape
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.progress import Progress, nth, portion, silent
from napari_rootseg.stacks.volume import SYMBOLS, Shape, Volume
from napari_rootseg.unet.engine import Engine
from napari_rootseg.unet.model import Model, checked_threshold, load_model

_FEWEST_PIXELS = 2.5
_BYTES_PER_VOXEL, _BYTES_PER_GRID_VOXEL = 12, 36


def detect_nuclei(
    stack: Volume,
    *,
    diameter: float | None = None,
    threshold: float | None = None,
    model: Model | Path | str | None = None,
    device: str = "auto",
    tile: Shape | None = None,
    progress: Progress = silent,
) -> NucleiDetection:
    """Find the centre and the outline of each nucleus.

    Parameters
    ----------
    stack : Volume
        Nuclei must be brighter than their surroundings.
    diameter : float, optional
        Of a typical nucleus, in the stack's unit. By default it is estimated, once for all time points.
    threshold : float, optional
        The score from which a nucleus counts. By default, the model's.
    model, device, tile, progress
        As for `segment_roots`. `tile` counts voxels of the network's grid, on which a nucleus is 4 x 8 x 8.
    """
    model = load_model("nuclei", model)
    threshold = checked_threshold(model.description.threshold if threshold is None else threshold)
    check_size(stack, diameter)
    engine = Engine(model, device, tile)
    is_estimated = diameter is None
    if diameter is None:
        share = 1 / (1 + max(2, stack.frame_count))
        diameter = estimate_diameter(stack, engine, portion(progress, 0, share))
        progress = portion(progress, share, 1)
        check_size(stack, diameter)
    if diameter is None:
        candidates = (Candidates.none(stack.shape),) * stack.frame_count
    else:
        candidates = tuple(
            find_candidates(stack.frame(t), stack.spacing, diameter, engine, nth(progress, t, stack.frame_count))
            for t in range(stack.frame_count)
        )
    progress(1)
    return NucleiDetection(stack, engine.record(), threshold, diameter, is_estimated, candidates)


def check_size(stack: Volume, diameter: float | None) -> None:
    needed = _BYTES_PER_VOXEL * math.prod(stack.shape)
    if diameter is not None:
        low, high = _FEWEST_PIXELS * min(stack.spacing), np.multiply(stack.shape, stack.spacing).max()
        if not low <= diameter <= high:
            raise RootsegError(
                f"{stack.source}: the diameter must lie between {low:.3g} and {high:.3g} {SYMBOLS[stack.unit]} for "
                f"this stack, but is {diameter:g}. Correct it or the voxel size, or let the diameter be estimated."
            )
        needed += _BYTES_PER_GRID_VOXEL * math.prod(grid_shape(stack.shape, stack.spacing, diameter))
    require_memory(needed, stack.source, "Check the diameter and the voxel size, or crop the stack.")
