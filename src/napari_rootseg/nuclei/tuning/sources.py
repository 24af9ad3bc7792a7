"""Finding the points that a job learns from, and reading them."""

from pathlib import Path

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.files import write_bytes
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.annotations.loading import load, with_saved_geometry
from napari_rootseg.nuclei.annotations.locations import Files
from napari_rootseg.nuclei.annotations.saved import contents, read_saved
from napari_rootseg.nuclei.marks import Annotations, is_outside
from napari_rootseg.nuclei.tuning.corrected import with_corrections
from napari_rootseg.training.sources import Kind, Source


def copy_truth(source: Source, stack: Stack, stem: Path) -> Source:
    loaded = load(stack, Files.of(source.truth) if source.truth else None)
    if loaded.problems:
        raise RootsegError(loaded.problems[0])
    stack = with_saved_geometry(stack, loaded)
    annotations = loaded.saved.annotations
    if source.truth is None and stack.layout.is_complete:
        annotations = with_corrections(annotations, stack, stack.volume(source.channel))
    return source.with_truth(Kind.POINTS, write_points(annotations, stack, Files(stem.parent, stem.name)), stack)


def read_annotated(source: Source) -> tuple[Volume, Annotations]:
    assert source.truth is not None
    stack = source.stack()
    return stack.volume(source.channel), read_saved(Files.of(source.truth), stack.layout).annotations


def write_points(annotations: Annotations, stack: Stack, files: Files) -> Path:
    stack.layout.check_complete(stack.source)
    if not len(annotations.marks) and not annotations.regions:
        raise RootsegError(
            f"{stack.source}: it has no annotations. "
            f"Mark or correct some nuclei, or put {stack.name}.points.csv beside it."
        )
    outside = is_outside(annotations.marks["place"], stack.layout.tzyx).sum()
    if outside or any(region.t >= stack.layout.size("T") for region in annotations.regions):
        raise RootsegError(
            f"{stack.source}: some of its annotations ({outside} points) lie outside it. Check its axes and their unit."
        )
    for path, content in zip((files.points, files.companion), contents(annotations, None, stack.layout), strict=True):
        write_bytes(path, content)
    return files.points
