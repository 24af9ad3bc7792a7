"""Writing files so that a reader never meets half of one."""

import csv
import hashlib
import io
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from napari_rootseg.errors import explained

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def writing_to(path: Path) -> AbstractContextManager[None]:
    """Explain any failure to write `path`."""
    return explained(
        path, "can't be written", "Close it in other programs, free space, or pick another folder.", OSError
    )


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path beside `target` to write to, and rename it into place once that has worked."""
    draft = target.with_name(f".{uuid.uuid4().hex[:8]}.part")
    with writing_to(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Return a CSV table in which no text cell can run as a spreadsheet formula."""
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(header)
    for row in rows:
        writer.writerow(f"'{c}" if isinstance(c, str) and c.startswith(_FORMULA_STARTS) else c for c in row)
    return table.getvalue()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
