"""The append-only file that holds the edits since the last save, one JSON object on each line.

It starts with all annotations, so it needs no other file. It also lists the hashes of the table and the companion that
belong to it, which shows after a crash whether another program has changed those since.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from napari_rootseg.errors import explained
from napari_rootseg.io.files import write_bytes
from napari_rootseg.nuclei.annotations.saved import FORMAT_VERSION, Geometry, Saved, check_version
from napari_rootseg.nuclei.annotations.table import Change, Table
from napari_rootseg.nuclei.marks import MARK, Annotations, Region, new_marks


class Journal:
    """Each method returns once its line is on the disk."""

    def __init__(self, path: Path, table: Table, subject: Geometry, hashes: Iterable[str | None]) -> None:
        rows = table.rows()
        start = [
            {"format_version": FORMAT_VERSION, "image": subject, "hashes": list(hashes)},
            _record(Change(rows, table.marks[rows])),
            _record(Change(regions=table.regions)),
        ]
        write_bytes(path, b"".join(map(_line, start)))
        self._path = path
        self._size = path.stat().st_size

    def add_change(self, change: Change) -> None:
        self._append(_record(change))

    def add_hashes(self, hashes: Iterable[str]) -> None:
        self._append({"hashes": list(hashes)})

    def add_geometry(self, subject: Geometry) -> None:
        self._append({"image": subject})

    def _append(self, record: dict[str, Any]) -> None:
        # Opening it each time notices a folder that has gone. Writing at the known end covers a line that failed.
        with self._path.open("r+b") as file:
            file.seek(self._size)
            written = file.write(_line(record))
            file.truncate()
            os.fsync(file.fileno())
        self._size += written


def replay(path: Path) -> tuple[Saved, set[str | None]]:
    """Return the annotations in a journal, and the hashes that it lists."""
    table = Table(Annotations())
    subject = None
    hashes = set()
    with explained(path, "can't be read", "Move it away.", OSError, ValueError, LookupError, TypeError):
        # What follows the last line break is an edit that never finished.
        records = [from_json(line) for line in path.read_bytes().split(b"\n")[:-1]]
        check_version(records[0]["format_version"], path)
        for record in records:
            hashes.update(record.get("hashes", ()))
            if "image" in record:
                subject = Geometry(**record["image"])
            elif "complete" in record:
                table.apply(Change(regions=tuple(_region(**fields) for fields in record["complete"])))
            elif "rows" in record:
                marks = new_marks(*(record[name] for name in MARK.names or ())) if "place" in record else None
                table.apply(Change(np.array(record["rows"], int), marks))
    return Saved(table.snapshot(), subject), hashes


def _region(t: int, low: Any, high: Any) -> Region:
    return Region(t, low and tuple(low), high and tuple(high))


def _record(change: Change) -> dict[str, Any]:
    if change.regions is not None:
        return {"complete": change.regions}
    marks = {} if change.marks is None else {name: change.marks[name].tolist() for name in MARK.names or ()}
    return {"rows": change.rows.tolist(), **marks}


def _line(record: dict[str, Any]) -> bytes:
    return to_json(record) + b"\n"
