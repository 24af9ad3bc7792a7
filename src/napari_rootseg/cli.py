"""The `rootseg` command. It parses, calls and prints; heavy modules load inside the commands that need them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import rich.console
import rich.progress
import typer

from napari_rootseg.batch.jobs import Job, Settings, run_job
from napari_rootseg.errors import RootsegError
from napari_rootseg.progress import Progress, portion
from napari_rootseg.stacks.layout import parse_unit
from napari_rootseg.stacks.reading import read_layout, read_stack
from napari_rootseg.stacks.stack import Corrections

USER_ERROR = 2

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def _stack_option(*names: str, **details: Any) -> Any:
    return typer.Option(
        *names, rich_help_panel="To correct or complete what the file says", show_default=False, **details
    )


def _network_option(**details: Any) -> Any:
    return typer.Option(rich_help_panel="The network", show_default=False, **details)


Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="TIFF stacks, or raw files named like scan_256x256x131.raw.")
]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write into.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else, on standard output.")]
Threshold = Annotated[float | None, typer.Option(help="From 0.05 to 0.95; lower finds more. By default, the model's.")]
Spacing = Annotated[tuple[float, float, float] | None, _stack_option(metavar="Z Y X", help="The voxel size.")]
UnitName = Annotated[
    str | None,
    _stack_option("--unit", metavar="mm|um", help="By default the file's, or else mm for roots and um for nuclei."),
]
Axes = Annotated[str | None, _stack_option(help="The file's axes in order, from T, Z, C, Y and X.")]
Channel = Annotated[int | None, _stack_option(help="Counted from 0. By default the first, or the brightest of RGB.")]
Model = Annotated[Path | None, _network_option(metavar="DIR", help="A model folder. By default, the bundled model.")]
Device = Annotated[str, _network_option(help="auto (the default), cpu, cuda, cuda:N or mps.")]
Tile = Annotated[
    tuple[int, int, int] | None,
    _network_option(metavar="Z Y X", help="Voxels for each pass. By default it follows free memory."),
]


@app.callback(invoke_without_command=True)
def main(
    context: typer.Context, show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Find roots in MRI scans and nuclei in confocal stacks. With no command, open napari with a sample."""
    if show_version:
        typer.echo(version("napari-rootseg"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        view()


@app.command()
def view(
    file: Annotated[Path | None, typer.Argument(help="By default, a simulated scan.")] = None,
    spacing: Spacing = None,
    unit: UnitName = None,
    axes: Axes = None,
    channel: Channel = None,
) -> None:
    """Open napari with the dock."""
    from napari_rootseg.gui.launch import launch

    with _exit_on_user_error():
        corrections = Corrections(axes, spacing, parse_unit(unit))
        launch(read_stack(file).corrected(corrections) if file else None, channel)


@app.command()
def info(
    file: Path,
    spacing: Spacing = None,
    unit: UnitName = None,
    axes: Axes = None,
    channel: Channel = None,
    as_json: AsJson = False,
) -> None:
    """Show the axes and the voxel size of a stack."""
    with _exit_on_user_error():
        layout = Corrections(axes, spacing, parse_unit(unit)).apply(read_layout(file), file)
        layout.check_channel(channel or 0, file)
    fields = {name: getattr(layout, name) for name in ("axes", "shape", "dtype", "spacing", "unit")}
    lines = (f"{name}: {'unknown' if value is None else value}" for name, value in fields.items())
    typer.echo(json.dumps(fields) if as_json else "\n".join(lines))


@app.command()
def roots(
    files: Files,
    output: Output,
    threshold: Threshold = None,
    mask_only: Annotated[
        bool, typer.Option("--mask-only", help="Stop at the mask, which is also the last step.")
    ] = False,
    spacing: Spacing = None,
    unit: UnitName = None,
    axes: Axes = None,
    channel: Channel = None,
    model: Model = None,
    device: Device = "auto",
    tile: Tile = None,
    as_json: AsJson = False,
) -> None:
    """Segment the roots in MRI scans, at twice the resolution."""
    with _exit_on_user_error():
        settings = Settings(Job.ROOTS, None, threshold, model, device, tile)
        _run_files(files, output, Corrections(axes, spacing, parse_unit(unit)), channel, settings, as_json)


@app.command()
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
    with _exit_on_user_error():
        settings = Settings(Job.NUCLEI, diameter, threshold, model, device, tile)
        _run_files(files, output, Corrections(axes, spacing, parse_unit(unit)), channel, settings, as_json)


@app.command()
def simulate(job: Job, output: Output, seed: Annotated[int, typer.Option(min=0)] = 0, as_json: AsJson = False) -> None:
    """Write a simulated stack and its truth."""
    from napari_rootseg.batch.simulated import write_simulation

    with _exit_on_user_error():
        files = [str(path) for path in write_simulation(job, seed, output)]
    typer.echo(json.dumps({"files": files}) if as_json else "\n".join(files))


def _run_files(
    files: list[Path], output: Path, corrections: Corrections, channel: int | None, settings: Settings, as_json: bool
) -> None:
    """One bad file doesn't stop the others, but it sets the exit status."""
    from napari_rootseg.batch.reports import report
    from napari_rootseg.batch.results import save_result

    def run(file: Path) -> dict[str, object]:
        with _progress_bar(file.name) as progress:
            volume = settings.job.with_unit(read_stack(file).corrected(corrections)).volume(channel)
            result = run_job(volume, settings, portion(progress, 0, 0.9))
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
            _print_error(error)
    if as_json:
        typer.echo(json.dumps({"results": results, "errors": errors}))
    raise typer.Exit(USER_ERROR if errors else 0)


@contextmanager
def _progress_bar(name: str) -> Iterator[Progress]:
    columns = (
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TimeElapsedColumn(),
    )
    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(name, total=1)
        yield lambda done: bar.update(task, completed=done)


@contextmanager
def _exit_on_user_error() -> Iterator[None]:
    try:
        yield
    except RootsegError as error:
        _print_error(error)
        raise typer.Exit(USER_ERROR) from None


def _print_error(error: RootsegError) -> None:
    typer.echo(f"Error: {error}", err=True)
