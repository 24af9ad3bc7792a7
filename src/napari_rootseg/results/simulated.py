"""Writing a simulated stack with its truth."""

from pathlib import Path
from typing import Any

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.files import sha256
from napari_rootseg.results.saving import staged
from napari_rootseg.task import Task


def write_simulation(task: Task[Any], seed: int, directory: Path, **options: Any) -> list[Path]:
    """Return the files written, the stack first. A file that exists with other contents is not overwritten."""
    with staged(task.simulate(seed, **options), directory) as (hashes, drafts):
        for name, new_hash in hashes.items():
            if (directory / name).exists() and sha256(directory / name) != new_hash:
                raise RootsegError(f"{directory / name}: exists with other contents. Choose another folder or seed.")
        return [(drafts / name).replace(directory / name) for name in hashes]
