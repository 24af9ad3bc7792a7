"""Finding what a job learns from, and keeping a copy, so that the user can go on annotating while it runs."""

from pathlib import Path

from napari_rootseg.batch.jobs import Job
from napari_rootseg.batch.training.settings import Kind, Source
from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.files import write_bytes
from napari_rootseg.io.stack import Stack
from napari_rootseg.nuclei.annotations.loading import load, with_saved_geometry
from napari_rootseg.nuclei.annotations.locations import Files
from napari_rootseg.nuclei.annotations.saved import contents
from napari_rootseg.nuclei.marks import Annotations, is_outside

SUFFIXES = {Kind.MASK: ".mask.tif", Kind.SCRIBBLES: ".scribbles.tif", Kind.TRACING: ".rsml"}


def frozen(source: Source, job: Job, folder: Path, number: int) -> Source:
    """Return `source` with its geometry stated, and its truth copied into `folder`."""
    stack = job.with_unit(source.stack())
    stem = f"{number}-{stack.name}"
    if job is Job.NUCLEI:
        loaded = load(stack, Files.of(source.truth) if source.truth else None)
        if loaded.problems:
            raise RootsegError(loaded.problems[0])
        stack = with_saved_geometry(stack, loaded)
        kind, truth = Kind.POINTS, write_points(loaded.saved.annotations, stack, Files(folder, stem))
    elif source.kind is Kind.SOIL:
        kind, truth = Kind.SOIL, None
    else:
        kind, original = _root_truth(source, stack)
        with explained(original, "can't be read", "Check its name.", OSError):
            write_bytes(truth := folder / f"{stem}{SUFFIXES[kind]}", original.read_bytes())
    volume = stack.volume(source.channel)
    geometry = {"axes": stack.layout.axes, "spacing": volume.spacing, "unit": volume.unit, "channel": volume.channel}
    return source.model_copy(update={"kind": kind, "truth": truth, **geometry})


def write_points(annotations: Annotations, stack: Stack, files: Files) -> Path:
    stack.layout.check_complete(stack.source)
    if not len(annotations.marks) and not annotations.regions:
        raise RootsegError(
            f"{stack.source}: it has no annotations. Mark some nuclei, or put {stack.name}.points.csv beside it."
        )
    outside = is_outside(annotations.marks["place"], stack.layout.tzyx).sum()
    if outside or any(region.t >= stack.layout.size("T") for region in annotations.regions):
        raise RootsegError(
            f"{stack.source}: some of its annotations ({outside} points) lie outside it. Check its axes and their unit."
        )
    for path, content in zip((files.points, files.companion), contents(annotations, None, stack.layout), strict=True):
        write_bytes(path, content)
    return files.points


def _root_truth(source: Source, stack: Stack) -> tuple[Kind, Path]:
    if source.truth and source.kind in SUFFIXES:
        return source.kind, source.truth
    names = {kind: f"{stack.name}{suffix}" for kind, suffix in SUFFIXES.items() if source.kind in (None, kind)}
    for kind, name in names.items():
        if source.image.with_name(name).exists():
            return kind, source.image.with_name(name)
    raise RootsegError(
        f"{source.image}: there is nothing to learn from beside it. Put {' or '.join(names.values())} there, "
        "or say that it is soil without roots (--soil)."
    )
