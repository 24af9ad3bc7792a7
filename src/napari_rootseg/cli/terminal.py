"""Progress bars and errors on the terminal."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import psutil
import rich.console
import rich.progress
import typer

from napari_rootseg.errors import RootsegError
from napari_rootseg.progress import Progress

USER_ERROR = 2
_LONGEST_START_SECONDS = 10


@contextmanager
def progress_bar(name: str) -> Iterator[Progress]:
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
def exit_on_user_error() -> Iterator[None]:
    try:
        yield
    except RootsegError as error:
        print_error(error)
        raise typer.Exit(USER_ERROR) from None


def print_error(error: object) -> None:
    typer.echo(f"Error: {error}", err=True)


def started_at() -> float:
    """When this command began, which includes loading Python. A program that calls it later is timed from the call."""
    now = time.time()
    created = psutil.Process().create_time()
    return created if 0 <= now - created < _LONGEST_START_SECONDS else now


def print_fields(fields: Mapping[str, object], missing: str) -> None:
    typer.echo("\n".join(f"{name}: {missing if value is None else value}" for name, value in fields.items()))
