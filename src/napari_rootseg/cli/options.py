"""The flags that several commands share. Each group is a function, whose result the command receives."""

import functools
import inspect
from collections.abc import Callable, Container
from itertools import starmap
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo

from napari_rootseg.cli.terminal import exit_on_user_error
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.options import CheckedOptions, Flag

Command = Callable[..., None]


def command(**groups: Callable[..., Any]) -> Callable[[Command], Command]:
    """Put the parameters of each function in the place of the command's own of that name, and print a user's error."""

    def decorate(function: Command) -> Command:
        own = inspect.signature(function).parameters
        flags = {name: inspect.signature(group).parameters for name, group in groups.items()}

        @functools.wraps(function)
        def run(**given: Any) -> None:
            with exit_on_user_error():
                made = {name: groups[name](**{flag: given.pop(flag) for flag in flags[name]}) for name in groups}
                function(**given, **made)

        listed = [each for name in own for each in flags.get(name, {name: own[name]}).values()]
        run.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in listed])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in listed}
        return run

    return decorate


def flags_of[Options: CheckedOptions](
    options: type[Options], panel: str | None = None, basic: Container[str] = ()
) -> Callable[..., Options]:
    """Return a group with a flag for each option. One that has no panel of its own is in `panel`, unless `basic`."""

    def group(**values: Any) -> Options:
        return options.checked(**values)

    def parameter(name: str, field: FieldInfo) -> inspect.Parameter:
        flag = next((each for each in field.metadata if isinstance(each, Flag)), Flag())
        heading = flag.panel or options.panel_of(name) or (None if name in basic else panel)
        default = None if flag.typed_as else field.default
        info = typer.Option(default, help=field.description, metavar=flag.metavar, rich_help_panel=heading)
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=info, annotation=flag.typed_as or field.annotation
        )

    group.__signature__ = inspect.Signature(list(starmap(parameter, options.model_fields.items())))  # type: ignore[attr-defined]
    return group


_stack = functools.partial(
    typer.Option, rich_help_panel="To correct or complete what the file says", show_default=False
)

Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Stacks, folders of slices, or folders of stacks.")
]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write into.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else, on standard output.")]
Samples = Annotated[
    Path | None,
    typer.Option(metavar="SHEET.csv", help="Your table with a column named file. Its columns join DIR/tables."),
]


def stack_flags(
    spacing: Annotated[tuple[float, float, float] | None, _stack(metavar="Z Y X", help="The voxel size.")] = None,
    unit: Annotated[
        str | None,
        _stack("--unit", metavar="mm|um", help="By default the file's, or else mm for roots and um for nuclei."),
    ] = None,
    axes: Annotated[str | None, _stack(help="The file's axes in order, from T, Z, C, Y and X.")] = None,
    channel: Annotated[
        int | None, _stack(help="Counted from 0. By default the first, or the brightest of RGB.")
    ] = None,
    scene: Annotated[str | None, _stack(help="Of a file with several stacks: a name, or a number from 0.")] = None,
    interval: Annotated[float | None, _stack(help="The minutes between time points.")] = None,
    raw: Annotated[
        str | None, _stack(help='For a file without a header, like "256x256x131 uint16 big-endian".')
    ] = None,
) -> ReadOptions:
    return ReadOptions.from_keywords(dict(locals()))


def require_new(output: Path) -> Path:
    if output.exists():
        raise RootsegError(f"{output}: exists. Choose another name.")
    return output
