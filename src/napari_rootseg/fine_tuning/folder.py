"""A job's folder. It holds all that is needed to watch, stop and resume the job, and at the end it is the model."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel

from napari_rootseg.engine.model import load_model
from napari_rootseg.errors import RootsegError
from napari_rootseg.fine_tuning.settings import JobSettings
from napari_rootseg.io.files import user_folder, write_text, writing_to
from napari_rootseg.tasks import task_named
from napari_rootseg.training.sources import Source

SETTINGS_FILE = "job.json"


class Outcome(BaseModel, frozen=True):
    """`before` and `after` are F1 scores on the held-out data, or None if there was none."""

    verdict: Literal["better", "same", "worse", "unknown"]
    before: float | None
    after: float | None
    threshold: float
    sentence: str
    is_unchanged: bool = False


class Status(BaseModel):
    """`losses` and `scores` hold (seconds, step, value). "running" stays in the file when a job is killed."""

    state: Literal["new", "running", "stopped", "failed", "done"] = "new"
    seconds: float = 0
    losses: list[tuple[float, int, float]] = []
    scores: list[tuple[float, int, float]] = []
    error: str = ""
    outcome: Outcome | None = None


@dataclass(frozen=True)
class JobFolder:
    path: Path

    @classmethod
    def create(cls, path: Path, make_settings: Callable[[Path], JobSettings]) -> "JobFolder":
        """`make_settings` may write files into the folder that it is given. A failure leaves nothing behind."""
        with writing_to(path):
            if path.exists() and (not path.is_dir() or any(path.iterdir())):
                raise RootsegError(
                    f"{path}: exists, and a job never overwrites a model. Choose a new folder, or go on with an "
                    "unfinished job: rootseg train resume FOLDER"
                )
            (data := path / "data").mkdir(parents=True)
        try:
            settings = make_settings(data)
            settings.checked_options()
            load_model(settings.job, settings.model)
            sources = list(dict.fromkeys(settings.data))
            if not sources:
                raise RootsegError("There is nothing to learn from. Name at least one stack.")
            copies = tuple(_frozen(settings, source, data, number) for number, source in enumerate(sources, 1))
            settings.model_copy(update={"data": copies}).write(path / SETTINGS_FILE)
        except BaseException:
            shutil.rmtree(data, ignore_errors=True)
            if not any(path.iterdir()):
                path.rmdir()
            raise
        return cls(path)

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def stop_file(self) -> Path:
        """The job stops when this appears, which works on every system and across a cluster."""
        return self.path / "stop"

    @property
    def output(self) -> Path:
        return self.path / "output.log"

    @property
    def pictures(self) -> tuple[Path, Path]:
        return self.path / "before.png", self.path / "after.png"

    def lock(self, timeout: float) -> FileLock:
        return FileLock(self.path / ".lock", timeout=timeout)

    def is_running(self) -> bool:
        try:
            with self.lock(0):
                return False
        except Timeout:
            return True

    def settings(self) -> JobSettings:
        return JobSettings.read(self.path / SETTINGS_FILE)

    def status(self) -> Status:
        path = self.path / "status.json"
        return Status.model_validate_json(path.read_bytes()) if path.exists() else Status()

    def write_status(self, status: Status) -> None:
        write_text(self.path / "status.json", status.model_dump_json())

    def launch(self) -> "subprocess.Popen[bytes]":
        """Run the job in a process that outlives this one."""
        detached: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            detached = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
        command = [
            sys.executable,
            "-P",
            "-m",
            "napari_rootseg",
            "train",
            "resume",
            str(self.path.absolute()),
            "--gently",
        ]
        with writing_to(self.output), self.output.open("wb") as output:
            self.stop_file.unlink(missing_ok=True)
            return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **detached)


def _frozen(settings: JobSettings, source: Source, folder: Path, number: int) -> Source:
    """With a copy of the truth in `folder`, the user can go on annotating while the job runs."""
    stack = task_named(settings.job).with_unit(source.stack())
    return settings.fine_tuning.copy_truth(source, stack, folder / f"{number}-{stack.name}", settings.model)


def dock_jobs_folder() -> Path:
    return user_folder() / "models"


def dock_jobs() -> list[JobFolder]:
    """Return the jobs that any dock has started, the newest first."""
    files = sorted(dock_jobs_folder().glob(f"*/{SETTINGS_FILE}"), key=lambda path: path.stat().st_mtime_ns)
    return [JobFolder(path.parent) for path in reversed(files)]
