"""Finding the nuclei at every time point of a confocal stack."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from napari_rootseg.engine.classifier import classifiers_of
from napari_rootseg.engine.model import Model, checked_threshold, load_model
from napari_rootseg.engine.runner import Preview, Runner, gathered, starting_at
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.volume import MILLIMETRES, SYMBOLS, Shape, Unit, Volume
from napari_rootseg.memory import require_memory
from napari_rootseg.nuclei.detect.blocks import BlockDetections, joined
from napari_rootseg.nuclei.detect.candidates import Candidates
from napari_rootseg.nuclei.detect.inputs import is_local
from napari_rootseg.nuclei.detect.options import DetectOptions, Method
from napari_rootseg.nuclei.detect.upright import UNCHANGED, upright, upright_order
from napari_rootseg.nuclei.grid import grid_shape
from napari_rootseg.nuclei.marks import Annotations, new_marks
from napari_rootseg.nuclei.quality import saturated_fraction
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.progress import Progress, portion, silent

Examples = Sequence[tuple[Volume, Annotations]]

_FEWEST_PIXELS = 2.5
_BLOCK_VOXELS = 16e6  # Of the network's grid.
_BYTES_PER_VOXEL, _BYTES_PER_GRID_VOXEL = 40, 40
_USUAL_THRESHOLD = 0.5  # For the scores of every method but our own.


def detect_nuclei(
    stack: Volume,
    *,
    diameter: float | None = None,
    threshold: float | None = None,
    model: Model | Path | str | None = None,
    device: str = "auto",
    tile: Shape | None = None,
    learn_from: Sequence[tuple[Volume, Any]] = (),
    progress: Progress = silent,
    **options: Any,
) -> NucleiDetection:
    """Find the centre and the outline of each nucleus.

    Parameters
    ----------
    stack : Volume
        Nuclei must be brighter than their surroundings.
    diameter : float, optional
        Of a typical nucleus, in the stack's unit. By default that of a fine-tuned model, or else it is
        estimated, once for all time points.
    threshold : float, optional
        The score from which a nucleus counts. By default, the model's.
    model, device, tile, progress
        As for `segment_roots`. `tile` counts voxels of the network's grid, on which a nucleus is 4 x 8 x 8.
    learn_from : pairs of a Volume and its (n, 4) points
        For the classical methods that learn. The points are t, z, y, x in voxels.
    **options
        `method`, `tissue_only`, `smallest` and `search`, as the flags of `rootseg nuclei`.
    """
    examples = [
        (each, marks if isinstance(marks, Annotations) else Annotations(new_marks(marks))) for each, marks in learn_from
    ]
    runner = Runner(load_model("nuclei", model), device, tile)
    return detect_with(runner, stack, diameter, threshold, DetectOptions.checked(**options), examples, progress)


def detect_with(
    runner: Runner,
    volume: Volume,
    diameter: float | None,
    threshold: float | None,
    options: DetectOptions,
    examples: Examples,
    progress: Progress,
    first: int = 0,
    preview: Preview | None = None,
) -> NucleiDetection:
    """The time point `first` is done first."""
    is_ours = options.method is Method.UNET
    if diameter is None and options.method.uses_network:
        diameter = _taught_diameter(runner.model, volume)
    is_estimated = diameter is None
    usual = runner.model.description.threshold if is_ours else _USUAL_THRESHOLD
    threshold = checked_threshold(usual if threshold is None else threshold)
    # A classifier has learnt from stacks as they lie.
    source = volume
    order = UNCHANGED if options.method.learns else upright_order(volume.spacing)
    volume = source if order == UNCHANGED else upright(source)
    check_size(volume, diameter, is_ours)
    if diameter is None:
        from napari_rootseg.nuclei.detect.diameter.estimate import estimate_with

        fraction = 1 / (1 + max(2, volume.frame_count))
        diameter = estimate_with(runner, source, portion(progress, 0, fraction))
        progress = portion(progress, fraction, 1)
        check_size(volume, diameter, is_ours)
    is_taught = is_ours and bool(runner.model.classifiers)
    classifying = portion(progress, 0.6, 1)
    progress = portion(progress, 0, 0.6) if is_taught else progress
    channels = len(volume.channels_at(0))
    times = starting_at(first, volume.frame_count)
    owners: list[int] = []
    outcomes: Iterator[tuple[int, BlockDetections]] = iter(())
    if diameter is not None and options.method.uses_network:
        owners, outcomes = _network_parts(runner, source, times, diameter, options, progress)
    elif diameter is not None:
        from napari_rootseg.nuclei.baselines.methods import classical_parts

        owners = times
        outcomes = enumerate(classical_parts(volume, times, diameter, options, examples, progress))

    @functools.cache
    def candidates(*parts: BlockDetections) -> Candidates:
        if not parts or diameter is None:
            return Candidates.none(source.shape, channels)
        found = joined(parts, volume.shape, grid_shape(volume.shape, volume.spacing, diameter), channels)
        if options.tissue_only is None:
            found = replace(found, seen_tissue=found.outline)
        return (found if options.tissue_only else replace(found, outline=None)).turned(order)

    def result(done: dict[int, BlockDetections]) -> NucleiDetection:
        parts: list[list[BlockDetections]] = [[] for _ in times]
        for index in sorted(done):
            parts[owners[index]].append(done[index])
        run = (
            runner.record()
            if options.method.uses_network
            else replace(runner.record(), model_name=options.method, model_sha256="", device="cpu")
        )
        return NucleiDetection(
            source, run, threshold, diameter, is_estimated, tuple(candidates(*each) for each in parts), options
        )

    found = gathered(outcomes, len(owners), result, preview)
    if is_taught:
        found = _classified(runner, found, classifying)
    saturated = saturated_fraction(volume, int(np.argmax(found.counts)))
    classifying(1)
    is_empty = is_estimated and not any(len(each.scores) for each in found.candidates)
    return replace(found, saturated=saturated, diameter=None if is_empty else diameter)


def _taught_diameter(model: Model, volume: Volume) -> float | None:
    """A fine-tuned model knows its nuclei at one size. One of release 0.2.0 estimates it, as it always has."""
    facts = model.description.training_settings
    if "diameter" not in facts or "unit" not in facts or not is_local(model.description.network):
        return None
    millimetres = cast(float, facts["diameter"]) * MILLIMETRES[cast(Unit, facts["unit"])]
    return float(f"{millimetres / MILLIMETRES[volume.unit]:.6g}")


def check_size(volume: Volume, diameter: float | None, in_blocks: bool = False) -> None:
    """Unless it is searched `in_blocks`, a time point must fit in memory."""
    needed = 0.0 if in_blocks else _BYTES_PER_VOXEL * math.prod(volume.shape)
    if diameter is not None:
        low = _FEWEST_PIXELS * min(volume.spacing)
        high = np.multiply(volume.shape, volume.spacing).max()
        if not low <= diameter <= high:
            raise RootsegError(
                f"{volume.source}: the diameter must lie between {low:.3g} and {high:.3g} {SYMBOLS[volume.unit]} for "
                f"this stack, but is {diameter:g}. Correct it or the voxel size, or let the diameter be estimated."
            )
        voxels = math.prod(grid_shape(volume.shape, volume.spacing, diameter))
        needed += _BYTES_PER_GRID_VOXEL * min(voxels, _BLOCK_VOXELS if in_blocks else math.inf)
    require_memory(needed, volume.source, "Check the diameter and the voxel size, or crop the stack.")


def _network_parts(
    runner: Runner, volume: Volume, times: list[int], diameter: float, options: DetectOptions, progress: Progress
) -> tuple[list[int], Iterator[tuple[int, BlockDetections]]]:
    """Return the time point of each block, and the blocks' parts as they are done."""
    from napari_rootseg.nuclei.detect.network import find_in_block, surveyed_blocks

    most = _BLOCK_VOXELS if options.method is Method.UNET else math.inf
    items = surveyed_blocks(runner, volume, times, diameter, portion(progress, 0, 0.05), most)
    find = functools.partial(find_in_block, diameter=diameter, options=options)
    return [block.t for block, _ in items], runner.map(find, volume, items, portion(progress, 0.05, 1))


def described(runner: Runner, found: NucleiDetection, progress: Progress) -> list[np.ndarray | None]:
    """Return for each time point the features of its candidates, or None if it has none."""
    from napari_rootseg.nuclei.detect.describing import features_of

    return features_of(runner, found.source, found.candidates, 2 * found.radius, _BLOCK_VOXELS, progress)


def _classified(runner: Runner, found: NucleiDetection, progress: Progress) -> NucleiDetection:
    from napari_rootseg.nuclei.detect.describing import classified

    classifiers = classifiers_of(runner.model)
    frames = zip(found.candidates, described(runner, found, progress), strict=True)
    return replace(found, candidates=tuple(classified(*frame, classifiers) for frame in frames), run=runner.record())
