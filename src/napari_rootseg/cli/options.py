"""The options that several commands share."""

import inspect
from collections.abc import Callable, Container
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.options import CheckedOptions
from napari_rootseg.stacks.layout import parse_unit
from napari_rootseg.stacks.stack import Corrections
from napari_rootseg.stacks.volume import Triple, triple

Command = Callable[..., None]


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
Exclude = Annotated[
    list[str] | None,
    typer.Option(metavar="Z,Y,X:Z,Y,X", help="The corners, in mm, of a box to leave out."),
]


def boxes(texts: list[str] | None) -> list[tuple[Triple, Triple]]:
    found = []
    for text in texts or ():
        with explained(f"--exclude {text}", "is not a box", "Write it like 0,0,0:200,15,15.", ValueError):
            first, second = (triple(map(float, corner.split(","))) for corner in text.split(":"))
        found.append((first, second))
    return found


def with_flags(options: type[CheckedOptions], panel: str, basic: Container[str] = ()) -> Callable[[Command], Command]:
    """Give a command whose last parameter is `**options` a flag for each of them, in `panel` unless it is `basic`."""

    def decorate(command: Command) -> Command:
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
        own = list(inspect.signature(command).parameters.values())[:-1]
        command.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        return command

    return decorate


def stated(axes: str | None, spacing: Triple | None, unit: str | None) -> Corrections:
    """Return what the flags say about a stack."""
    return Corrections(axes, spacing, parse_unit(unit))


def require_new(output: Path) -> Path:
    if output.exists():
        raise RootsegError(f"{output}: exists. Choose another name.")
    return output
