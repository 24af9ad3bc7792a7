"""Starting and resuming jobs in this process."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from filelock import Timeout

from napari_rootseg.errors import RootsegError
from napari_rootseg.fine_tuning.folder import JobFolder, Outcome
from napari_rootseg.fine_tuning.settings import JobSettings
from napari_rootseg.progress import Progress, silent
from napari_rootseg.training.sources import Kind, Source


def train_model(
    job: str,
    files: Iterable[Path | str],
    output: Path | str,
    *,
    model: Path | str | None = None,
    device: str = "auto",
    soil: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Outcome | None:
    """Fine-tune a model on stacks with annotations beside them, and save it in the new folder `output`.

    Parameters
    ----------
    job : "nuclei" or "roots"
    model : folder, optional
        The model to start from. By default, the bundled one.
    soil : bool
        Whether the files are scans without roots, into which virtual ones are grown.
    **options
        As the flags of `rootseg train`, such as `minutes=2` or `complete=True`.

    Returns
    -------
    Outcome or None
        The scores before and after, or None if the job was stopped.
    """
    began = time.time()
    data = tuple(Source(image=Path(file), kind=Kind.SOIL if soil else None) for file in files)
    settings = JobSettings(job=job, data=data, model=Path(model) if model else None, device=device, options=options)
    return run_to_end(JobFolder.create(Path(output), lambda _: settings), began, progress)


def run_to_end(folder: JobFolder, began: float, progress: Progress) -> Outcome | None:
    """Return None if the job was stopped. However it ends, its status says so."""
    folder.settings()
    try:
        held = folder.lock(timeout=2).acquire()
    except Timeout:
        raise RootsegError(f"{folder.path}: this job is running already.") from None
    with held:
        status = folder.status()
        if status.outcome:
            return status.outcome
        status.state, status.error = "running", ""
        folder.write_status(status)
        # This loads torch, which takes seconds, and the job must show as running before that.
        from napari_rootseg.fine_tuning.running import Run, StoppedError

        try:
            status.outcome, status.state = Run(folder, status, began, progress).finish(), "done"
        except (StoppedError, KeyboardInterrupt):
            status.state = "stopped"
        except Exception as error:
            is_explained = isinstance(error, RootsegError)
            status.state, status.error = (
                "failed",
                (f"{type(error).__name__}: " if not is_explained else "") + str(error),
            )
            raise
        finally:
            folder.write_status(status)
            folder.stop_file.unlink(missing_ok=True)
        if status.outcome:
            folder.checkpoint.unlink(missing_ok=True)
    return status.outcome
