"""The command for named models."""

from pathlib import Path
from typing import Annotated

import typer

from napari_rootseg.cli.options import command, require_new


@command()
def models(
    task: Annotated[str, typer.Argument(metavar="roots|nuclei")],
    add: Annotated[Path | None, typer.Option(metavar="MODEL", help="Copy this file or folder into the list.")] = None,
    export: Annotated[Path | None, typer.Option(metavar="MODEL", help="Write this model as one file.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE.rootseg", help="For --export.")] = None,
) -> None:
    """List a task's named models, which --model takes by their names. Or add one, or export one for a colleague."""
    from napari_rootseg.engine.library import add_model, card, named_models
    from napari_rootseg.engine.model import SUFFIX, load_model
    from napari_rootseg.tasks import task_named

    task = task_named(task).name
    if add:
        typer.echo(f"Added as {add_model(task, add).name}")
    if export:
        load_model(task, export).export(file := require_new(output or Path(export.name + SUFFIX)))
        typer.echo(f"Saved {file}")
    for folder in () if add or export else (None, *named_models(task)):
        typer.echo(f"{folder.name if folder else 'bundled'}\n{card(load_model(task, folder))}\n")
