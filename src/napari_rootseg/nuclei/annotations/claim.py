"""The right to write one version's files. It holds until someone else changes them."""

import contextlib
import os
from collections.abc import Iterable

from filelock import FileLock, Timeout

from napari_rootseg.io.files import keep_earlier, write_bytes
from napari_rootseg.nuclei.annotations.journal import Journal
from napari_rootseg.nuclei.annotations.loading import Loaded, hash_of
from napari_rootseg.nuclei.annotations.locations import Files
from napari_rootseg.nuclei.annotations.saved import Geometry, digest
from napari_rootseg.nuclei.annotations.table import Table


class ConflictError(Exception):
    """Another window or program has changed the files, or is changing them."""


class Claim:
    """Lock `files` and start their journal from `table`, if they are still as they were `loaded`."""

    def __init__(self, files: Files, loaded: Loaded, table: Table, subject: Geometry) -> None:
        self.files = files
        self._hashes = set(loaded.hashes)
        self._checked: list[tuple[int, int] | None] | None = None
        self._lock = lock(files)
        try:
            self.check()
            if hash_of(files.journal) != loaded.journal_hash:
                raise ConflictError
            if files.points.exists() and not os.access(files.points, os.W_OK):
                raise PermissionError(0, "it is read-only")
            if loaded.saved.is_foreign:
                keep_earlier(files.points)
            self.journal = Journal(files.journal, table, subject, self._hashes)
        except BaseException:
            unlock(self._lock, files)
            raise

    def check(self) -> None:
        """Raise `ConflictError` if the files hold anything that we have not seen. Quick while they are untouched."""
        if (stamps := self._stamps()) != self._checked:
            if not {hash_of(self.files.points), hash_of(self.files.companion)} <= self._hashes:
                raise ConflictError
            self._checked = stamps

    def write(self, contents: Iterable[bytes]) -> None:
        """Replace the table and its companion."""
        self._checked = None
        self.check()
        for path, content in zip((self.files.points, self.files.companion), contents, strict=True):
            self._hashes.add(new_hash := digest(content))
            self.journal.add_hashes([new_hash])
            write_bytes(path, content)
        self._checked = self._stamps()

    def release(self, keep_journal: bool) -> None:
        if not keep_journal:
            with contextlib.suppress(OSError):
                self.files.journal.unlink()
        unlock(self._lock, self.files)

    def _stamps(self) -> list[tuple[int, int] | None]:
        states = (path.stat() if path.exists() else None for path in (self.files.points, self.files.companion))
        return [state and (state.st_size, state.st_mtime_ns) for state in states]


def lock(files: Files) -> FileLock:
    held = FileLock(files.lock, blocking=False, thread_local=False)
    try:
        held.acquire()
    except Timeout:
        raise ConflictError from None
    return held


def unlock(held: FileLock, files: Files) -> None:
    # Windows can't remove it while it is held, and removes it on release.
    with contextlib.suppress(OSError):
        files.lock.unlink()
    held.release()
