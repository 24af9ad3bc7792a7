"""The commands that train. Their flags are made from the declarations of the options."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import psutil
import typer

from napari_rootseg.cli.options import AsJson, Files, command, flags_of, stack_flags
from napari_rootseg.cli.terminal import exit_on_user_error, progress_bar, started_at
from napari_rootseg.engine.options import ModelOptions
from napari_rootseg.io.catalogue import stacks_in
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.task import FineTuning
from napari_rootseg.tasks import TASKS
from napari_rootseg.training.options import Options
from napari_rootseg.training.sources import Kind, Source

STOPPED = 3

Output = Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="A new folder for the model.")]


def train_commands() -> typer.Typer:
    app = typer.Typer(help="Fine-tune a model on your own annotations.", no_args_is_help=True)
    for task in TASKS.values():
        if task.fine_tuning:
            app.command(task.name, help=task.fine_tuning.description)(_training_command(task.name, task.fine_tuning))
    app.command("job")(from_settings)
    app.command()(resume)
    return app


def _training_command(job: str, tuning: FineTuning) -> Callable[..., None]:
    options_flags = flags_of(tuning.options, "Advanced", basic=("minutes", "diameter", "complete"))

    @command(options=options_flags, start=flags_of(ModelOptions), read_options=stack_flags)
    def train(
        *,
        files: Files,
        output: Output,
        soil: Annotated[
            bool,
            typer.Option(
                "--soil", hidden=Kind.SOIL not in tuning.kinds, help="The scans hold no roots: grow virtual ones."
            ),
        ] = False,
        prepare_only: Annotated[
            bool, typer.Option("--prepare-only", help="Write the job's folder, to resume it elsewhere.")
        ] = False,
        read_options: ReadOptions,
        start: ModelOptions,
        as_json: AsJson = False,
        options: Options,
    ) -> None:
        from napari_rootseg.fine_tuning.folder import JobFolder
        from napari_rootseg.fine_tuning.settings import JobSettings

        began = started_at()
        stated = {name: getattr(read_options.overrides, name) for name in ("axes", "spacing", "unit")}
        stated |= {"channel": read_options.channel, "raw": read_options.raw, "kind": Kind.SOIL if soil else None}
        data = tuple(
            Source.model_validate({"image": file, "scene": each.scene, **stated})
            for file in stacks_in(files)
            for each in read_options.scenes(file)
        )
        JobFolder.create(
            output, lambda _: JobSettings(job=job, data=data, options=options.model_dump(), **start.model_dump())
        )
        if not prepare_only:
            _run(output, began, as_json)

    return train


def from_settings(
    file: Annotated[Path, typer.Argument(help="A job.json, as the dock or an earlier job wrote it.")],
    output: Output,
    as_json: AsJson = False,
) -> None:
    """Run the job that a settings file describes."""
    from napari_rootseg.fine_tuning.folder import JobFolder
    from napari_rootseg.fine_tuning.settings import JobSettings

    began = started_at()
    with exit_on_user_error():
        JobFolder.create(output, lambda _: JobSettings.read(file))
    _run(output, began, as_json)


def resume(
    folder: Annotated[Path, typer.Argument(metavar="MODEL")],
    gently: Annotated[bool, typer.Option("--gently", help="Let other programs go first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Go on with a job that was prepared, stopped or killed."""
    if gently:
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
    _run(folder, started_at(), as_json)


def _run(folder: Path, began: float, as_json: bool) -> None:
    from napari_rootseg.fine_tuning.api import run_to_end
    from napari_rootseg.fine_tuning.folder import JobFolder

    with exit_on_user_error(), progress_bar(folder.name) as progress:
        outcome = run_to_end(JobFolder(folder), began, progress)
    sentence = f"{outcome.sentence} Saved in {folder}" if outcome else "Stopped. To go on: rootseg train resume MODEL"
    typer.echo(sentence, err=as_json)
    if as_json:
        typer.echo(json.dumps({"folder": str(folder), **(outcome.model_dump() if outcome else {"stopped": True})}))
    raise typer.Exit(0 if outcome else STOPPED)
