"""Reading tables as spreadsheets save them and as people type them."""

import csv
import io
import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np

from napari_rootseg.errors import RootsegError

Row = tuple[int, list[str]]
"""A line number, and the cells on that line up to the last that is filled."""

_SEPARATORS = ("\t", ";", ",", "|", " ")
_MOST_TITLE_ROWS = 100
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.'\u2019\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")


@dataclass(frozen=True)
class Sheet:
    path: Path
    text: str

    @classmethod
    def read(cls, path: Path) -> "Sheet":
        text = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
        return cls(path, str(text.best() or ""))

    def rows(self, separator: str) -> Iterator[Row]:
        """Yield the rows that are not empty."""
        reader = csv.reader(io.StringIO(self.text, newline=None), delimiter=separator, skipinitialspace=True)
        for row in reader:
            cells = list(map(str.strip, row))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells

    def find(self, merit: Callable[[list[str]], int]) -> tuple[str, Iterator[Row]] | None:
        """Return the separator that suits the first row of any `merit`, and the rows from that one on."""
        found = []
        for separator in _SEPARATORS:
            top = itertools.islice(self.rows(separator), _MOST_TITLE_ROWS)
            if first := next(((line, -score) for line, cells in top if (score := merit(cells))), None):
                found.append((first, separator))
        if not found:
            return None
        # A title may well pass for a header when it is cut at its spaces.
        (start, _), separator = min(found, key=lambda each: (each[0][1], each[0][0]))
        return separator, (row for row in self.rows(separator) if row[0] >= start)

    def numbers(self, cells: Sequence[Sequence[str]], lines: Sequence[int], separator: str) -> np.ndarray:
        """Return equally long rows of `cells` as numbers, with NaN for those that are none."""
        flat = list(itertools.chain.from_iterable(cells))
        if any("," in cell for cell in flat):
            plain = (cell for cell in flat if not _EITHER_WAY.fullmatch(cell))
            decimal_marks = {marks[-1] for cell in plain if (marks := re.findall("[.,]", cell))}
            decimal_marks = decimal_marks or {"." if separator == "," else ","}
            for index, cell in enumerate(flat):
                if _EITHER_WAY.fullmatch(cell) and decimal_marks != {cell[-4]}:
                    raise RootsegError(
                        f"{self.path}, line {lines[index // len(cells[0])]}: the {cell[-4]!r} in {cell} could mark "
                        "decimals or thousands. Save the table with one decimal mark and no thousands separator."
                    )
        return np.array([number(cell) for cell in flat]).reshape(len(cells), -1)


def number(cell: str) -> float:
    """Return the finite number in `cell`, which may have a decimal comma, or else NaN."""
    try:
        value = float(cell)
    except ValueError:
        cell = cell.replace("\u2212", "-")
        if (grouped := _GROUPED.fullmatch(cell)) and not _EITHER_WAY.fullmatch(cell):
            cell = cell.replace(grouped[1], "")
        try:
            value = float(cell.replace(",", "."))
        except ValueError:
            return math.nan
    return value if math.isfinite(value) else math.nan
