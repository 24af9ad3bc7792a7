"""The commands that show, describe and make stacks."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_rootseg.cli.options import AsJson, Command, Output, command, flags_of, stack_flags
from napari_rootseg.cli.terminal import print_fields
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.options import CheckedOptions
from napari_rootseg.task import Task

_FIELDS = ("axes", "shape", "dtype", "spacing", "unit")
_STATED_FIELDS = ("interval", "channel_names", "scene", "scenes")

Seed = Annotated[int, typer.Option(min=0, help="The same seed and flags give the same files.")]


@command(read_options=stack_flags)
def view(
    *,
    file: Annotated[
        Path | None, typer.Argument(help="A stack or a result folder. By default, a simulated scan.")
    ] = None,
    read_options: ReadOptions,
) -> None:
    """Open napari with the dock."""
    from napari_rootseg.gui.launch import launch

    launch(file, read_options)


@command(read_options=stack_flags)
def info(file: Path, read_options: ReadOptions, as_json: AsJson = False) -> None:
    """Show the axes and the voxel size of a stack. Of several in one file, it is the first unless you choose."""
    layout = replace(read_options, scene=read_options.scenes(file)[0].scene).layout(file)
    fields = {name: getattr(layout, name) for name in _FIELDS}
    fields |= {
        name.replace("interval", "interval_min"): value for name in _STATED_FIELDS if (value := getattr(layout, name))
    }
    if as_json:
        typer.echo(json.dumps(fields))
    else:
        print_fields(fields, "unknown")


def simulate_command(task: Task[Any], simulation: type[CheckedOptions]) -> Command:
    @command(options=flags_of(simulation))
    def simulate(*, output: Output, seed: Seed = 0, options: CheckedOptions, as_json: AsJson = False) -> None:
        from napari_rootseg.results.simulated import write_simulation

        files = [str(path) for path in write_simulation(task, seed, output, **options.model_dump())]
        typer.echo(json.dumps({"files": files}) if as_json else "\n".join(files))

    return simulate
