"""Result folders. Only an untouched result of the same input is ever replaced."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_rootseg.batch.record import RECORD_FILE, Record, make_record, read_record
from napari_rootseg.batch.reports import Writers, report
from napari_rootseg.batch.summary import updating_summary
from napari_rootseg.files import numbered_paths, safe_name, sha256, write_text, writing_to
from napari_rootseg.unet.result import Result


def save_result(result: Result, directory: Path | str) -> Path:
    """Write `result` into a folder of `directory` that is named after its input, and update `summary.csv`.

    Returns the folder. Where that name holds anything but an untouched result of the same file, channel and job,
    a number is added to the name.
    """
    directory, contents, started = Path(directory), report(result), time.perf_counter()
    with staged(contents.writers, directory) as (hashes, drafts):
        record = make_record(result, contents, hashes, time.perf_counter() - started)
        write_text(drafts / RECORD_FILE, record.model_dump_json(indent=2) + "\n")
        folders = numbered_paths(directory, safe_name(result.source.name))
        folder = next(folder for folder in folders if _may_write(folder, record))
        with updating_summary(directory), writing_to(folder):
            folder.mkdir(exist_ok=True)
            # The record goes last, so a folder that has one is complete.
            old = read_record(folder)
            for name in (RECORD_FILE, *_outputs(old).difference(hashes)):
                (folder / name).unlink(missing_ok=True)
            for name in (*hashes, RECORD_FILE):
                (drafts / name).replace(folder / name)
    return folder


@contextmanager
def staged(writers: Writers, directory: Path) -> Iterator[tuple[dict[str, str], Path]]:
    """Write files into a temporary folder of `directory`. Yields the hash of each, and that folder."""
    with writing_to(directory):
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=directory) as name:
            drafts = Path(name)
            for file, write in writers.items():
                write(drafts / file)
            yield {file: sha256(drafts / file) for file in writers}, drafts


def _outputs(record: Record | None) -> set[str]:
    return {Path(name).name for name in record.output_sha256} if record else set()


def _may_write(folder: Path, record: Record) -> bool:
    if folder.exists() and not folder.is_dir():
        return False
    old = read_record(folder)
    present = [name for name in _outputs(record) | _outputs(old) if (folder / name).exists()]
    if not (folder / RECORD_FILE).exists():
        return not present
    return (
        old is not None
        and record.input.path is not None
        and (old.job, old.input.path, old.input.channel) == (record.job, record.input.path, record.input.channel)
        and all(sha256(folder / name) == old.output_sha256.get(name) for name in present)
    )
