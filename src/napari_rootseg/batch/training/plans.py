"""Reading a job's data into a lesson."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from napari_rootseg.batch.jobs import Job
from napari_rootseg.batch.training.settings import JobSettings, Kind, Source
from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.model import Model
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.annotations.locations import Files
from napari_rootseg.nuclei.annotations.saved import read_saved
from napari_rootseg.nuclei.tuning.plan import nuclei_plan
from napari_rootseg.roots.comparison import drawn_like
from napari_rootseg.roots.training.targets import ROOT
from napari_rootseg.roots.tree.alignment import placed_on
from napari_rootseg.roots.tree.rsml import read_rsml
from napari_rootseg.roots.tuning.plan import LabelledScan, root_plan
from napari_rootseg.roots.tuning.truth import truth_from
from napari_rootseg.training.plan import TrainingPlan


def make_plan(settings: JobSettings, parent: Model, engine: Engine, check: Callable[[], None]) -> TrainingPlan:
    options = settings.checked_options()
    if settings.job is Job.ROOTS:
        data = [_labelled_scan(source) for source in settings.data]
        return root_plan(data, options, engine, parent.description.extra_inputs, check)
    annotated = []
    for source in settings.data:
        assert source.truth is not None
        stack = source.stack()
        annotated.append((stack.volume(source.channel), read_saved(Files.of(source.truth), stack.layout).annotations))
    return nuclei_plan(annotated, options, engine, check)


def _labelled_scan(source: Source) -> LabelledScan:
    scan = source.stack().volume(source.channel)
    if source.truth is None:
        return LabelledScan(scan, None)
    labels = _drawn_tracing(source.truth, scan) if source.kind is Kind.TRACING else read_stack(source.truth).data
    if labels.ndim != scan.data.ndim or (scan.has_time and len(labels) != scan.frame_count):
        raise RootsegError(f"{source.truth}: its shape {labels.shape} doesn't fit that of its scan, {scan.data.shape}.")
    is_scribbles = source.kind is Kind.SCRIBBLES
    frames = labels if scan.has_time else [labels]
    truths = [truth_from(np.asarray(frame), scan.shape, is_scribbles, source.truth) for frame in frames]
    if is_scribbles and not any(truth.any() for truth in truths):
        raise RootsegError(f"{source.image}: its scribbles are empty. Paint roots with 1, and what is not root with 2.")
    # A mask with no root in it says that the scan is soil.
    return LabelledScan(scan, truths if is_scribbles or any((truth == ROOT).any() for truth in truths) else None)


def _drawn_tracing(path: Path, scan: Volume) -> np.ndarray:
    grid = scan.covered_by(np.broadcast_to(False, np.multiply(scan.shape, 2)))
    return drawn_like(placed_on(read_rsml(path), scan), grid).data
