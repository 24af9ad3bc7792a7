"""Opening a result folder again, to look at it or to go on correcting it."""

from pathlib import Path

from napari_rootseg.engine.result import Result
from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.io.stack import Overrides, Stack
from napari_rootseg.reporting.record import RECORD_FILE, Record, read_record
from napari_rootseg.tasks import TASKS


def read_anything(path: Path, read_options: ReadOptions, any_scene: bool = True) -> tuple[Stack, Result | None]:
    """Read a result folder or its record, or else a stack. With `any_scene`, of several it is the first."""
    folder = path.parent if path.name == RECORD_FILE else path
    if (folder / RECORD_FILE).is_file():
        return _load(folder)
    return (read_options.scenes(path)[0] if any_scene else read_options).stack(path), None


def load_result(folder: Path | str) -> Result:
    """Read what `rootseg roots` or `rootseg nuclei` wrote, with its stack.

    What was under the threshold is gone, so that of nuclei can only be raised, and that of roots is fixed.
    """
    return _load(Path(folder))[1]


def _load(folder: Path) -> tuple[Stack, Result]:
    record = read_record(folder)
    if record is None or record.job not in TASKS:
        raise RootsegError(f"{folder}: this is no result of finding roots or nuclei, or a newer release wrote it.")
    source = record.input
    read_options = ReadOptions(
        Overrides(source.axes, source.spacing, source.unit, source.interval), source.channel, source.scene, source.raw
    )
    stack = read_options.stack(_input_path(folder, record))
    volume = stack.volume(source.channel)
    if volume.data.shape != source.shape:
        raise RootsegError(f"{volume.source}: its shape is no longer that of its result. Run it again.")
    with explained(folder, "is not whole", "Copy it again, or run the stack again.", OSError, LookupError):
        return stack, TASKS[record.job].load(folder, record, volume).with_corrections(record.corrections)


def _input_path(folder: Path, record: Record) -> Path:
    """A result from a cluster is often copied together with its stack."""
    stated = Path(record.input.path or record.input.name)
    beside = (parent / stated.name for parent in folder.absolute().parents[:2])
    if path := next((path for path in (stated, *beside) if path.exists() and not path.samefile(folder)), None):
        return path
    raise RootsegError(f"{folder}: its stack {stated} is gone. Put it back, or beside the result folder.")
