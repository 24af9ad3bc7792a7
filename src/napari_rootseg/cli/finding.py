"""The commands that find roots and nuclei."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_rootseg.batch.jobs import Job, Settings
from napari_rootseg.cli.options import (
    AsJson,
    Axes,
    Channel,
    Device,
    Exclude,
    Files,
    Model,
    Output,
    Spacing,
    Threshold,
    Tile,
    UnitName,
    boxes,
    stated,
    with_flags,
)
from napari_rootseg.cli.terminal import USER_ERROR, exit_on_user_error, print_error, progress_bar
from napari_rootseg.errors import RootsegError
from napari_rootseg.progress import Progress, portion
from napari_rootseg.roots.trace.options import TraceOptions
from napari_rootseg.stacks.reading import read_stack
from napari_rootseg.stacks.stack import Corrections
from napari_rootseg.stacks.volume import Volume
from napari_rootseg.unet.result import Result


@with_flags(TraceOptions, "Tracing")
def roots(
    files: Files,
    output: Output,
    threshold: Threshold = None,
    mask_only: Annotated[bool, typer.Option("--mask-only", help="Stop at the mask.")] = False,
    exclude: Exclude = None,
    spacing: Spacing = None,
    unit: UnitName = None,
    axes: Axes = None,
    channel: Channel = None,
    model: Model = None,
    device: Device = "auto",
    tile: Tile = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Segment the roots in MRI scans at twice the resolution, trace them and measure them."""
    with exit_on_user_error():
        tracing = None if mask_only else TraceOptions.checked(**options).model_dump() | {"exclude": boxes(exclude)}
        settings = Settings(Job.ROOTS, None, threshold, model, device, tile, tracing)
        run_files(files, output, stated(axes, spacing, unit), channel, settings.job, settings.run, as_json)


def nuclei(
    files: Files,
    output: Output,
    diameter: Annotated[
        float | None, typer.Option(help="Of a typical nucleus, in the stack's unit. By default it is estimated.")
    ] = None,
    threshold: Threshold = None,
    spacing: Spacing = None,
    unit: UnitName = None,
    axes: Axes = None,
    channel: Channel = None,
    model: Model = None,
    device: Device = "auto",
    tile: Tile = None,
    as_json: AsJson = False,
) -> None:
    """Find the centres and outlines of nuclei at each time point."""
    with exit_on_user_error():
        settings = Settings(Job.NUCLEI, diameter, threshold, model, device, tile)
        run_files(files, output, stated(axes, spacing, unit), channel, settings.job, settings.run, as_json)


def run_files(
    files: list[Path],
    output: Path,
    corrections: Corrections,
    channel: int | None,
    job: Job,
    work: Callable[[Volume, Progress], Result],
    as_json: bool,
) -> None:
    """One bad file doesn't stop the others, but it sets the exit status."""
    from napari_rootseg.batch.reports import report
    from napari_rootseg.batch.results import save_result

    def run(file: Path) -> dict[str, object]:
        with progress_bar(file.name) as progress:
            volume = job.with_unit(read_stack(file).corrected(corrections)).volume(channel)
            result = work(volume, portion(progress, 0, 0.9))
            folder = save_result(result, output)
        contents = report(result)
        typer.echo(f"{file} ({volume.description}): {contents.sentence} Saved in {folder}", err=as_json)
        return {"file": str(file), "folder": str(folder), **contents.figures}

    results, errors = [], []
    for file in dict.fromkeys(files):
        try:
            results.append(run(file))
        except RootsegError as error:
            errors.append({"file": str(file), "message": str(error)})
            print_error(error)
    if as_json:
        typer.echo(json.dumps({"results": results, "errors": errors}))
    raise typer.Exit(USER_ERROR if errors else 0)
