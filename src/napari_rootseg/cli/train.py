"""The commands that train. Their flags are made from the declarations of the options."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import psutil
import typer

from napari_rootseg.batch.jobs import Job
from napari_rootseg.cli.options import AsJson, Device, Files, Model, command, flags_of, stack_flags
from napari_rootseg.cli.terminal import exit_on_user_error, progress_bar, started_at
from napari_rootseg.io.catalogue import stacks_in
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.nuclei.tuning.options import NucleiOptions
from napari_rootseg.roots.tuning.options import RootOptions
from napari_rootseg.training.options import Options

STOPPED = 3

app = typer.Typer(help="Fine-tune a model on your own annotations.", no_args_is_help=True)
Output = Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="A new folder for the model.")]


def _training_command(job: Job, options: type[Options]) -> Callable[..., None]:
    @command(values=flags_of(options, "Advanced", basic=("minutes", "diameter", "complete")), read_options=stack_flags)
    def train(
        *,
        files: Files,
        output: Output,
        soil: Annotated[
            bool, typer.Option("--soil", hidden=job is Job.NUCLEI, help="The scans hold no roots: grow virtual ones.")
        ] = False,
        prepare_only: Annotated[
            bool, typer.Option("--prepare-only", help="Write the job's folder, to resume it elsewhere.")
        ] = False,
        read_options: ReadOptions,
        model: Model = None,
        device: Device = "auto",
        as_json: AsJson = False,
        values: dict[str, Any],
    ) -> None:
        from napari_rootseg.batch.training.folder import JobFolder
        from napari_rootseg.batch.training.settings import JobSettings, Kind, Source

        began = started_at()
        stated = {name: getattr(read_options.overrides, name) for name in ("axes", "spacing", "unit")}
        stated |= {"channel": read_options.channel, "raw": read_options.raw, "kind": Kind.SOIL if soil else None}
        data = tuple(
            Source.model_validate({"image": file, "scene": each.scene, **stated})
            for file in stacks_in(files)
            for each in read_options.scenes(file)
        )
        JobFolder.create(output, lambda _: JobSettings(job=job, data=data, model=model, device=device, options=values))
        if not prepare_only:
            _run(output, began, as_json)

    return train


app.command("nuclei", help="Learn from STEM.points.csv beside each stack.")(
    _training_command(Job.NUCLEI, NucleiOptions)
)
app.command("roots", help="Learn from STEM.mask.tif, STEM.scribbles.tif or STEM.rsml beside each scan.")(
    _training_command(Job.ROOTS, RootOptions)
)


@app.command("job")
def from_settings(
    file: Annotated[Path, typer.Argument(help="A job.json, as the dock or an earlier job wrote it.")],
    output: Output,
    as_json: AsJson = False,
) -> None:
    """Run the job that a settings file describes."""
    from napari_rootseg.batch.training.folder import JobFolder
    from napari_rootseg.batch.training.settings import JobSettings

    began = started_at()
    with exit_on_user_error():
        JobFolder.create(output, lambda _: JobSettings.read(file))
    _run(output, began, as_json)


@app.command()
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
    from napari_rootseg.batch.training.api import run_to_end
    from napari_rootseg.batch.training.folder import JobFolder

    with exit_on_user_error(), progress_bar(folder.name) as progress:
        outcome = run_to_end(JobFolder(folder), began, progress)
    sentence = f"{outcome.sentence} Saved in {folder}" if outcome else "Stopped. To go on: rootseg train resume MODEL"
    typer.echo(sentence, err=as_json)
    if as_json:
        typer.echo(json.dumps({"folder": str(folder), **(outcome.model_dump() if outcome else {"stopped": True})}))
    raise typer.Exit(0 if outcome else STOPPED)
