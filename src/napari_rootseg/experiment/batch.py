"""Running a task on many files. One bad file doesn't stop the rest, and what is done already is not done again."""

import contextlib
import functools
import hashlib
import logging
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from napari_rootseg.analysis import Analysis
from napari_rootseg.errors import RootsegError
from napari_rootseg.experiment.samples import SampleSheet
from napari_rootseg.experiment.tables import write_tables
from napari_rootseg.io.catalogue import stacks_in
from napari_rootseg.io.fingerprints import content_of
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.volume import Volume
from napari_rootseg.options import CheckedOptions
from napari_rootseg.progress import Progress, portion, silent
from napari_rootseg.reporting.record import Record, read_record
from napari_rootseg.results.layout import Format
from napari_rootseg.results.saving import find_result, save_result
from napari_rootseg.task import Prepared, RunContext, Task
from napari_rootseg.tasks import task_named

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

    task: Task[Any]
    settings: CheckedOptions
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
        inputs = [each for path in paths for each in self._inputs(path)]
        inputs = list({repr(each): each for each in inputs}.values())
        fractions = np.zeros(len(inputs))
        stopped = threading.Event()

        def attempt(index: int, context: RunContext) -> Done | Failed:
            def report(done: float) -> None:
                if stopped.is_set():
                    raise _StoppedError from CancelledError()
                fractions[index] = done
                try:
                    progress(float(fractions.mean()))
                except Exception as reason:
                    raise _StoppedError from reason

            report(0)
            outcome = given if isinstance(given := inputs[index], Failed) else self._attempt(*given, context, report)
            self.tell(outcome)
            fractions[index] = 1
            return outcome

        with contextlib.ExitStack() as stack:
            context = RunContext()
            each = map
            if self.scheduler:
                from napari_rootseg.engine.cluster import ClusterRunner, connect

                client = stack.enter_context(connect(self.scheduler))
                context = RunContext(make_runner=functools.partial(ClusterRunner, client))
                # Several files are open at once, so that small ones keep all workers busy.
                each = stack.enter_context(ThreadPoolExecutor(min(_MOST_OPEN_FILES, 2 + len(client.nthreads())))).map  # type: ignore[assignment]
                stack.callback(stopped.set)
            try:
                outcomes = list(each(functools.partial(attempt, context=context), range(len(inputs))))
            except _StoppedError as stop:
                raise stop.__cause__ or stop from None
        results = [outcome for outcome in outcomes if isinstance(outcome, Done)]
        notes = write_tables(self.output, self.samples) if results and (self.samples or len(inputs) > 1) else []
        return BatchOutcome(results, [outcome for outcome in outcomes if isinstance(outcome, Failed)], notes)

    def _inputs(self, path: Path) -> list[tuple[Path, ReadOptions] | Failed]:
        try:
            if (files := stacks_in([path])) != [path]:
                return [each for file in files for each in self._inputs(file)]
            return [(path, read_options) for read_options in self.read_options.scenes(path)]
        except RootsegError as error:
            return [Failed(path, str(error))]

    def _attempt(self, file: Path, read_options: ReadOptions, context: RunContext, progress: Progress) -> Done | Failed:
        try:
            return self._run_file(file, read_options, context, progress)
        except RootsegError as error:
            return Failed(file, str(error))
        except MemoryError:
            return Failed(file, f"{file}: the memory ran out. Close other programs, or crop the stack.")
        except Exception as error:
            logging.getLogger(__name__).debug("Unexpected failure", exc_info=True)
            return Failed(
                file, f"{file}: this failed unexpectedly ({type(error).__name__}: {error}). Please report it."
            )

    def _run_file(self, file: Path, read_options: ReadOptions, context: RunContext, progress: Progress) -> Done:
        stack = self.complete(read_options.stack(file))
        analysis = Analysis(stack, read_options.channel)
        volume = analysis.volume_for(self.task)
        prepared = analysis.prepare(self.task, self.settings, self.read_options)
        fingerprint = self._fingerprint(volume, prepared)
        folder = earlier = find_result(volume, fingerprint, self.output)
        if folder is None:
            result = prepared.run(portion(progress, 0, 0.9), context)
            folder = save_result(result, self.output, self.format, fingerprint=fingerprint)
        record = read_record(folder)
        assert record is not None
        return Done(file, volume.description, folder, record, earlier is None)

    def _fingerprint(self, volume: Volume, prepared: Prepared) -> str:
        """Everything that a result depends on. The device and the tiles don't change it."""
        facts = (
            version("napari-rootseg"),
            (self.task.name, self.settings.model_dump(exclude={"model", "device", "tile"}), prepared.depends_on()),
            (content_of(volume), ReadOptions.of(volume), volume.origin, self.format),
        )
        return hashlib.sha256(repr(facts).encode()).hexdigest()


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

    The settings are the flags of that command, such as `diameter=7` or `spacing=(2, 0.5, 0.5)`.
    """
    read_options = ReadOptions.from_keywords(settings)
    task = task_named(job)
    sheet = Path(samples) if samples else None
    batch = Batch(task, task.settings.checked(**settings), Path(output), read_options, Format(format), scheduler, sheet)
    return batch.run(map(Path, files), progress)
