"""How much memory is free, and refusing work that would not fit in it."""

import psutil

from napari_rootseg.errors import RootsegError


def free_bytes() -> int:
    return int(psutil.virtual_memory().available)


def require_memory(needed: float, subject: object, remedy: str) -> None:
    """Refuse at once what would otherwise freeze the computer or get the program killed."""
    if needed > (free := free_bytes()):
        raise RootsegError(
            f"{subject}: needs {needed / 1e9:.1f} GB of memory, but {free / 1e9:.1f} GB is free. {remedy}"
        )
