"""Values that change whenever an input does."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from napari_rootseg.io.files import sha256
from napari_rootseg.io.volume import Volume


def content_of(volume: Volume) -> object:
    """A stack that is too large to load is known by the sizes and dates of its files."""
    if isinstance(volume.data, np.ndarray):
        channels = (volume.data, *volume.other_channels.values())
        return [hashlib.sha256(np.ascontiguousarray(each).data).hexdigest() for each in channels]
    assert volume.path is not None
    return file_states([volume.path, *volume.path.rglob("*")])


def file_states(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in sorted(paths)]


def file_content(path: Path | None) -> str | None:
    return sha256(path) if path and path.exists() else None
