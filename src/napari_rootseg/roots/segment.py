"""From an MRI scan to the probability of root at twice its resolution."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit, logit

from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.engine.classifier import Classifier, classifiers_of
from napari_rootseg.engine.model import LOWEST_PERCENT, LOWEST_THRESHOLD, Model, checked_threshold, load_model
from napari_rootseg.engine.runner import Preview, Runner, gathered, starting_at
from napari_rootseg.engine.sparse import SparseOutput
from napari_rootseg.engine.tiling import Block, blocks_of
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.lazy import Box, box_start, whole_box, within
from napari_rootseg.io.sparse import SparseMap
from napari_rootseg.io.volume import Shape, Triple, Volume, as_shape
from napari_rootseg.memory import require_memory
from napari_rootseg.progress import Progress, nth, portion, silent
from napari_rootseg.roots.axes import LOWEST_LOGIT, axis_evidence
from napari_rootseg.roots.branches import Branches
from napari_rootseg.roots.cells import CELL
from napari_rootseg.roots.finding import Finding, TraceSettings
from napari_rootseg.roots.grid import Grid, most_voxels
from napari_rootseg.roots.inputs import Survey, network_input
from napari_rootseg.roots.pot import Pot
from napari_rootseg.roots.quality import Quality
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.roots.tracer.shaping import at_threshold
from napari_rootseg.roots.tree.tracing import Tracing

if TYPE_CHECKING:
    from napari_rootseg.engine.engine import Engine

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
        The confidence from which a root counts. By default, the model's.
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
    description = runner.model.description
    threshold = checked_threshold(description.threshold if threshold is None else threshold)
    most = math.inf if description.extra_inputs else _BLOCK_VOXELS
    check_size(scan, most)
    classifiers = classifiers_of(runner.model)
    classifying = portion(progress, 0.6, 1)
    progress = portion(progress, 0, 0.6) if classifiers else progress
    times = starting_at(first, scan.frame_count)
    nothing = Finding.of(scan, SparseMap.joined(as_shape(np.multiply(scan.shape, 2)), []), None, Pot.everything(scan))

    def result(done: dict[int, tuple[Finding, Quality]]) -> RootSegmentation:
        by_time = {times[index]: outcome for index, outcome in done.items()}
        findings, qualities = zip(*(by_time.get(t, (nothing, None)) for t in sorted(times)), strict=True)
        return RootSegmentation(scan, runner.record(), threshold, findings, qualities)

    if most_voxels(scan) <= most:
        outcomes = runner.map(functools.partial(_segment_frame, later=later), scan, times, progress)
    else:
        outcomes = enumerate(
            _segment_in_blocks(runner, scan, t, nth(progress, index, len(times))) for index, t in enumerate(times)
        )
    found = gathered(outcomes, len(times), result, preview)
    return _classified(runner, found, classifying) if classifiers else found


def described(runner: Runner, found: RootSegmentation, progress: Progress) -> list[np.ndarray | None]:
    """Return for each time point the features of its branches, or None if it has none."""
    check_size(found.source)
    frames = [(t, each.candidates) for t, each in enumerate(found.findings)]
    return runner.all(_describe, found.source, frames, progress)


def _describe(scan: Volume, engine: "Engine", item: tuple[int, Tracing], progress: Progress) -> np.ndarray | None:
    t, candidates = item
    if not len(candidates.points):
        return None
    survey = Survey.of(scan, frame := scan.view(t))
    image = network_input(scan, t, frame, survey, engine.extra_inputs)
    return _features(candidates, image, survey.grid, engine, progress)


def _features(candidates: Tracing, image: np.ndarray, grid: Grid, engine: "Engine", progress: Progress) -> np.ndarray:
    shape = image.shape[1:]
    coords = ((candidates.points - grid.origin) @ np.linalg.inv(grid.steps)).clip(0, np.subtract(shape, 1))
    return Branches(candidates).features(engine.describe(image, coords, progress, whole_box(shape)))


def _taught(finding: Finding, features: np.ndarray | None, classifiers: Sequence[Classifier]) -> Finding:
    if features is not None:
        for classifier in classifiers:
            finding = finding.taught(Branches(finding.candidates).lesson(classifier.shifts(features)))
    return finding


def _classified(runner: Runner, found: RootSegmentation, progress: Progress) -> RootSegmentation:
    frames = zip(found.findings, described(runner, found, progress), strict=True)
    findings = tuple(_taught(*frame, classifiers_of(runner.model)) for frame in frames)
    return replace(found, findings=findings, run=runner.record())


def found_on_grid(image: np.ndarray, spacing: Triple, engine: "Engine") -> Finding:
    """Search an `image` that is the network's input already."""
    grid = Grid.as_it_is(image.shape[1:], spacing)
    finding = finding_from(predicted(engine, image), grid, Pot.everything(grid.scan), engine.architecture)
    if not (engine.classifiers and len(finding.candidates.points)):
        return finding
    return _taught(finding, _features(finding.candidates, image, grid, engine, silent), engine.classifiers)


def predicted(engine: "Engine", image: np.ndarray, progress: Progress = silent, box: Box | None = None) -> SparseOutput:
    return engine.predict_sparse(image, float(logit(LOWEST_THRESHOLD)), LOWEST_LOGIT, progress, box)


def finding_from(output: SparseOutput, grid: Grid, pot: Pot, network: Architecture) -> Finding:
    percent = np.maximum(100 * expit(output.logits), LOWEST_PERCENT).astype(np.uint8)
    evidence = axis_evidence(output, grid) if network.line_channels else None
    answer = grid.to_scan(output.voxels, percent, LOWEST_PERCENT)
    return Finding.of(grid.scan, answer, evidence, pot).traced(TraceSettings())


def check_size(scan: Volume, most: float = math.inf) -> None:
    extent = np.multiply(scan.shape, scan.spacing_mm)
    if extent.max() < _SMALLEST_SCAN_MM or max(scan.spacing_mm) > _LARGEST_VOXEL_MM:
        raise RootsegError(
            f"{scan.source}: with this voxel size it measures {' x '.join(f'{side:.3g}' for side in extent)} mm, "
            "which is not an MRI scan of a pot. Correct the voxel size or its unit."
        )
    needed = _BYTES_PER_VOXEL * min(math.prod(scan.shape), most)
    require_memory(needed, scan.source, "Close other programs, or crop the scan.")


def _segment_frame(
    scan: Volume, engine: "Engine", t: int, progress: Progress, later: Volume | None
) -> tuple[Finding, Quality]:
    frame = scan.view(t)
    survey = Survey.of(scan, frame)
    image = network_input(scan, t, frame, survey, engine.extra_inputs, later)
    output = predicted(engine, image, portion(progress, 0.1, 0.85))
    return _finished(output, scan, frame, survey, engine.architecture)


def _segment_in_blocks(runner: Runner, scan: Volume, t: int, progress: Progress) -> tuple[Finding, Quality]:
    network = runner.model.description.network
    (survey,) = runner.all(_survey, scan, [t], portion(progress, 0, 0.05))
    blocks = blocks_of(t, survey.grid.shape, network, (0, 0, 0), _BLOCK_VOXELS)
    parts = runner.all(functools.partial(_segment_block, survey=survey), scan, blocks, portion(progress, 0.05, 0.9))
    return _finished(SparseOutput.joined(parts), scan, scan.view(t), survey, network)


def _survey(scan: Volume, _engine: "Engine", t: int, _progress: Progress) -> Survey:
    return Survey.of(scan, scan.view(t))


def _segment_block(scan: Volume, engine: "Engine", block: Block, progress: Progress, survey: Survey) -> SparseOutput:
    image = survey.scale.applied(survey.view(scan.view(block.t))[block.window])
    start = box_start(block.window)
    return predicted(engine, image, progress, within(block.core, block.window)).moved(2 * start, start // CELL)


def _finished(
    output: SparseOutput, scan: Volume, frame: Any, survey: Survey, network: Architecture
) -> tuple[Finding, Quality]:
    finding = finding_from(output, survey.grid, survey.pot, network)
    return finding, Quality.of(scan, frame, survey, at_threshold(finding.candidates, 0.5))
