"""How much memory is free, and refusing work that would not fit in it."""

import psutil

from napari_rootseg.errors import RootsegError


def free_bytes() -> int:
    free = int(psutil.virtual_memory().available)
    process = psutil.Process()
    # Clusters often cap a job with `ulimit -v`. Only Linux enforces that.
    cap = process.rlimit(psutil.RLIMIT_AS)[0] if psutil.LINUX else -1
    return free if cap < 0 else min(free, max(0, cap - process.memory_info().vms))


def require_memory(needed: float, subject: object, remedy: str) -> None:
    """Refuse at once what would otherwise freeze the computer or get the program killed."""
    if needed > (free := free_bytes()):
        raise RootsegError(
            f"{subject}: needs {needed / 1e9:.1f} GB of memory, but {free / 1e9:.1f} GB is free. {remedy}"
        )
