"""Tidy tables for all results in a directory, with the columns of the user's sample sheet."""

import csv
import json
import math
from collections import ChainMap
from collections.abc import Iterator
from pathlib import Path

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.experiment.samples import SampleSheet
from napari_rootseg.io.files import as_text, keep_earlier, replacing, sha256, write_text
from napari_rootseg.io.sheets import Sheet, number
from napari_rootseg.reporting.record import Record, records_in
from napari_rootseg.results.layout import TABLES_FOLDER
from napari_rootseg.tasks import TASKS

_HASHES = ".written.json"


def write_tables(directory: Path | str, samples: Path | str | None = None) -> list[str]:
    """Join the results in `directory` with the sample sheet, into its folder `tables`. Returns notes for the user.

    A table that was edited is kept under another name.
    """
    directory = Path(directory)
    sheet = SampleSheet.read(Path(samples)) if samples else None
    if not (records := records_in(directory)):
        raise RootsegError(f"{directory}: it holds no results. Choose the folder that has summary.csv.")
    folder = directory / TABLES_FOLDER
    labels = {}
    unlisted = []
    for result, record in records.items():
        values = sheet.values_for(record.input.name, record.input.path) if sheet else []
        unlisted += [result.name] * (values is None)
        labels[result] = [
            result.name,
            record.input.path or record.input.name,
            *(values or [""] * len(sheet.columns if sheet else ())),
        ]
    with explained(
        folder, "can't be made", "Check the result folders, and that no table is open.", OSError, ValueError, csv.Error
    ):
        hashes = json.loads((folder / _HASHES).read_bytes()) if (folder / _HASHES).exists() else {}
        for name, source in ChainMap(*(dict(task.tables) for task in TASKS.values())).items():
            if files := [result / source for result, record in records.items() if _has(record, result / source)]:
                keep_earlier(folder / name, hashes.get(name))
                _join(folder / name, files, labels, sheet.columns if sheet else [], records)
                hashes[name] = sha256(folder / name)
                write_text(folder / _HASHES, json.dumps(hashes))
    listed = ", ".join(unlisted[:10]) + (", …" if len(unlisted) > 10 else "")
    return [f"The sample sheet has no row for {listed}. Those cells are empty."] if unlisted else []


def _has(record: Record, file: Path) -> bool:
    return file.name in record.output_sha256 and file.exists()


def _join(
    target: Path, files: list[Path], labels: dict[Path, list[str]], own: list[str], records: dict[Path, Record]
) -> None:
    columns = list(dict.fromkeys(name for file in files for name in next(_rows(file), [])))
    taken = {"result", "file", "corrections", *columns}
    with replacing(target) as draft, draft.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(
            map(
                as_text,
                [
                    "result",
                    "file",
                    *(f"sample_{name}" if name in taken else name for name in own),
                    *columns,
                    "corrections",
                ],
            )
        )
        for file in files:
            rows = _rows(file)
            first = [as_text(each) if math.isnan(number(each)) else each for each in labels[file.parent]]
            header = next(rows, [])
            corrections = records[file.parent].figures.get("corrections", 0)
            for row in (dict(zip(header, cells, strict=False)) for cells in rows):
                if row.get("level", "plant") == "plant":
                    writer.writerow([*first, *map(row.get, columns), corrections])


def _rows(file: Path) -> Iterator[list[str]]:
    """A spreadsheet may have saved it again, with another separator."""
    found = Sheet.read(file).find(len)
    return (cells for _, cells in (found[1] if found else ()))
