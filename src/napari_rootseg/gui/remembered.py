"""What the dock keeps from one day to the next: settings, and the answers about files that don't say enough."""

import contextlib
import json
from pathlib import Path
from typing import Any

from magicgui.widgets import Container

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.catalogue import suffix
from napari_rootseg.io.files import replacing, user_folder
from napari_rootseg.io.stack import Overrides, Stack
from napari_rootseg.nuclei.annotations.loading import load, with_saved_geometry
from napari_rootseg.nuclei.annotations.locations import Home


def recall(key: str, otherwise: Any = None) -> Any:
    return _all().get(key, otherwise)


def remember(key: str, value: Any) -> None:
    """A setting that can't be kept is no reason to stop any work."""
    if (known := _all()).get(key) != value:
        with contextlib.suppress(RootsegError), replacing(_path()) as draft:
            draft.write_text(json.dumps(known | {key: value}, indent=1))


def last_folder() -> str:
    """Where the last file was opened."""
    return str(recall("folder", ""))


def remembering(form: Container, key: str) -> bool:
    """Fill `form` as it was left, and keep its changes. Returns whether it now differs from its defaults."""

    def values() -> dict[str, Any]:
        return {name: _plain(value) for name, value in form.asdict().items()}

    defaults = values()
    for name, stored in recall(key, {}).items():
        with contextlib.suppress(AttributeError, ValueError, TypeError):
            getattr(form, name).value = stored
    # Only what differs is kept, so that a better default reaches those who never touched it.
    form.changed.connect(
        lambda: remember(key, {name: value for name, value in values().items() if value != defaults[name]})
    )
    return values() != defaults


def remember_answers(stack: Stack) -> None:
    if stack.path:
        layout = stack.layout
        axes = layout.axes if layout.is_complete else None
        remember(
            _kind(stack), {"axes": axes, "spacing": layout.spacing, "unit": layout.unit, "interval": layout.interval}
        )


def with_answers(stack: Stack) -> tuple[Stack, list[str]]:
    """Complete what the file doesn't say, from its annotations or else from the last file of its kind.

    Also returns what was taken from that other file.
    """
    layout = stack.layout
    if stack.path is None or (layout.is_complete and layout.spacing and (layout.interval or "T" not in layout.axes)):
        return stack, []
    if not (layout.is_complete and layout.spacing) and Home.of(stack).versions():
        layout = (stack := with_saved_geometry(stack, load(stack))).layout
    answers = recall(_kind(stack), {})
    axes = answers.get("axes") if not layout.is_complete else None
    spacing = answers.get("spacing") if not layout.spacing else None
    interval = answers.get("interval") if not layout.interval and "T" in (axes or layout.axes) else None
    taken = {"axes": axes, "voxel size": spacing, "time step": interval}
    with contextlib.suppress(RootsegError, TypeError, ValueError):
        corrected = stack.corrected(Overrides(axes, spacing, spacing and answers.get("unit"), interval))
        return corrected, [name for name, value in taken.items() if value]
    return stack, []


def _kind(stack: Stack) -> str:
    """Files are of one kind if they have the same format, as many axes, and slices of the same size."""
    shape = stack.layout.shape
    return f"answers for {stack.path and suffix(stack.path)} with {len(shape)} axes, ending in {shape[-2:]}"


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value


def _all() -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads(_path().read_bytes()))
    return {}


def _path() -> Path:
    return user_folder() / "settings.json"
