"""Finding the masks, scribbles and tracings that a job learns from, and reading them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.corrections import read_corrections
from napari_rootseg.io.files import write_bytes
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.volume import Volume
from napari_rootseg.roots.comparison import drawn_like
from napari_rootseg.roots.corrections import corrected
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.roots.segment import segment_roots
from napari_rootseg.roots.training.targets import ROOT
from napari_rootseg.roots.tree.alignment import placed_on
from napari_rootseg.roots.tree.export import write_tracing
from napari_rootseg.roots.tree.rsml import read_rsml
from napari_rootseg.roots.tree.saving import TracingFile
from napari_rootseg.roots.tree.tracing import Tracing
from napari_rootseg.roots.tuning.truth import truth_from
from napari_rootseg.training.sources import Kind, Source

SUFFIXES = {Kind.MASK: ".mask.tif", Kind.SCRIBBLES: ".scribbles.tif", Kind.TRACING: ".rsml"}


@dataclass(frozen=True, eq=False)
class LabelledScan:
    """A scan, and its truth at each time point. With no truth, it is soil without roots."""

    scan: Volume
    truths: Sequence[np.ndarray] | None


def copy_truth(source: Source, stack: Stack, stem: Path, model: Path | None) -> Source:
    if source.kind is Kind.SOIL:
        return source.with_truth(Kind.SOIL, None, stack)
    if tracing := _corrected_tree(source, stack, model):
        write_tracing(copy := stem.with_name(stem.name + SUFFIXES[Kind.TRACING]), tracing)
        return source.with_truth(Kind.TRACING, copy, stack)
    kind, original = _truth_of(source, stack)
    with explained(original, "can't be read", "Check its name.", OSError):
        write_bytes(copy := stem.with_name(stem.name + SUFFIXES[kind]), original.read_bytes())
    return source.with_truth(kind, copy, stack)


def _corrected_tree(source: Source, stack: Stack, model: Path | None) -> Tracing | None:
    """The tree that the user has corrected, unless there is another truth to learn from."""
    if source.truth or source.kind not in (None, Kind.TRACING):
        return None
    scan = stack.volume(source.channel)
    if not (corrections := read_corrections(stack, scan, RootSegmentation.task)):
        return None
    own_file = TracingFile(stack)
    own_tracing = own_file.load()
    if any(path.exists() and path.absolute() != own_file.path for path in _beside(source, stack).values()):
        return None
    return corrected(own_tracing or segment_roots(scan, model=model).tree, corrections, scan)


def _beside(source: Source, stack: Stack) -> dict[Kind, Path]:
    kinds = (kind for kind in SUFFIXES if source.kind in (None, kind))
    return {kind: source.image.with_name(stack.name + SUFFIXES[kind]) for kind in kinds}


def _truth_of(source: Source, stack: Stack) -> tuple[Kind, Path]:
    if source.truth and source.kind in SUFFIXES:
        return source.kind, source.truth
    paths = _beside(source, stack)
    for kind, path in paths.items():
        if path.exists():
            return kind, path
    names = [path.name for path in paths.values()]
    raise RootsegError(
        f"{source.image}: there is nothing to learn from beside it. Put {' or '.join(names)} there, "
        "or say that it is soil without roots (--soil)."
    )


def read_labelled(source: Source) -> LabelledScan:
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
