"""Finding and reading a stack's annotations. Nothing is written here."""

import contextlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.files import sha256
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.stack import Stack
from napari_rootseg.nuclei.annotations.journal import replay
from napari_rootseg.nuclei.annotations.locations import Files, Home
from napari_rootseg.nuclei.annotations.saved import Saved, read_saved
from napari_rootseg.nuclei.marks import Annotations, is_outside
from napari_rootseg.nuclei.points.raw import RawPoints
from napari_rootseg.nuclei.points.reading import Convention, PointFile, read_points


@dataclass(frozen=True, eq=False)
class Loaded:
    """One version of the annotations. `files` is None if there is none yet.

    `hashes` holds those that the table and the companion may have for this to be the whole truth about them, with None
    for a missing file. `problems` names the versions that could not be read.
    """

    home: Home
    files: Files | None = None
    saved: Saved = field(default_factory=lambda: Saved(Annotations()))
    hashes: frozenset[str | None] = frozenset([None])
    journal_hash: str | None = None
    problems: tuple[str, ...] = ()


def load(stack: Stack, version: Files | None = None) -> Loaded:
    """Read `version`, or else the latest one that can be read."""
    home = Home.of(stack)
    loaded = _load_latest(home, stack.layout, version)
    other = loaded.saved.subject and loaded.saved.subject.file
    # root.tif and root.ome.tif have the same stem. The second to be annotated uses its whole name.
    if home.image and other and _is_another_file(home.folders[0] / other, home.folders[0] / home.image):
        return _load_latest(replace(home, stem=home.image), stack.layout, None)
    return loaded


def _load_version(home: Home, files: Files, layout: Layout) -> Loaded:
    with explained(files.points, "can't be read", "Check its permissions.", OSError):
        # Hashing first means that a change in between is taken for a conflict, and is not missed.
        hashes = {hash_of(files.points), hash_of(files.companion)}
        journal_hash = hash_of(files.journal)
        saved, hashes = replay(files.journal) if journal_hash else (read_saved(files, layout), hashes)
    return Loaded(home, files, saved, frozenset(hashes | {None}), journal_hash)


def read_current_points(path: Path, layout: Layout, convention: Convention | None = None) -> PointFile:
    """Like `read_points`, but annotations that are open, or were open in a crash, come with their latest edits."""
    if (annotations := _in_journal(path)) is None:
        return read_points(path, layout, convention)
    raw = RawPoints("annotations", {}, np.arange(1, len(marks := annotations.nuclei) + 1), line_word="point")
    return PointFile(raw, marks, is_outside(marks["place"], layout.tzyx))


def read_truth(path: Path, layout: Layout) -> tuple[Annotations, str]:
    """Read any point file, with its complete regions if it is one of ours. Also returns a notice of points outside."""
    file = read_current_points(path, layout)
    files = Files.of(path)
    notice = file.outside_notice and f"{path}: {file.outside_notice}"
    has_companion = path == files.points and files.companion.exists()
    return _in_journal(path) or (
        read_saved(files, layout).annotations if has_companion else Annotations(file.marks)
    ), notice


def _in_journal(path: Path) -> Annotations | None:
    if path != (files := Files.of(path)).points or not files.journal.exists():
        return None
    saved, hashes = replay(files.journal)
    return saved.annotations if hash_of(path) in hashes | {None} else None


def with_saved_geometry(stack: Stack, loaded: Loaded) -> Stack:
    """Complete what the file doesn't say with what the user entered when annotating it."""
    layout = stack.layout
    subject = loaded.saved.subject
    if subject is None:
        return stack
    if not layout.is_complete and len(subject.axes) == len(layout.shape):
        layout = replace(layout, axes=subject.axes)
    if layout.spacing is None:
        layout = replace(layout, spacing=subject.spacing, unit=subject.unit)
    return replace(stack, layout=layout) if layout.tzyx == subject.shape and layout != stack.layout else stack


def hash_of(path: Path) -> str | None:
    with contextlib.suppress(FileNotFoundError):
        return sha256(path)
    return None


def _is_another_file(path: Path, other: Path) -> bool:
    return path.name.split(".")[0] == other.name.split(".")[0] and path.exists() and not path.samefile(other)


def _load_latest(home: Home, layout: Layout, version: Files | None) -> Loaded:
    problems: list[str] = []
    for files in [version] if version else home.versions():
        try:
            return replace(_load_version(home, files, layout), problems=tuple(problems))
        except RootsegError as error:
            problems.append(str(error))
    return Loaded(home, problems=tuple(problems))
