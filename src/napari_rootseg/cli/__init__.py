"""The `rootseg` command. It parses, calls and prints; heavy modules load inside the commands that need them."""

from importlib.metadata import version
from typing import Annotated

import typer

from napari_rootseg.cli import train
from napari_rootseg.cli.comparing import compare
from napari_rootseg.cli.finding import nuclei, roots, trace
from napari_rootseg.cli.measuring import events, growth, tables, traits
from napari_rootseg.cli.points import points
from napari_rootseg.cli.stacks import info, simulate, view
from napari_rootseg.io.reading import KEYWORDS

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for command in (view, roots, nuclei, trace, traits, events, growth, tables, compare, points, info):
    app.command()(command)
app.add_typer(train.app, name="train")
app.add_typer(simulate, name="simulate")


@app.callback(invoke_without_command=True)
def main(
    context: typer.Context, show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Find roots in MRI scans and nuclei in confocal stacks. With no command, open napari with a sample."""
    if show_version:
        typer.echo(version("napari-rootseg"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        view(file=None, **dict.fromkeys(KEYWORDS))
