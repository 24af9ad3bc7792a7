"""The `rootseg` command. It parses, calls and prints; heavy modules load inside the commands that need them."""

from importlib.metadata import version
from typing import Annotated

import typer

from napari_rootseg.cli.comparing import compare
from napari_rootseg.cli.finding import task_command
from napari_rootseg.cli.measuring import events, gate, growth, tables, traits
from napari_rootseg.cli.models import models
from napari_rootseg.cli.points import points
from napari_rootseg.cli.stacks import info, simulate_command, view
from napari_rootseg.cli.train import train_commands
from napari_rootseg.io.reading import KEYWORDS
from napari_rootseg.tasks import TASKS


def main(
    context: typer.Context, show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Find roots in MRI scans and nuclei in confocal stacks. With no command, open napari with a sample."""
    if show_version:
        typer.echo(version("napari-rootseg"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        view(file=None, **dict.fromkeys(KEYWORDS))


def make_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    simulate = typer.Typer(help="Write a simulated stack and its truth.", no_args_is_help=True)
    app.callback(invoke_without_command=True)(main)
    app.command()(view)
    for task in TASKS.values():
        app.command(task.name, help=task.description)(task_command(task))
        if task.simulation:
            simulate.command(task.name, help=task.simulation.__doc__)(simulate_command(task, task.simulation))
    for command in (traits, events, gate, growth, tables, compare, models, points, info):
        app.command()(command)
    app.add_typer(train_commands(), name="train")
    app.add_typer(simulate, name="simulate")
    return app


app = make_app()
