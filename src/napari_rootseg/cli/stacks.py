"""The commands that show, describe and make stacks."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_rootseg.batch.jobs import Job
from napari_rootseg.cli.options import AsJson, Output, command, flags_of, stack_flags
from napari_rootseg.cli.terminal import print_fields
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.nuclei.simulation.options import StackOptions
from napari_rootseg.roots.simulation.options import ScanOptions

_FIELDS = ("axes", "shape", "dtype", "spacing", "unit")
_STATED_FIELDS = ("interval", "channel_names", "scene", "scenes")

Seed = Annotated[int, typer.Option(min=0, help="The same seed and flags give the same files.")]

simulate = typer.Typer(help="Write a simulated stack and its truth.", no_args_is_help=True)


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


@simulate.command("roots")
@command(options=flags_of(ScanOptions, None))
def simulate_roots(
    *,
    output: Output,
    seed: Seed = 0,
    options: dict[str, Any],
    soil: Annotated[
        Path | None, typer.Option(metavar="SCAN", help="A real scan without roots, to grow them in.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """An MRI scan of a pot, with its true mask and RSML."""
    _write(Job.ROOTS, seed, output, as_json, soil=soil, **options)


@simulate.command("nuclei")
@command(options=flags_of(StackOptions, None))
def simulate_nuclei(
    *,
    output: Output,
    seed: Seed = 0,
    options: dict[str, Any],
    rgb: Annotated[bool, typer.Option("--rgb", help="Save it as green in 8-bit colour.")] = False,
    as_json: AsJson = False,
) -> None:
    """A confocal time-lapse, with its true labels, centres and identities."""
    _write(Job.NUCLEI, seed, output, as_json, rgb=rgb, **options)


def _write(job: Job, seed: int, output: Path, as_json: bool, **options: Any) -> None:
    from napari_rootseg.batch.simulated import write_simulation

    files = [str(path) for path in write_simulation(job, seed, output, **options)]
    typer.echo(json.dumps({"files": files}) if as_json else "\n".join(files))
