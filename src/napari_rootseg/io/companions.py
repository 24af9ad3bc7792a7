"""Where the files that belong to a stack are kept."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.files import safe_name, user_folder
from napari_rootseg.io.stack import Stack


def companion_folders(stack: Stack) -> tuple[Path, ...]:
    """Return the stack's own folder, if it has a file, and then one among the user's data."""
    identity = bytes(stack.path.resolve()) if stack.path else _fingerprint(stack)
    spare = user_folder() / "annotations" / f"{safe_name(stack.name)}-{hashlib.sha256(identity).hexdigest()[:10]}"
    return (stack.path.absolute().parent, spare) if stack.path else (spare,)


def latest_companion(stack: Stack, suffix: str) -> Path | None:
    paths = (folder / f"{safe_name(stack.name)}{suffix}" for folder in companion_folders(stack))
    return max((path for path in paths if path.exists()), key=lambda path: path.stat().st_mtime_ns, default=None)


def write_companion(stack: Stack, suffix: str, write: Callable[[Path], None]) -> None:
    """Write beside the image, or else among the user's data."""
    paths = [folder / f"{safe_name(stack.name)}{suffix}" for folder in companion_folders(stack)]
    try:
        write(paths[0])
    except RootsegError:
        write(paths[-1])


def _fingerprint(stack: Stack) -> bytes:
    """Tell images without a file apart by two of their planes, which is quick even if they are lazy."""
    shape = stack.layout.shape
    leading = shape[: -3 if stack.layout.rgb else -2]
    planes = (stack.data[tuple(int(size * fraction) for size in leading)] for fraction in (0, 0.5))
    return repr(shape).encode() + b"".join(np.asarray(plane).tobytes() for plane in planes)
