"""The command that scores results against the truth."""

import json
from pathlib import Path
from typing import Annotated

import typer

from napari_rootseg.cli.options import AsJson, command, flags_of, stack_flags
from napari_rootseg.cli.terminal import print_fields
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.catalogue import suffix
from napari_rootseg.io.files import rows_csv
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.roots.task import ExcludeOptions


@command(boxes=flags_of(ExcludeOptions), read_options=stack_flags)
def compare(
    *,
    found: Annotated[Path, typer.Argument(help="Points, a mask, a tracing, or a folder of results.")],
    truth: Annotated[Path, typer.Argument(help="The same kind of file, a tracing for a mask, or a folder of them.")],
    image: Annotated[Path | None, typer.Option(metavar="STACK", help="The stack. Point files need it.")] = None,
    tolerance: Annotated[
        float | None, typer.Option(help="For points, in the stack's unit. For roots, in mm; by default 1.")
    ] = None,
    paper_rule: Annotated[bool, typer.Option("--paper-rule", help="Match points under 5 voxel indices apart.")] = False,
    steps: Annotated[int, typer.Option(help="For masks, the tolerance in city-block steps.")] = 2,
    against: Annotated[Path | None, typer.Option(help="Another model's FOUND, to score on the same truth.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="DIR", help="Save tables and plots.")] = None,
    boxes: ExcludeOptions,
    read_options: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Score what was found against the truth."""
    from napari_rootseg.reporting.scorecards import Rules, export_cards, mean_rows
    from napari_rootseg.results.comparing import compare_files, compare_folders

    rules = Rules(tolerance, paper_rule, steps, boxes.exclude, read_options)
    cards = []
    notes = []
    for each in filter(None, (found, against)):
        if _is_folder(each) != _is_folder(truth):
            raise RootsegError(f"{each} and {truth} must both be files, or both be folders.")
        new, skipped = (
            compare_folders(each, truth, rules)
            if _is_folder(each)
            else ([compare_files(each, truth, image, rules)], [])
        )
        cards += new
        notes += [f"{each / name}: it has no truth, and is not scored." for name in skipped]
    notes += [f"{card.file}: {note}" for card in cards for note in card.notes]
    saved = [f"Saved in {export_cards(cards, output)}"] if output else []
    for line in (*notes, *saved):
        typer.echo(line, err=True)
    rows = [{"file": card.file, "model": card.model, **card.scores} for card in cards]
    if len(cards) > 1 or _is_folder(found):
        means = mean_rows(cards)
        typer.echo(
            json.dumps({"files": rows, "means": means, "notes": notes})
            if as_json
            else f"{rows_csv(rows)}\n{rows_csv(means)}"
        )
    elif as_json:
        typer.echo(json.dumps(cards[0].scores | {"details": cards[0].rows, "curve": cards[0].curve, "notes": notes}))
    else:
        print_fields(cards[0].scores, "undefined")


def _is_folder(path: Path) -> bool:
    """OME-Zarr is a folder too."""
    return path.is_dir() and not suffix(path)
