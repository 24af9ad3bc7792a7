"""The flags that several commands share. Each group is a function, whose result the command receives."""

import functools
import inspect
from collections.abc import Callable, Container
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_rootseg.cli.terminal import exit_on_user_error
from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.io.volume import Triple, triple
from napari_rootseg.options import CheckedOptions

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


def flags_of(
    options: type[CheckedOptions], panel: str | None, basic: Container[str] = ()
) -> Callable[..., dict[str, Any]]:
    """Return a group with a flag for each option, in `panel` unless it is `basic`."""

    def group(**values: Any) -> dict[str, Any]:
        return options.checked(**values).model_dump()

    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=typer.Option(
                field.default, help=field.description, rich_help_panel=None if name in basic else panel
            ),
            annotation=field.annotation,
        )
        for name, field in options.model_fields.items()
    ]
    group.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    return group


def _in_panel(panel: str) -> Callable[..., Any]:
    return functools.partial(typer.Option, rich_help_panel=panel, show_default=False)


_stack, _network = _in_panel("To correct or complete what the file says"), _in_panel("The network")

Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Stacks, folders of slices, or folders of stacks.")
]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write into.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else, on standard output.")]
Diameter = Annotated[
    float | None, typer.Option(help="Of a typical nucleus, in the stack's unit. By default it is estimated.")
]
Samples = Annotated[
    Path | None,
    typer.Option(metavar="SHEET.csv", help="Your table with a column named file. Its columns join DIR/tables."),
]
Model = Annotated[Path | None, _network(metavar="DIR", help="A model folder. By default, the bundled model.")]
Device = Annotated[str, _network(help="auto (the default), cpu, cuda, cuda:N or mps.")]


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


def network_flags(
    threshold: Annotated[
        float | None, typer.Option(help="From 0.05 to 0.95; lower finds more. By default, the model's.")
    ] = None,
    model: Model = None,
    device: Device = "auto",
    tile: Annotated[
        tuple[int, int, int] | None,
        _network(metavar="Z Y X", help="Voxels for each pass. By default it follows free memory."),
    ] = None,
) -> dict[str, Any]:
    return {"threshold": threshold, "model": model, "device": device, "tile": tile}


def exclude_flag(
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="Z,Y,X:Z,Y,X", help="The corners, in mm, of a box to leave out.")
    ] = None,
) -> list[tuple[Triple, Triple]]:
    found = []
    for text in exclude or ():
        with explained(f"--exclude {text}", "is not a box", "Write it like 0,0,0:200,15,15.", ValueError):
            first, second = points_in(text)
        found.append((first, second))
    return found


def points_in(text: str) -> list[Triple]:
    return [triple(map(float, point.split(","))) for point in text.split(":")]


def require_new(output: Path) -> Path:
    if output.exists():
        raise RootsegError(f"{output}: exists. Choose another name.")
    return output
