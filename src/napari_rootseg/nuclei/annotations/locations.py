"""Where a stack's annotations are kept."""

import contextlib
import glob
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from napari_rootseg.io.companions import companion_folders
from napari_rootseg.io.files import safe_name
from napari_rootseg.io.stack import Stack

POINTS = ".points.csv"
COMPANION = ".annotations.json"
JOURNAL = ".annotations.journal"


@dataclass(frozen=True)
class Files:
    """The files of one version of the annotations."""

    folder: Path
    stem: str

    @classmethod
    def of(cls, points: Path) -> "Files":
        return cls(points.parent, points.name.removesuffix(POINTS))

    @property
    def points(self) -> Path:
        return self.folder / f"{self.stem}{POINTS}"

    @property
    def companion(self) -> Path:
        return self.folder / f"{self.stem}{COMPANION}"

    @property
    def journal(self) -> Path:
        return self.folder / f"{self.stem}{JOURNAL}"

    @property
    def lock(self) -> Path:
        return self.folder / f".{self.stem}.annotations.lock"

    @property
    def modified(self) -> int | None:
        """When they last changed, or None if there are none."""
        times = []
        for path in (self.points, self.companion, self.journal):
            with contextlib.suppress(OSError):
                times.append(path.stat().st_mtime_ns)
        return max(times, default=None)


@dataclass(frozen=True)
class Home:
    """The `folders` that may hold a stack's annotations, best first. `image` is the name of the stack's file."""

    folders: tuple[Path, ...]
    stem: str
    image: str | None

    @classmethod
    def of(cls, stack: Stack) -> "Home":
        return cls(companion_folders(stack), safe_name(stack.name), stack.path.name if stack.path else None)

    def versions(self) -> list[Files]:
        """Return the versions that exist, the latest first."""
        found = {}
        for folder, suffix in itertools.product(self.folders, (POINTS, JOURNAL)):
            copies = folder.glob(f"{glob.escape(self.stem)}.copy-[0-9]*{suffix}")
            for stem in (self.stem, *(path.name.removesuffix(suffix) for path in copies)):
                if (modified := Files(folder, stem).modified) is not None:
                    found[Files(folder, stem)] = modified
        return sorted(found, key=found.__getitem__, reverse=True)

    def unused(self, folder: Path) -> Iterator[Files]:
        stems = itertools.chain([self.stem], (f"{self.stem}.copy-{number}" for number in itertools.count(2)))
        return (files for stem in stems if (files := Files(folder, stem)).modified is None)
