"""The commands that trace masks and measure tracings."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_rootseg.batch.jobs import Job
from napari_rootseg.cli.finding import run_files
from napari_rootseg.cli.options import (
    AsJson,
    Axes,
    Channel,
    Exclude,
    Output,
    Spacing,
    UnitName,
    boxes,
    require_new,
    stated,
    with_flags,
)
from napari_rootseg.cli.terminal import exit_on_user_error, print_fields
from napari_rootseg.roots.trace.options import TraceOptions


@with_flags(TraceOptions, "Tracing")
def trace(
    masks: Annotated[list[Path], typer.Argument(metavar="MASK...", help="Stacks that are 0 where there is no root.")],
    output: Output,
    exclude: Exclude = None,
    spacing: Spacing = None,
    unit: UnitName = None,
    axes: Axes = None,
    channel: Channel = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Trace the root trees in masks, and measure them."""
    from napari_rootseg.roots.result import trace_mask

    with exit_on_user_error():
        corrections, chosen = stated(axes, spacing, unit), options | {"exclude": boxes(exclude)}
        run_files(
            masks,
            output,
            corrections,
            channel,
            Job.ROOTS,
            lambda mask, progress: trace_mask(mask, progress, **chosen),
            as_json,
        )


def traits(
    file: Annotated[Path, typer.Argument(metavar="FILE.rsml")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Also save it as .rsml, .dgf, .swc or .vtk, or all traits as .csv."),
    ] = None,
    unit: Annotated[str | None, typer.Option(metavar="um|mm|cm|m|inch|px", help="Where the file states none.")] = None,
    pixel_size: Annotated[float | None, typer.Option(help="In mm, for a file in pixels.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure a tracing from any program, or convert it."""
    from napari_rootseg.roots.tracings.export import write_tracing
    from napari_rootseg.roots.tracings.rsml import read_rsml
    from napari_rootseg.roots.tracings.traits import depth_rows, root_traits, trait_rows

    with exit_on_user_error():
        tracing = read_rsml(file, unit=unit, pixel_size=pixel_size)
        if output:
            write_tracing(require_new(output), tracing)
    totals = {"total_length_mm": None} | root_traits(tracing)
    if as_json:
        orders = [row for row in trait_rows(tracing, with_roots=False) if row["level"] == "order"]
        typer.echo(json.dumps(totals | {"orders": orders, "length_by_depth": depth_rows(tracing)}))
    else:
        print_fields(totals, "unknown")
