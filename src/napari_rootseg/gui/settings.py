"""The settings that the user has chosen for the next run. Forms show them, in whichever tab."""

import contextlib
from pathlib import Path
from typing import Any

from magicgui.widgets import Container
from qtpy.QtCore import QObject, Signal

from napari_rootseg.engine.model import load_model
from napari_rootseg.errors import RootsegError
from napari_rootseg.gui.remembered import recall, remember, remembering
from napari_rootseg.gui.widgets.fields import parse_length
from napari_rootseg.options import CheckedOptions
from napari_rootseg.task import Task
from napari_rootseg.tasks import TASKS

MODELS = "models"


class ChosenSettings(QObject):
    """`diameter` is the text as it was typed, so that a slip in it is named when a run needs it."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.diameter = ""
        self._groups: dict[str, dict[str, Any]] = {}
        _move_shared_model()

    def bind(self, form: Container, group: str) -> bool:
        """Show a `group` of them in `form`, as they were left. Returns whether they differ from the defaults."""

        def take() -> None:
            self._groups[group] = form.asdict()
            self.changed.emit()

        is_changed = remembering(form, group)
        form.changed.connect(take)
        take()
        return is_changed

    def model(self, task: Task[Any]) -> Path | None:
        return self._groups.get(MODELS, {}).get(task.name) or None

    def values(self, options: type[CheckedOptions]) -> dict[str, Any]:
        return options.among(self._values(options)).model_dump()

    def for_task(self, task: Task[Any], **given: Any) -> Any:
        return task.settings.among(self._values(task.settings) | {"model": self.model(task)} | given)

    def typed_diameter(self) -> float | None:
        return parse_length(self.diameter.strip(), "nucleus diameter") if self.diameter.strip() else None

    def _values(self, options: type[CheckedOptions]) -> dict[str, Any]:
        values = {name: value for group in self._groups.values() for name, value in group.items()}
        return values | {"diameter": self.typed_diameter()} if "diameter" in options.model_fields else values


def _move_shared_model() -> None:
    """Release 0.2.0 remembered one model for all tasks."""
    network = dict(recall("network", {}))
    if folder := network.pop("model", None):
        for name in TASKS:
            with contextlib.suppress(RootsegError):
                load_model(name, folder)
                remember(MODELS, {name: folder})
        remember("network", network)
