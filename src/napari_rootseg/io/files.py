"""Writing files so that a reader never meets half of one."""

import csv
import hashlib
import io
import itertools
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import platformdirs

from napari_rootseg.errors import explained

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_LONGEST_NAME = 200


def writing_to(path: Path) -> AbstractContextManager[None]:
    """Explain any failure to write `path`."""
    return explained(
        path, "can't be written", "Close it in other programs, free space, or pick another folder.", OSError
    )


@contextmanager
def replacing(target: Path, suffix: str = "") -> Iterator[Path]:
    """Yield a path beside `target` to write to, and rename it into place once that has worked.

    A writer that goes by the name can be given one with a `suffix`.
    """
    draft = target.with_name(f".{uuid.uuid4().hex[:8]}.part{suffix}")
    with writing_to(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(target)
        finally:
            remove(draft)


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    """Return once `content` would survive a power cut."""
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def safe_name(name: str) -> str:
    """Return a layer's name, which may hold anything, as a file name that every system takes."""
    return re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name)[:_LONGEST_NAME].strip(" .") or "image"


def numbered_paths(folder: Path, stem: str, suffix: str = "") -> Iterator[Path]:
    yield folder / f"{stem}{suffix}"
    yield from (folder / f"{stem}-{number}{suffix}" for number in itertools.count(2))


def unused_path(folder: Path, stem: str, suffix: str = "") -> Path:
    return next(path for path in numbered_paths(folder, stem, suffix) if not path.exists())


def keep_earlier(path: Path, written: str | None = None) -> None:
    """Before `path` is replaced, copy it to `NAME.earlier.EXT`, unless it has the hash of what we have `written`."""
    with writing_to(path):
        if path.exists() and sha256(path) != written:
            write_bytes(unused_path(path.parent, f"{path.stem}.earlier", path.suffix), path.read_bytes())


def user_folder() -> Path:
    """Where we keep what has no place beside an image."""
    return Path(os.environ.get("ROOTSEG_HOME") or platformdirs.user_data_path("napari-rootseg", appauthor=False))


def as_text(cell: object) -> object:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Return a CSV table in which no text cell can run as a spreadsheet formula."""
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    for row in itertools.chain([header], rows):
        writer.writerow(map(as_text, row))
    return table.getvalue()


def rows_csv(rows: Sequence[Mapping[str, object]]) -> str:
    """Return a table with a column for every name in any of the `rows`."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    return csv_text(columns, (map(row.get, columns) for row in rows))


def sha256(path: Path) -> str:
    """The hash of a file, or of all in a folder."""
    if path.is_dir():
        return hashlib.sha256(repr([(each.name, sha256(each)) for each in sorted(path.iterdir())]).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
