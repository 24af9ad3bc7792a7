"""The commands that measure: traits, events, growth, and tables for a whole batch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_rootseg.cli.options import (
    AsJson,
    Files,
    Output,
    Samples,
    command,
    flags_of,
    require_new,
    stack_flags,
)
from napari_rootseg.cli.terminal import print_fields, progress_bar
from napari_rootseg.engine.options import NetworkOptions
from napari_rootseg.engine.result import Result
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.catalogue import stacks_in
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.nuclei.events.options import LinkOptions
from napari_rootseg.nuclei.measure.options import MeasureOptions, SchemeOptions
from napari_rootseg.nuclei.task import NUCLEI
from napari_rootseg.results.layout import TABLES_FOLDER
from napari_rootseg.roots.task import ROOTS
from napari_rootseg.roots.tracer.options import TraceOptions


@command()
def traits(
    file: Annotated[Path, typer.Argument(metavar="FILE.rsml")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Also save it as .rsml, .dgf, .swc or .vtk, or all traits as .csv."),
    ] = None,
    unit: Annotated[str | None, typer.Option(metavar="um|mm|cm|m|inch|px", help="Where the file states none.")] = None,
    pixel_size: Annotated[float | None, typer.Option(help="In mm, for a file in pixels.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure a tracing from any program, or convert it."""
    from napari_rootseg.roots.tree.export import write_tracing
    from napari_rootseg.roots.tree.rsml import read_rsml
    from napari_rootseg.roots.tree.traits import depth_rows, root_traits, trait_rows

    tracing = read_rsml(file, unit=unit, pixel_size=pixel_size)
    if output:
        write_tracing(require_new(output), tracing)
    totals = {"total_length_mm": None} | root_traits(tracing)
    if as_json:
        orders = [row for row in trait_rows(tracing, with_roots=False) if row["level"] == "order"]
        typer.echo(json.dumps(totals | {"orders": orders, "length_by_depth": depth_rows(tracing)}))
    else:
        print_fields(totals, "unknown")


@command(
    linking=flags_of(LinkOptions),
    measuring=flags_of(MeasureOptions),
    typed=flags_of(SchemeOptions),
    read_options=stack_flags,
)
def events(
    *,
    file: Annotated[Path, typer.Argument(help="Annotations, or any other point file.")],
    image: Annotated[Path, typer.Option(metavar="STACK", help="The stack that the points lie on.")],
    output: Output,
    diameter: Annotated[float | None, typer.Option(help="In the stack's unit. By default, that of the points.")] = None,
    measuring: MeasureOptions,
    typed: SchemeOptions,
    linking: LinkOptions,
    read_options: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Measure points as spheres, place them in the root, and link them through time into events."""
    from napari_rootseg.io.corrections import read_corrections
    from napari_rootseg.nuclei.annotations.loading import read_current_points
    from napari_rootseg.nuclei.result import LinkedMarks

    stack = NUCLEI.with_unit(read_options.stack(image))
    volume = stack.volume(read_options.channel)
    marks = read_current_points(file, stack.layout).marks
    corrections = read_corrections(stack, volume, NUCLEI.name) or ()
    scheme = typed.scheme_for(stack)
    linked = LinkedMarks.of(
        marks, volume, diameter, measuring, scheme, corrections, edits=typed.edits_for(stack), **dict(linking)
    )
    _save(linked.made_with("points", file), output, as_json)


@command()
def gate(
    directory: Annotated[Path, typer.Argument(help="A folder of results of nuclei, or one of them.")],
    name: Annotated[str, typer.Option(help="Of the class, such as EdU+.")],
    channel: Annotated[int, typer.Option(help="The marker's, counted from 0.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.json", help="For --classes.")],
) -> None:
    """Propose one gate for a whole experiment, from all its nuclei together."""
    from napari_rootseg.nuclei.measure.census import propose_gate
    from napari_rootseg.reporting.record import read_record, records_in
    from napari_rootseg.results.loading import load_result

    require_new(output)
    records = {directory: record} if (record := read_record(directory)) else records_in(directory)
    folders = [folder for folder, record in records.items() if record.job == NUCLEI.name]
    if not folders:
        raise RootsegError(f"{directory}: it holds no result of nuclei. Run rootseg nuclei first.")
    results: Iterator[Any] = map(load_result, folders)
    scheme, found = propose_gate([result.census for result in results], name, channel)
    scheme.write(output)
    typer.echo(f"{found.sentence} {name}: {scheme.classes[name.strip()][0]}. Use it with --classes {output}")


@command(network=flags_of(NetworkOptions), tracing=flags_of(TraceOptions), read_options=stack_flags)
def growth(
    *,
    files: Files,
    output: Output,
    days: Annotated[
        str | None,
        typer.Option(metavar="7,10,14", help="By default from names like pot_DAP14, or a 4D scan's interval."),
    ] = None,
    network: NetworkOptions,
    tracing: TraceOptions,
    read_options: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Align several scans of one pot, or the time points of one scan, and measure how the roots grew."""
    from napari_rootseg.roots.growth import days_in, measure_growth

    stacks = [ROOTS.with_unit(read_options.stack(file)) for file in stacks_in(files)]
    scans = [stack.volume(read_options.channel) for stack in stacks]
    pots = list(map(ROOTS.painted_pot, stacks))
    with progress_bar("growth") as progress:
        result = measure_growth(
            scans,
            days=days_in(days or ""),
            pots=pots,
            correctors=list(map(ROOTS.corrector, stacks)),
            progress=progress,
            **network.model_dump(),
            **tracing.model_dump(),
        )
    _save(result, output, as_json)


@command()
def tables(directory: Annotated[Path, typer.Argument(help="A folder of results.")], samples: Samples = None) -> None:
    """Join all results in a folder into tidy tables, in its folder tables."""
    from napari_rootseg.experiment.tables import write_tables

    for note in write_tables(directory, samples):
        typer.echo(note, err=True)
    typer.echo(f"Saved in {directory / TABLES_FOLDER}")


def _save(result: Result, output: Path, as_json: bool) -> None:
    from napari_rootseg.reporting.record import read_record
    from napari_rootseg.results.saving import save_result

    record = read_record(folder := save_result(result, output))
    assert record is not None
    typer.echo(f"{record.sentence} Saved in {folder}".strip(), err=as_json)
    if as_json:
        typer.echo(json.dumps({"folder": str(folder), **record.figures}))
