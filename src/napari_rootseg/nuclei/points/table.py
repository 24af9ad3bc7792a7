"""Reading a table of points."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.sheets import Row, Sheet, number
from napari_rootseg.nuclei.points.headers import Header, parse_header, unit_in
from napari_rootseg.nuclei.points.raw import Coordinates, RawPoints


class UnnamedColumnsError(RootsegError):
    """The table holds numbers, but doesn't say which is which."""


def read_table(path: Path, columns: str | None = None) -> RawPoints:
    """`columns`, such as "x,y,z,t", names the columns by position, whatever the header says."""
    sheet = Sheet.read(path)
    named = sheet.find(lambda cells: len(header.indices) if (header := parse_header(cells)) else 0)
    if not (found := named or sheet.find(lambda cells: count if (count := _number_count(cells)) > 1 else 0)):
        raise RootsegError(f"{path}: it holds no table of points. Its header must name the columns x, y, z and t.")
    separator, rows = found
    first = next(rows)
    if separator == " " and first[1][0] == "#":  # As numpy writes a header.
        del first[1][0]
    if columns is None and not named:
        raise UnnamedColumnsError(
            f"{path}, line {first[0]}: no header above it names the columns x, y and z. "
            "Add one, or give their order, as in --columns x,y,z,t."
        )
    header = parse_header(first[1]) if columns is None else _by_position(columns)
    assert header is not None
    if header.repeated:
        raise RootsegError(f"{path}, line {first[0]}: two columns are named {header.repeated!r}. Rename one.")
    if named:
        header, rows = _below_header(header, first[1], rows)
    else:
        rows = itertools.chain([first], rows)
    # ImageJ leaves its column of row numbers unnamed, and it may have been moved to the end.
    width = len(first[1]) + (header.kind == "ImageJ Results" and first[1][0] != "")
    return _parse_rows(sheet, separator, header, rows, width)


def _number_count(cells: list[str]) -> int:
    return sum(not math.isnan(number(cell)) for cell in cells)


def _by_position(columns: str) -> Header:
    names = re.split(r"\s*[,;]\s*|\s+", text) if re.search(r"[,;\s]", text := columns.strip()) else list(text)
    header = parse_header(names)
    if header is None or header.repeated:
        raise RootsegError(
            f"The columns {columns!r} must name x and y once, as in x,y,z,t. Put - for a column to skip."
        )
    return replace(header, kind="table")


def _below_header(header: Header, names: list[str], rows: Iterator[Row]) -> tuple[Header, Iterator[Row]]:
    """Take in the rows that belong to the header: one of units, and TrackMate's two of longer and shorter names."""
    units = dict(header.units)
    at = header.indices["x"]
    for line, cells in rows:
        cell = cells[at] if at < len(cells) else ""
        if not (
            unit_in(cell) or re.fullmatch(r"\(\s*\)", cell) or (header.kind == "TrackMate" and parse_header(cells))
        ):
            rows = itertools.chain([(line, cells)], rows)
            # Imaris states the unit in a column of its own.
            stated = [unit_in(value) for name, value in zip(names, cells, strict=False) if name.casefold() == "unit"]
            if stated and stated[0] and header.kind == "Imaris":
                units |= dict.fromkeys("zyx", stated[0])
            break
        for name in ("z", "y", "x", "radius"):
            if (index := header.indices.get(name, len(cells))) < len(cells) and (unit := unit_in(cells[index])):
                units[name] = unit
    return replace(header, units=units), (row for row in rows if row[1] != names)


def _parse_rows(sheet: Sheet, separator: str, header: Header, rows: Iterator[Row], width: int) -> RawPoints:
    names = [name for name in header.indices if name != "origin"]
    indices = [header.indices[name] for name in names]
    origin = header.indices.get("origin")
    lines = []
    table = []
    detected = []
    for line, cells in rows:
        if cells[0].startswith("#") and _number_count(cells) < 2:
            continue
        if _number_count(cells[width:]):
            raise RootsegError(
                f"{sheet.path}, line {line}: it has {len(cells)} values for {width} columns. "
                "If it has decimal commas, separate the columns with semicolons."
            )
        cells += [""] * (max(header.indices.values()) + 1 - len(cells))
        lines.append(line)
        table.append([cells[index] for index in indices])
        detected.append(origin is not None and cells[origin].casefold() == "detected")
    values = sheet.numbers(table, lines, separator) if table else np.empty((0, len(names)))
    faulty = np.isnan(values) & [name in "tzyx" for name in names]
    if "t" in names:
        faulty[:, names.index("t")] |= values[:, names.index("t")] % 1 > 0
    for row, column in np.argwhere(faulty)[:1]:
        wanted = "the number of a time point" if names[column] == "t" else "a number"
        raise RootsegError(
            f"{sheet.path}, line {lines[row]}: {names[column]} must be {wanted}, but is "
            f"{repr(table[row][column][:40]) if table[row][column] else 'empty'}. Correct or remove that row."
        )
    columns = dict(zip(names, values.T, strict=True)) | {"detected": np.array(detected, bool)}
    units = {"radius": Coordinates.CALIBRATED} | header.units
    return RawPoints(header.kind, columns, np.array(lines, int), units, header.first_index)
