"""Where a stack's annotations are kept."""

import contextlib
import glob
import hashlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_rootseg.files import safe_name, user_folder
from napari_rootseg.stacks.stack import Stack

POINTS, COMPANION, JOURNAL = ".points.csv", ".annotations.json", ".annotations.journal"


@dataclass(frozen=True)
class Files:
    """The files of one version of the annotations."""

    folder: Path
    stem: str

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
        stem = safe_name(stack.name)
        if stack.path is None:
            return cls((_own_folder(stem, _fingerprint(stack)),), stem, None)
        path = stack.path.absolute()
        return cls((path.parent, _own_folder(stem, bytes(path.resolve()))), stem, path.name)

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


def _own_folder(stem: str, identity: bytes) -> Path:
    return user_folder() / "annotations" / f"{stem}-{hashlib.sha256(identity).hexdigest()[:10]}"


def _fingerprint(stack: Stack) -> bytes:
    """Tell images without a file apart by two of their planes, which is quick even if they are lazy."""
    shape = stack.layout.shape
    leading = shape[: -3 if stack.layout.rgb else -2]
    planes = (stack.data[tuple(int(size * share) for size in leading)] for share in (0, 0.5))
    return repr(shape).encode() + b"".join(np.asarray(plane).tobytes() for plane in planes)
