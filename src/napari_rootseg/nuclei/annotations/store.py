"""Keeping annotations on disk: each edit in the journal at once, and the two readable files soon after."""

import atexit
import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.files import writing_to
from napari_rootseg.io.layout import Layout
from napari_rootseg.nuclei.annotations.claim import Claim, ConflictError, lock, unlock
from napari_rootseg.nuclei.annotations.loading import Loaded, hash_of
from napari_rootseg.nuclei.annotations.locations import Files
from napari_rootseg.nuclei.annotations.saved import Geometry, contents
from napari_rootseg.nuclei.annotations.table import Change, Table

_LEAST_PAUSE_SECONDS = 0.5
_PAUSE_PER_SECOND_OF_WRITING = 20  # Rewriting a large table must not compete with the clicks.
_FAILURES = (ConflictError, OSError, RootsegError)


class Store:
    """Nothing is written until the first edit. Where the files can't be used, it moves to others and sets `notice`.

    `files` is None while nothing has been saved.
    """

    def __init__(self, loaded: Loaded, layout: Layout) -> None:
        self.table = Table(loaded.saved.annotations)
        self.files = loaded.files
        self.layout = layout
        self.home = loaded.home
        self._loaded = loaded
        self.notice = " ".join(f"{problem} It is left as it is." for problem in loaded.problems)
        self._claim: Claim | None = None
        self._edits = self._edits_written = 0
        self._editing = threading.RLock()
        self._writing = threading.Lock()
        self._timer: threading.Timer | None = None
        self._pause = _LEAST_PAUSE_SECONDS
        self._write_failure = ""
        if loaded.journal_hash:
            self._recover()

    @property
    def has_edits(self) -> bool:
        return self._edits > 0

    @property
    def status(self) -> str:
        return f"{self.notice} {self._write_failure}".strip()

    def commit(self, change: Change) -> Change:
        """Put `change` on the disk, then make it. Returns the change that undoes it."""
        with self._editing:
            self._with_claim(lambda claim: claim.journal.add_change(change))
            self._schedule_writing()
            return self.table.apply(change)

    def set_layout(self, layout: Layout) -> None:
        with self._editing:
            before = self.layout
            self.layout = layout
            if self._claim and layout != before:
                self._with_claim(lambda claim: claim.journal.add_geometry(self._subject()))
                self._schedule_writing()

    def write_files(self) -> None:
        """Bring the table and its companion up to date. If that fails, the journal still holds everything."""
        with self._writing:
            with self._editing:
                edits = self._edits
                annotations = self.table.snapshot()
            if edits == self._edits_written:
                return
            started = time.perf_counter()
            new_contents = contents(annotations, self.home.image, self.layout)
            try:
                with self._editing:
                    self._with_claim(lambda claim: claim.write(new_contents), move_on=(ConflictError,))
                self._edits_written = edits
                self._write_failure = ""
            except _FAILURES as error:
                self._write_failure = f"{error} Your edits are safe in the journal beside it."
            self._pause = max(_LEAST_PAUSE_SECONDS, _PAUSE_PER_SECOND_OF_WRITING * (time.perf_counter() - started))

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self.write_files()
        with self._editing:
            if self._claim:
                self._claim.release(keep_journal=self._edits != self._edits_written)
            self._claim = None
        atexit.unregister(self.close)

    def _recover(self) -> None:
        """Bring the files up to date after a crash. A journal that is locked belongs to a window that is still open."""
        assert self.files is not None
        with contextlib.suppress(*_FAILURES):
            unlock(lock(crashed := self.files), crashed)
            self._with_claim(lambda _: self._schedule_writing())
            if self.files != crashed and hash_of(crashed.journal) == self._loaded.journal_hash:
                crashed.journal.unlink()

    def _with_claim(self, act: Callable[[Claim], None], move_on: tuple[type[Exception], ...] = _FAILURES) -> None:
        failure: Exception | None = None
        if old := self._claim:
            try:
                old.check()
                return act(old)
            except move_on as error:
                failure = error
        before = self.files
        for files, loaded in self._candidates(retry_own=old is None):
            try:
                self._claim = Claim(files, loaded, self.table, self._subject())
            except _FAILURES as error:
                failure = failure or error
                continue
            # The new journal holds all that the old one did.
            if old:
                old.release(keep_journal=False)
            self.files = files
            atexit.unregister(self.close)
            atexit.register(self.close)
            if failure:
                self.notice = f"{_cause(failure, before)} Your points are saved under another name or folder instead."
            with writing_to(files.journal):
                return act(self._claim)
        raise RootsegError(f"The annotations can't be saved anywhere ({failure}), so this edit was not made.")

    def _candidates(self, retry_own: bool) -> Iterator[tuple[Files, Loaded]]:
        if retry_own and self._loaded.files:
            yield self._loaded.files, self._loaded
        for folder in self.home.folders:
            # Another window may take a name just before we do.
            for files, _ in zip(self.home.unused(folder), range(2), strict=False):
                yield files, Loaded(self.home)

    def _schedule_writing(self) -> None:
        self._edits += 1
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(self._pause, self.write_files)
        self._timer.daemon = True
        self._timer.start()

    def _subject(self) -> Geometry:
        return Geometry.of(self.home.image, self.layout)


def _cause(failure: Exception, files: Files | None) -> str:
    if isinstance(failure, ConflictError):
        name = files.points.name if files else "the annotations"
        return f"Another window or program changed {name}, so it is left as it is."
    return "The image's folder can't be written to."
