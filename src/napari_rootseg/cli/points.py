"""The command that converts point files."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_rootseg.cli.options import AsJson, command, require_new, stack_flags
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.nuclei.points.raw import Coordinates, FirstIndex


def _file_option(**details: Any) -> Any:
    return typer.Option(rich_help_panel="Where the point file doesn't say", show_default=False, **details)


@command(read_options=stack_flags)
def points(
    *,
    file: Annotated[Path, typer.Argument(help="A table, an ImageJ ROI or ROI zip, or a Cell Counter file.")],
    image: Annotated[Path, typer.Option(metavar="STACK", help="The stack that the points lie on.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Export for FIJI instead: an x,y,z,t table (.csv) or ROIs (.roi, .zip)."),
    ] = None,
    columns: Annotated[str | None, _file_option(help="Their order, such as x,y,z,t. Put - for one to skip.")] = None,
    coordinates: Annotated[Coordinates | None, _file_option(help="What z, y and x are measured in.")] = None,
    first_index: Annotated[FirstIndex | None, _file_option(help="fiji is 0 for x and y, and 1 for z and t.")] = None,
    time: Annotated[int | None, _file_option(min=0, help="The time point, from 0, of a file that has none.")] = None,
    read_options: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Print any point file as a table of t, z, y, x in voxels counted from 0, or export it for FIJI."""
    from napari_rootseg.nuclei.annotations.loading import read_current_points
    from napari_rootseg.nuclei.points.export import export_points, marks_csv
    from napari_rootseg.nuclei.points.reading import Convention

    layout = read_options.layout(image).with_unit("um")
    layout.check_complete(image)
    found = read_current_points(file, layout, Convention(columns, coordinates, first_index, time))
    if output:
        export_points(require_new(output), found.marks["place"], layout)
    if found.outside_notice:
        typer.echo(f"Warning: {file}: {found.outside_notice}", err=True)
    if as_json:
        fields = {
            "format": found.raw.kind,
            "points": found.marks["place"].tolist(),
            "outside": int(found.outside.sum()),
        }
        typer.echo(json.dumps(fields))
    elif not output:
        typer.echo(marks_csv(found.marks, layout), nl=False)
