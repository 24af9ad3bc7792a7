"""The user's own sample sheet: a row for each file, with its genotype, treatment and so on."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Self

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.catalogue import suffix
from napari_rootseg.io.sheets import Sheet

_KEYS = ("file", "filename", "file name", "file_name", "image", "stack", "scan", "path", "name", "sample", "folder")
_MOST_BYTES = 20_000_000


@dataclass(frozen=True)
class SampleSheet:
    path: Path
    columns: list[str]
    rows: dict[str, list[str]]

    @classmethod
    def read(cls, path: Path) -> Self:
        with explained(path, "can't be read", "Save the sample sheet as CSV.", Exception):
            if path.stat().st_size > _MOST_BYTES:
                raise RootsegError(f"{path}: a sample sheet may have up to {_MOST_BYTES // 10**6} MB.")
            found = Sheet.read(path).find(_merit)
            (_, header), *lines = found[1] if found else [(0, [])]
        if not found:
            raise RootsegError(f"{path}: no column is named 'file'. Save it as CSV, with that column and your own.")
        names = [cell.casefold() for cell in header]
        key = min(range(len(names)), key=lambda at: (*_KEYS, names[at]).index(names[at]))
        rows: dict[str, list[str]] = {}
        kept = [at for at, name in enumerate(header) if name and at != key]
        if len({names[at] for at in kept}) < len(kept):
            raise RootsegError(f"{path}: two columns have the same name. Rename one.")
        for line, cells in lines:
            if len(cells) > len(header):
                raise RootsegError(
                    f"{path}, line {line}: it has more cells than the header. Put quotes around text with a separator."
                )
            cells += [""] * (len(header) - len(cells))
            values = [cells[at] for at in kept]
            if cells[key] and rows.setdefault(_spelling(cells[key]), values) != values:
                raise RootsegError(
                    f"{path}, line {line}: {cells[key]} is listed twice, with other values. Keep one row."
                )
        return cls(path, [header[at] for at in kept], rows)

    def values_for(self, name: str, file: str | None) -> list[str] | None:
        """A row may name a scene as its result is named, or a file with or without its ending and its folders."""
        parts = _spelling(file or name).split("/")
        tails = ["/".join(parts[start:]) for start in range(len(parts))]
        stems = [tail.removesuffix(suffix(Path(tail))) for tail in tails]
        is_scene = _spelling(name) != stems[-1]
        pairs = [each for pair in zip(tails, stems, strict=True) for each in pair]
        keys: Iterable[str] = [_spelling(name)] * is_scene + pairs
        if own := next((key for key in keys if key in self.rows), None):
            return self.rows[own]
        # The sheet may have been written on another computer.
        moved = [values for key, values in self.rows.items() if "/" in key and key.rsplit("/", 1)[1] == tails[-1]]
        return moved[0] if len(moved) == 1 else None


def _merit(cells: list[str]) -> int:
    """A title that is cut at its spaces may hold the word "sample", so the plainest names count for more."""
    ranks = [_KEYS.index(cell.casefold()) for cell in cells if cell.casefold() in _KEYS]
    return (len(_KEYS) - min(ranks)) if ranks and len(cells) > 1 else 0


def _spelling(name: str) -> str:
    return PureWindowsPath(name).as_posix().casefold()
