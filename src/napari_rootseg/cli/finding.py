"""The commands that find roots and nuclei, in one file or in many."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_rootseg.batch.jobs import Format, Job, Settings
from napari_rootseg.cli.options import (
    AsJson,
    Diameter,
    Files,
    Output,
    Samples,
    command,
    exclude_flag,
    flags_of,
    network_flags,
    stack_flags,
)
from napari_rootseg.cli.terminal import USER_ERROR, print_error, progress_bar
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.nuclei.detect.options import DetectOptions
from napari_rootseg.nuclei.events.options import LinkOptions
from napari_rootseg.roots.tracer.options import TraceOptions

RunBatch = Callable[[Settings, ReadOptions], None]

trace_flags, link_flags = flags_of(TraceOptions, "Tracing"), flags_of(LinkOptions, "Events")


def batch_flags(
    files: Files,
    output: Output,
    format: Annotated[Format, typer.Option(help="For masks and labels. zarr is OME-Zarr.")] = Format.TIFF,
    samples: Samples = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    as_json: AsJson = False,
) -> RunBatch:
    def run(settings: Settings, read_options: ReadOptions) -> None:
        """One bad file doesn't stop the others, but it sets the exit status."""
        from napari_rootseg.batch.running import Batch, Done, Failed

        def tell(outcome: Done | Failed) -> None:
            if isinstance(outcome, Failed):
                print_error(outcome.message)
            else:
                saved = f"{'Saved' if outcome.is_new else 'Done before, and kept'} in {outcome.folder}"
                typer.echo(f"{outcome.file} ({outcome.description}): {outcome.record.sentence} {saved}", err=as_json)

        with progress_bar(str(settings.job)) as progress:
            batch = Batch(settings, output, read_options, format, scheduler, samples, tell=tell).run(files, progress)
        for note in batch.notes:
            typer.echo(note, err=True)
        if as_json:
            results = [
                {"file": str(each.file), "folder": str(each.folder), "is_new": each.is_new, **each.record.figures}
                for each in batch.results
            ]
            errors = [{"file": str(each.file), "message": each.message} for each in batch.errors]
            typer.echo(json.dumps({"results": results, "errors": errors}))
        raise typer.Exit(USER_ERROR if batch.errors else 0)

    return run


@command(run=batch_flags, network=network_flags, exclude=exclude_flag, tracing=trace_flags, read_options=stack_flags)
def roots(
    *,
    run: RunBatch,
    network: dict[str, Any],
    mask_only: Annotated[bool, typer.Option("--mask-only", help="Write no tree and no traits.")] = False,
    pot: Annotated[
        Path | None,
        typer.Option(metavar="MASK", rich_help_panel="Tracing", help="Where roots count, such as an edited pot.tif."),
    ] = None,
    exclude: Any,
    tracing: dict[str, Any],
    read_options: ReadOptions,
) -> None:
    """Segment the roots in MRI scans at twice the resolution, trace them and measure them."""
    settings = Settings(Job.ROOTS, tracing=tracing | {"exclude": exclude}, mask_only=mask_only, outline=pot, **network)
    run(settings, read_options)


@command(run=batch_flags, exclude=exclude_flag, tracing=trace_flags, read_options=stack_flags)
def trace(run: RunBatch, exclude: Any, tracing: dict[str, Any], read_options: ReadOptions) -> None:
    """Trace the root trees in masks, which are 0 where there is no root, and measure them."""
    run(Settings(Job.ROOTS, tracing=tracing | {"exclude": exclude}, is_mask=True), read_options)


@command(
    run=batch_flags,
    network=network_flags,
    detecting=flags_of(DetectOptions, "Method"),
    linking=link_flags,
    read_options=stack_flags,
)
def nuclei(
    *,
    run: RunBatch,
    diameter: Diameter = None,
    network: dict[str, Any],
    detecting: dict[str, Any],
    learn_from: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="STACK", rich_help_panel="Method", help="An annotated stack. By default, each stack itself."
        ),
    ] = None,
    outline: Annotated[
        Path | None,
        typer.Option(metavar="MASK", rich_help_panel="Method", help="The tissue, such as an edited tissue.tif."),
    ] = None,
    linking: dict[str, Any],
    read_options: ReadOptions,
) -> None:
    """Find the centres and outlines of nuclei at each time point, and link them into events."""
    taught = tuple(learn_from or ())
    run(
        Settings(
            Job.NUCLEI, diameter, detecting=detecting, linking=linking, learn_from=taught, outline=outline, **network
        ),
        read_options,
    )
