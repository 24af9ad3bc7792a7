"""Keeping a corrected tracing beside its scan."""

import contextlib
import glob
import itertools
from pathlib import Path

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.companions import companion_folders
from napari_rootseg.io.files import keep_earlier, safe_name, sha256, write_text, writing_to
from napari_rootseg.io.stack import Stack
from napari_rootseg.roots.tree.export import rsml_text
from napari_rootseg.roots.tree.rsml import read_rsml
from napari_rootseg.roots.tree.tracing import Tracing

_SOFTWARE = "napari-rootseg, with corrections"


class TracingFile:
    """`path` is `STEM.rsml`, or a numbered copy where that holds anything that we have not read or written."""

    def __init__(self, stack: Stack) -> None:
        self._folders = companion_folders(stack)
        self._stem = safe_name(stack.name)
        self.path: Path | None = None
        self._hash = ""

    def load(self) -> Tracing | None:
        """Return the latest corrections. Any other tracing of that name, such as a truth, is left alone."""
        patterns = (f"{glob.escape(self._stem)}{copy}.rsml" for copy in ("", ".copy-[0-9]*"))
        paths = [path for pattern in patterns for folder in self._folders for path in folder.glob(pattern)]
        for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns):
            with contextlib.suppress(RootsegError, OSError):
                if _SOFTWARE.encode() in path.read_bytes():
                    seen = sha256(path)
                    tracing = read_rsml(path)
                    self.path = path
                    self._hash = seen
                    return tracing
        return None

    def save(self, tracing: Tracing) -> None:
        text = rsml_text(tracing, self._stem, software=_SOFTWARE)
        stems = [self._stem, *(f"{self._stem}.copy-{n}" for n in range(2, 1000))]
        unused = (
            next(path for stem in stems if not (path := folder / f"{stem}.rsml").exists()) for folder in self._folders
        )
        for path in itertools.chain([self.path] if self.path and self._is_unchanged() else [], unused):
            with contextlib.suppress(RootsegError):
                write_text(path, text)
                self.path = path
                self._hash = sha256(path)
                return
        raise RootsegError(f"The tracing can't be saved in {self._folders[-1]}, so this correction was not made.")

    def set_aside(self) -> None:
        """Keep the file under a name that no longer opens with the scan."""
        if self.path:
            keep_earlier(self.path)
            with writing_to(self.path):
                self.path.unlink(missing_ok=True)
            self.path = None

    def _is_unchanged(self) -> bool:
        with contextlib.suppress(OSError):
            return self.path is not None and sha256(self.path) == self._hash
        return False
