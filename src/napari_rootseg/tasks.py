"""All tasks, by name. A new one needs an entry here, and nothing else outside its own package."""

from typing import Any

from napari_rootseg.errors import RootsegError
from napari_rootseg.nuclei.task import NUCLEI
from napari_rootseg.roots.task import ROOTS, TRACE
from napari_rootseg.task import Task

TASKS: dict[str, Task[Any]] = {task.name: task for task in (ROOTS, NUCLEI, TRACE)}


def task_named(name: str) -> Task[Any]:
    if name not in TASKS:
        raise RootsegError(f"There is no task {name!r}. Choose one of: {', '.join(TASKS)}.")
    return TASKS[name]
