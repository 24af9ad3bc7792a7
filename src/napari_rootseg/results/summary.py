"""`summary.csv`: one row for each result in a directory."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_rootseg.io.files import keep_earlier, rows_csv, write_text
from napari_rootseg.reporting.record import records_in
from napari_rootseg.results.layout import SUMMARY_FILE


@contextmanager
def updating_summary(directory: Path) -> Iterator[None]:
    """Rebuild the summary once the results have changed. One that didn't match them before is kept under a new name."""
    path = directory / SUMMARY_FILE
    keep_earlier(path, hashlib.sha256(_summary(directory).encode()).hexdigest())
    yield
    write_text(path, _summary(directory))


def _summary(directory: Path) -> str:
    rows = [
        {
            "file": record.input.path or record.input.name,
            "folder": folder.name,
            "job": record.job,
            "channel": record.input.channel,
            "time_points": record.input.shape[0] if len(record.input.shape) == 4 else 1,
            "threshold": record.settings.get("threshold"),
            **record.figures,
        }
        for folder, record in records_in(directory).items()
    ]
    return rows_csv(rows)
