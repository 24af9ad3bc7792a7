"""The command of each task, for one file or for many."""

import json
from collections.abc import Callable
from typing import Annotated, Any

import typer

from napari_rootseg.cli.options import AsJson, Command, Files, Output, Samples, command, flags_of, stack_flags
from napari_rootseg.cli.terminal import USER_ERROR, print_error, progress_bar
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.options import CheckedOptions
from napari_rootseg.results.layout import Format
from napari_rootseg.task import Task

RunBatch = Callable[[Task[Any], CheckedOptions, ReadOptions], None]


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
    def run(task: Task[Any], settings: CheckedOptions, read_options: ReadOptions) -> None:
        """One bad file doesn't stop the others, but it sets the exit status."""
        from napari_rootseg.experiment.batch import Batch, Done, Failed

        def tell(outcome: Done | Failed) -> None:
            if isinstance(outcome, Failed):
                print_error(outcome.message)
            else:
                saved = f"{'Saved' if outcome.is_new else 'Done before, and kept'} in {outcome.folder}"
                typer.echo(f"{outcome.file} ({outcome.description}): {outcome.record.sentence} {saved}", err=as_json)

        with progress_bar(task.name) as progress:
            batch = Batch(task, settings, output, read_options, format, scheduler, samples, tell=tell).run(
                files, progress
            )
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


def task_command(task: Task[Any]) -> Command:
    @command(run=batch_flags, settings=flags_of(task.settings), read_options=stack_flags)
    def find(run: RunBatch, settings: CheckedOptions, read_options: ReadOptions) -> None:
        run(task, settings, read_options)

    return find
