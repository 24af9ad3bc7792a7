"""Keys that hold while an editing mode lasts, and the sheet that lists them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import QApplication, QWidget


class Binding(NamedTuple):
    label: str
    meaning: str
    actions: dict[str, Callable[[Any], None]]
    repeats: bool = False


NAVIGATION = (
    Binding(
        "W, S",
        "Previous, next slice",
        {"W": lambda on: on.editor.step_slice(-1), "S": lambda on: on.editor.step_slice(1)},
        repeats=True,
    ),
    Binding(
        "A, D",
        "Previous, next time point",
        {
            "A": lambda on: on.editor.go_to_time(on.editor.t - 1),
            "D": lambda on: on.editor.go_to_time(on.editor.t + 1),
        },
        repeats=True,
    ),
    Binding(
        "Q, E",
        "Previous, next nucleus",
        {"Q": lambda on: on.editor.step_point(-1), "E": lambda on: on.editor.step_point(1)},
        repeats=True,
    ),
)
UNDOING = Binding(
    "Ctrl+Z, Ctrl+Y",
    "Undo, redo",
    {"Ctrl+Z": lambda on: on.editor.undo(), **dict.fromkeys(("Ctrl+Y", "Ctrl+Shift+Z"), lambda on: on.editor.redo())},
    repeats=True,
)


def _classing(number: int, is_member: bool) -> Callable[[Any], None]:
    return lambda on: on.editor.classed.emit(number, is_member)


CLASSING = (
    Binding("1 to 9", "Put into that class", {str(number): _classing(number, True) for number in range(1, 10)}),
    Binding("Ctrl+1 to 9", "Take out of it", {f"Ctrl+{number}": _classing(number, False) for number in range(1, 10)}),
)


class Shortcuts:
    """Qt's are used because napari's key bindings miss Space, and work only while a canvas has the focus."""

    def __init__(self, bindings: Iterable[Binding], target: Any, window: QWidget) -> None:
        self._shortcuts = []
        for binding in bindings:
            for key, act in binding.actions.items():
                shortcut = QShortcut(QKeySequence(key), window, autoRepeat=binding.repeats)
                shortcut.activated.connect(lambda act=act: act(target))
                self._shortcuts.append(shortcut)
        QApplication.instance().focusChanged.connect(self._follow_focus)

    def close(self) -> None:
        QApplication.instance().focusChanged.disconnect(self._follow_focus)
        for shortcut in self._shortcuts:
            shortcut.setEnabled(False)
            shortcut.deleteLater()

    def _follow_focus(self, _before: QWidget | None, now: QWidget | None) -> None:
        """In napari's list of layers, Ctrl+A and Delete are meant for the layers."""
        for shortcut in self._shortcuts:
            shortcut.setEnabled(not (now and now.inherits("QListView")))


def key_sheet(mouse: Mapping[str, str], bindings: Iterable[Binding]) -> str:
    """Return rich text."""
    rows = (*mouse.items(), *((binding.label, binding.meaning) for binding in bindings))
    return (
        "<table>"
        + "".join(f"<tr><td><b>{key}</b>&nbsp;</td><td>{meaning}</td></tr>" for key, meaning in rows)
        + "</table>"
    )
