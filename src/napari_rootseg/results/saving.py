"""Result folders. Only an untouched result of the same input is ever replaced."""

import glob
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_rootseg.engine.result import Result
from napari_rootseg.io.files import numbered_paths, remove, safe_name, sha256, write_text, writing_to
from napari_rootseg.io.volume import Volume
from napari_rootseg.reporting.record import RECORD_FILE, Record, make_record, read_record
from napari_rootseg.reporting.report import Writers
from napari_rootseg.results.layout import TABLES_FOLDER, Format
from napari_rootseg.results.summary import updating_summary
from napari_rootseg.tasks import TASKS

_one_at_a_time = threading.Lock()


def save_result(result: Result, directory: Path | str, format: str = "tiff", *, fingerprint: str = "") -> Path:
    """Write `result` into a folder of `directory` that is named after its input, and update `summary.csv`.

    `format` is "tiff" or "zarr", for masks and labels. Returns the folder. Where that name holds anything but an
    untouched result of the same file, scene, channel and job, a number is added to the name.
    """
    directory = Path(directory)
    started = time.perf_counter()
    contents = TASKS[result.task].report(result, Format(format).suffix)
    with staged(contents.writers, directory) as (hashes, drafts):
        record = make_record(result, contents, hashes, time.perf_counter() - started, fingerprint)
        write_text(drafts / RECORD_FILE, record.model_dump_json(indent=2) + "\n")
        with writing_to(directory), _one_at_a_time, updating_summary(directory):
            folders = numbered_paths(directory, safe_name(result.source.name))
            folder = next(folder for folder in folders if folder.name != TABLES_FOLDER and _may_write(folder, record))
            folder.mkdir(exist_ok=True)
            # The record goes last, so a folder that has one is complete.
            for name in (RECORD_FILE, *_outputs(read_record(folder))):
                remove(folder / name)
            for name in (*hashes, RECORD_FILE):
                (drafts / name).replace(folder / name)
    return folder


def find_result(volume: Volume, fingerprint: str, directory: Path) -> Path | None:
    """Return the folder that holds the result with this `fingerprint`, if none of its files is missing."""
    for folder in sorted(directory.glob(f"{glob.escape(safe_name(volume.name))}*")):
        record = read_record(folder)
        is_same = (
            record
            and volume.path
            and (record.fingerprint, record.input.path) == (fingerprint, str(volume.path.resolve()))
        )
        if is_same and all((folder / name).exists() for name in _outputs(record)):
            return folder
    return None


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


def _subject(record: Record) -> tuple[object, ...]:
    """A result replaces only one of the same subject. Events are those of one point file, and growth of some scans."""
    source = record.input
    points = record.files.get("points", {}).get("path")
    return record.job, source.path, source.scene, source.channel, record.settings.get("scans"), points


def _may_write(folder: Path, record: Record) -> bool:
    if folder.exists() and (not folder.is_dir() or str(folder.resolve()) == record.input.path):
        return False
    old = read_record(folder)
    present = [name for name in _outputs(record) | _outputs(old) if (folder / name).exists()]
    if not (folder / RECORD_FILE).exists():
        return not present
    return (
        old is not None
        and record.input.path is not None
        and _subject(old) == _subject(record)
        and all(sha256(folder / name) == old.output_sha256.get(name) for name in present)
    )
