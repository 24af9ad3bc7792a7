"""The commands that show, describe and make stacks."""

import json
from pathlib import Path
from typing import Annotated

import typer

from napari_rootseg.batch.jobs import Job
from napari_rootseg.cli.options import (
    AsJson,
    Axes,
    Channel,
    Output,
    Spacing,
    UnitName,
    stated,
)
from napari_rootseg.cli.terminal import exit_on_user_error, print_fields
from napari_rootseg.stacks.reading import read_layout, read_stack


def view(
    file: Annotated[Path | None, typer.Argument(help="By default, a simulated scan.")] = None,
    spacing: Spacing = None,
    unit: UnitName = None,
    axes: Axes = None,
    channel: Channel = None,
) -> None:
    """Open napari with the dock."""
    from napari_rootseg.gui.launch import launch

    with exit_on_user_error():
        corrections = stated(axes, spacing, unit)
        launch(read_stack(file).corrected(corrections) if file else None, channel)


def info(
    file: Path,
    spacing: Spacing = None,
    unit: UnitName = None,
    axes: Axes = None,
    channel: Channel = None,
    as_json: AsJson = False,
) -> None:
    """Show the axes and the voxel size of a stack."""
    with exit_on_user_error():
        layout = stated(axes, spacing, unit).apply(read_layout(file), file)
        layout.check_channel(channel or 0, file)
    fields = {name: getattr(layout, name) for name in ("axes", "shape", "dtype", "spacing", "unit")}
    if as_json:
        typer.echo(json.dumps(fields))
    else:
        print_fields(fields, "unknown")


def simulate(job: Job, output: Output, seed: Annotated[int, typer.Option(min=0)] = 0, as_json: AsJson = False) -> None:
    """Write a simulated stack and its truth."""
    from napari_rootseg.batch.simulated import write_simulation

    with exit_on_user_error():
        files = [str(path) for path in write_simulation(job, seed, output)]
    typer.echo(json.dumps({"files": files}) if as_json else "\n".join(files))
