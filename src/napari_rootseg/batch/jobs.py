"""The two jobs, as the dock and the command line both run them."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from napari_rootseg.progress import Progress, portion
from napari_rootseg.stacks.stack import Stack
from napari_rootseg.stacks.volume import Shape, Volume
from napari_rootseg.unet.result import Result


class Job(StrEnum):
    ROOTS = "roots"
    NUCLEI = "nuclei"

    def with_unit(self, stack: Stack) -> Stack:
        """A voxel size that was given without a unit is in this job's usual one."""
        return replace(stack, layout=stack.layout.with_unit("mm" if self is Job.ROOTS else "um"))


@dataclass(frozen=True)
class Settings:
    """None chooses automatically. `diameter` is for nuclei only. Roots are traced if `tracing` is given."""

    job: Job
    diameter: float | None = None
    threshold: float | None = None
    model: Path | None = None
    device: str = "auto"
    tile: Shape | None = None
    tracing: dict[str, Any] | None = None

    def run(self, volume: Volume, progress: Progress) -> Result:
        return run_job(volume, self, progress)


def run_job(volume: Volume, settings: Settings, progress: Progress) -> Result:
    # These load torch, which takes seconds, so nothing imports them sooner.
    from napari_rootseg.nuclei.detect import detect_nuclei
    from napari_rootseg.roots.segment import segment_roots

    options = {name: getattr(settings, name) for name in ("threshold", "model", "device", "tile")}
    if settings.job is Job.ROOTS and settings.tracing is not None:
        result = segment_roots(volume, progress=portion(progress, 0, 0.8), **options)
        return result.traced(portion(progress, 0.8, 1), **settings.tracing)
    if settings.job is Job.ROOTS:
        return segment_roots(volume, progress=progress, **options)
    return detect_nuclei(volume, diameter=settings.diameter, progress=progress, **options)
