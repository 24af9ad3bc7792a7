"""Running a job on many files. One bad file doesn't stop the rest, and what is done already is not done again."""

import contextlib
import functools
import hashlib
import logging
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from napari_rootseg.batch.jobs import Extras, Format, Job, Settings, run_job, with_stored_edits
from napari_rootseg.batch.record import Record, read_record
from napari_rootseg.batch.results import find_result, save_result
from napari_rootseg.batch.samples import SampleSheet
from napari_rootseg.batch.tables import write_tables
from napari_rootseg.engine.model import load_model
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.catalogue import stacks_in
from napari_rootseg.io.files import sha256
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.annotations.loading import load
from napari_rootseg.nuclei.detect.options import DetectOptions
from napari_rootseg.progress import Progress, portion, silent

_MOST_OPEN_FILES = 16


class _StoppedError(BaseException):
    """Carries what the progress callback raised past the handling of one file's failure."""


@dataclass(frozen=True)
class Done:
    """`is_new` is False for a result that an earlier run left."""

    file: Path
    description: str
    folder: Path
    record: Record
    is_new: bool


@dataclass(frozen=True)
class Failed:
    file: Path
    message: str


@dataclass(frozen=True)
class BatchOutcome:
    results: list[Done]
    errors: list[Failed]
    notes: list[str]


@dataclass(frozen=True)
class Batch:
    """`complete` fills in what a file doesn't say, and `tell` hears of each file as it ends."""

    settings: Settings
    output: Path
    read_options: ReadOptions = field(default_factory=ReadOptions)
    format: Format = Format.TIFF
    scheduler: str | None = None
    samples: Path | None = None
    complete: Callable[[Stack], Stack] = lambda stack: stack
    tell: Callable[[Done | Failed], None] = lambda _: None

    def run(self, paths: Iterable[Path], progress: Progress = silent) -> BatchOutcome:
        if self.samples:
            SampleSheet.read(self.samples)  # A fault in it should not show only after hours.
        tasks = [task for path in paths for task in self._tasks(path)]
        tasks = list({repr(task): task for task in tasks}.values())
        fractions, stopped = np.zeros(len(tasks)), threading.Event()

        def attempt(index: int, extras: Extras) -> Done | Failed:
            def report(done: float) -> None:
                if stopped.is_set():
                    raise _StoppedError from CancelledError()
                fractions[index] = done
                try:
                    progress(float(fractions.mean()))
                except Exception as reason:
                    raise _StoppedError from reason

            report(0)
            outcome = task if isinstance(task := tasks[index], Failed) else self._attempt(*task, extras, report)
            self.tell(outcome)
            fractions[index] = 1
            return outcome

        with contextlib.ExitStack() as stack:
            extras, each = Extras(), map
            if self.scheduler:
                from napari_rootseg.engine.cluster import ClusterRunner, connect

                client = stack.enter_context(connect(self.scheduler))
                extras = Extras(make_runner=functools.partial(ClusterRunner, client))
                # Several files are open at once, so that small ones keep all workers busy.
                each = stack.enter_context(ThreadPoolExecutor(min(_MOST_OPEN_FILES, 2 + len(client.nthreads())))).map  # type: ignore[assignment]
                stack.callback(stopped.set)
            try:
                outcomes = list(each(functools.partial(attempt, extras=extras), range(len(tasks))))
            except _StoppedError as stop:
                raise stop.__cause__ or stop from None
        results = [outcome for outcome in outcomes if isinstance(outcome, Done)]
        notes = write_tables(self.output, self.samples) if results and (self.samples or len(tasks) > 1) else []
        return BatchOutcome(results, [outcome for outcome in outcomes if isinstance(outcome, Failed)], notes)

    def _tasks(self, path: Path) -> list[tuple[Path, ReadOptions] | Failed]:
        try:
            if (files := stacks_in([path])) != [path]:
                return [task for file in files for task in self._tasks(file)]
            return [(path, read_options) for read_options in self.read_options.scenes(path)]
        except RootsegError as error:
            return [Failed(path, str(error))]

    def _attempt(self, file: Path, read_options: ReadOptions, extras: Extras, progress: Progress) -> Done | Failed:
        try:
            return self._run_file(file, read_options, extras, progress)
        except RootsegError as error:
            return Failed(file, str(error))
        except MemoryError:
            return Failed(file, f"{file}: the memory ran out. Close other programs, or crop the stack.")
        except Exception as error:
            logging.getLogger(__name__).debug("Unexpected failure", exc_info=True)
            return Failed(
                file, f"{file}: this failed unexpectedly ({type(error).__name__}: {error}). Please report it."
            )

    def _run_file(self, file: Path, read_options: ReadOptions, extras: Extras, progress: Progress) -> Done:
        stack = self.settings.job.with_unit(self.complete(read_options.stack(file)))
        volume, settings = stack.volume(read_options.channel), with_stored_edits(self.settings, stack)
        if DetectOptions.checked(**settings.detecting).method.learns:
            taught = [Job.NUCLEI.with_unit(self.read_options.stack(path)) for path in settings.learn_from] or [stack]
            examples = [(each.volume(read_options.channel), load(each).saved.annotations) for each in taught]
            extras = replace(extras, examples=examples)
        fingerprint = _fingerprint(volume, settings, extras, self.format)
        folder = earlier = find_result(volume, fingerprint, self.output)
        if folder is None:
            result = run_job(volume, settings, portion(progress, 0, 0.9), extras)
            folder = save_result(result, self.output, self.format, fingerprint=fingerprint)
        record = read_record(folder)
        assert record is not None
        return Done(file, volume.description, folder, record, earlier is None)


def run_batch(
    job: str,
    files: Iterable[Path | str],
    output: Path | str,
    *,
    format: str = "tiff",
    scheduler: str | None = None,
    samples: Path | str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> BatchOutcome:
    """Run "roots" or "nuclei" on files and folders, as those commands do. Returns its `results` and `errors`.

    The settings are `diameter`, `threshold`, `model`, `device` and `tile`; `axes`, `spacing`, `unit`, `channel`,
    `scene`, `interval` and `raw`; and the options of `trace_roots`, or of `detect_nuclei` and `find_events`.
    """
    read_options = ReadOptions.from_keywords(settings)
    own: dict[str, Any] = {
        name: settings.pop(name) for name in ("diameter", "threshold", "model", "device", "tile") if name in settings
    }
    detecting = {name: settings.pop(name) for name in DetectOptions.model_fields if name in settings}
    own |= {"detecting": detecting, "tracing" if job == Job.ROOTS else "linking": settings}
    chosen = Settings(Job(job), **own)
    batch = Batch(chosen, Path(output), read_options, Format(format), scheduler, Path(samples) if samples else None)
    return batch.run(map(Path, files), progress)


def _fingerprint(volume: Volume, settings: Settings, extras: Extras, form: Format) -> str:
    """Everything that a result depends on. The device and the tiles don't change it."""
    model = None if settings.is_mask else load_model(settings.job, settings.model)
    facts = (
        version("napari-rootseg"),
        model and (model.sha256, model.description.model_dump_json()),
        replace(settings, model=None, device="", tile=None),
        settings.outline and settings.outline.exists() and sha256(settings.outline),
        [(_content(each), marks.marks.tobytes(), marks.regions) for each, marks in extras.examples],
        model and model.description.extra_inputs and volume.path and _states(volume.path.parent.glob("*.later.*")),
        (_content(volume), ReadOptions.of(volume), volume.origin, form),
    )
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _content(volume: Volume) -> object:
    """A stack that is too large to load is known by the sizes and dates of its files."""
    if isinstance(volume.data, np.ndarray):
        channels = (volume.data, *volume.other_channels.values())
        return [hashlib.sha256(np.ascontiguousarray(each).data).hexdigest() for each in channels]
    assert volume.path is not None
    return _states([volume.path, *volume.path.rglob("*")])


def _states(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in sorted(paths)]
