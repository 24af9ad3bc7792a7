"""The jobs, as the dock and the command line both run them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from napari_rootseg.engine.model import Model, load_model
from napari_rootseg.engine.result import Result
from napari_rootseg.engine.runner import Preview, Runner
from napari_rootseg.io.companions import latest_companion
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.volume import Shape, Volume
from napari_rootseg.progress import Progress, portion

MakeRunner = Callable[[Model, str, Shape | None], Runner]


class Job(StrEnum):
    ROOTS = "roots"
    NUCLEI = "nuclei"

    def with_unit(self, stack: Stack) -> Stack:
        """A voxel size that was given without a unit is in this job's usual one."""
        return replace(stack, layout=stack.layout.with_unit("mm" if self is Job.ROOTS else "um"))


class Format(StrEnum):
    TIFF = "tiff"
    ZARR = "zarr"

    @property
    def suffix(self) -> str:
        return ".ome.zarr" if self is Format.ZARR else ".tif"


@dataclass(frozen=True)
class Settings:
    """None chooses automatically. Roots are traced if `tracing` is given; with `is_mask` that is all that is done.
    With `mask_only` the tree shapes the mask, but is not kept.

    `detecting` and `linking` hold the options for nuclei. `learn_from` names annotated stacks for a classical method,
    and `outline` a mask of the tissue or of the pot.
    """

    job: Job
    diameter: float | None = None
    threshold: float | None = None
    model: Path | None = None
    device: str = "auto"
    tile: Shape | None = None
    tracing: dict[str, Any] | None = None
    is_mask: bool = False
    mask_only: bool = False
    detecting: dict[str, Any] = field(default_factory=dict)
    linking: dict[str, Any] = field(default_factory=dict)
    learn_from: tuple[Path, ...] = ()
    outline: Path | None = None


@dataclass(frozen=True)
class Extras:
    """What a run needs besides its settings: annotated `examples`, and who does it and watches it."""

    examples: Any = ()
    make_runner: MakeRunner = Runner
    first: int = 0
    preview: Preview | None = None


def with_stored_edits(settings: Settings, stack: Stack) -> Settings:
    """Add what the user has corrected for this stack in the dock: its pot, or its events and its tissue."""
    from napari_rootseg.nuclei.detect.outline import EDITED_OUTLINE
    from napari_rootseg.nuclei.events.edits import EventEdits
    from napari_rootseg.roots.pot import EDITED_POT

    if settings.job is Job.ROOTS:
        return (
            settings
            if settings.is_mask
            else replace(settings, outline=settings.outline or latest_companion(stack, EDITED_POT))
        )
    edited = None if settings.detecting.get("tissue_only") is False else latest_companion(stack, EDITED_OUTLINE)
    linking = {"edits": EventEdits.load(stack), **settings.linking}
    return replace(settings, linking=linking, outline=settings.outline or edited)


def stored_pot(stack: Stack) -> Any:
    """Return the mask of the pot that the user has painted for this scan, if any."""
    from napari_rootseg.roots.pot import EDITED_POT, read_pot

    path = latest_companion(stack, EDITED_POT)
    return path and read_pot(path, Job.ROOTS.with_unit(stack).volume())


def run_job(volume: Volume, settings: Settings, progress: Progress, extras: Extras = Extras()) -> Result:
    # These load scipy and then torch, which takes seconds, so nothing imports them sooner.
    from napari_rootseg.io.reading import read_stack
    from napari_rootseg.nuclei.detect.options import DetectOptions
    from napari_rootseg.nuclei.finding import detect_with
    from napari_rootseg.roots.pot import read_pot
    from napari_rootseg.roots.result import trace_mask
    from napari_rootseg.roots.segment import segment_with

    if settings.is_mask:
        return trace_mask(volume, progress, **settings.tracing or {})
    runner = extras.make_runner(load_model(settings.job, settings.model), settings.device, settings.tile)
    watching = extras.first, extras.preview
    if settings.job is Job.ROOTS:
        roots = segment_with(runner, volume, settings.threshold, portion(progress, 0, 0.95), *watching)
        if settings.outline:
            roots = roots.cut_to(read_pot(settings.outline, volume))
        roots = roots.traced(portion(progress, 0.95, 1), **settings.tracing or {})
        return replace(roots, tracing=None) if settings.tracing is None or settings.mask_only else roots
    outline = settings.outline and read_stack(settings.outline)
    options = DetectOptions.checked(**settings.detecting)
    found = detect_with(
        runner, volume, settings.diameter, settings.threshold, options, extras.examples, progress, *watching
    )
    return (found.with_outline(outline.data) if outline else found).linked(**settings.linking)
