"""Small widgets that the panels share."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import Any

from magicgui.widgets import Container, create_widget
from qtpy.QtCore import Qt, SignalInstance
from qtpy.QtWidgets import (
    QComboBox,
    QDockWidget,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QScrollArea,
    QSizePolicy,
    QWidget,
)
from superqt import QCollapsible

from napari_rootseg.errors import RootsegError
from napari_rootseg.options import CheckedOptions


class LengthField(QLineEdit):
    """A length above 0, typed with a decimal point or comma, or left empty."""

    def __init__(self, meaning: str, placeholder: str) -> None:
        super().__init__()
        self._meaning = meaning
        self._exact: tuple[str, float | None] = ("", None)
        self.setPlaceholderText(placeholder)
        self.setAccessibleName(meaning)
        self.setMinimumWidth(48)

    def show_length(self, length: float | None) -> None:
        self.setText("" if length is None else f"{length:.5g}")
        self.setCursorPosition(0)
        self._exact = self.text(), length

    def length(self) -> float | None:
        """The number typed, or the unrounded one that is shown."""
        text = self.text().strip()
        if not text or text == self._exact[0]:
            return self._exact[1] if text else None
        return parse_length(text, self._meaning)


def parse_length(text: str, meaning: str) -> float:
    try:
        length = float(text.replace(",", "."))
    except ValueError:
        length = math.nan
    if not 0 < length < math.inf:
        raise RootsegError(f"The {meaning} must be a number above 0, but is {text!r}.")
    return length


class TextLabel(QLabel):
    """Wrapped text that can be copied. File names in it are never taken for HTML, and never widen the dock."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrap(True)
        policy = self.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        self.setSizePolicy(policy)

    def set_alarming(self, alarming: bool) -> None:
        if self.styleSheet() != (style := ("color: #e8615a" if alarming else "")):
            self.setStyleSheet(style)


def narrow_box(tip: str) -> QComboBox:
    """Its items never widen the dock."""
    box = QComboBox(toolTip=tip)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return box


def legend_text(colours: dict[str, str]) -> str:
    """Return rich text. The names must be our own."""
    entries = (f'<span style="color: {colour}">■</span> {name}' for name, colour in colours.items())
    return " &nbsp;".join(f'<span style="white-space: nowrap">{entry}</span>' for entry in entries)


def options_form(options: type[CheckedOptions], skipped: Sequence[str] = ()) -> Container:
    widgets = []
    for name, field in options.model_fields.items():
        look: dict[str, Any] = {"tooltip": field.description}
        if isinstance(field.default, Enum):
            # Plain text, because PySide hands a StrEnum back as that anyway.
            look["choices"] = [choice.value for choice in type(field.default)]
        elif field.annotation == bool | None:
            look |= {
                "widget_type": "ComboBox",
                "nullable": False,
                "choices": [("Default", None), ("Yes", True), ("No", False)],
            }
        elif field.annotation is not bool:
            lowest = next((limit.ge for limit in field.metadata if hasattr(limit, "ge")), 0)
            look |= {"min": lowest, "max": next(limit.le for limit in field.metadata if hasattr(limit, "le"))}
            look |= {"step": 1e-4 if look["max"] == 1 else 0.1} if field.annotation is float else {}
        if name not in skipped:
            value = float(field.default) if field.annotation is float else field.default
            value = value.value if isinstance(value, Enum) else value
            widgets.append(create_widget(value, name=name, label=field.title, options=look))
    form = Container(widgets=widgets)
    form.margins = 0, 0, 0, 0
    return form


def ask_where_to_save(parent: QWidget, title: str, suffixes: dict[str, str], folder: str = "") -> Path | None:
    kinds = {f"{name} (*{suffix})": suffix for name, suffix in suffixes.items()}
    dialog = QFileDialog(parent, title, folder, ";;".join(kinds))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    # The dialog adds the ending itself, so that it asks before replacing the file that is really written.
    dialog.setDefaultSuffix(next(iter(kinds.values())))
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(kinds[kind]))
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


def folded(title: str, *widgets: QWidget, is_open: bool = False) -> QCollapsible:
    box = QCollapsible(title)
    box.toggleButton().setToolTip("Show or hide these.")
    for layout in (box.layout(), box.content().layout()):
        layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        box.addWidget(widget)
    (box.expand if is_open else box.collapse)(animate=False)
    return box


def set_available(widget: QWidget, is_available: bool, why_not: str) -> None:
    """A widget that is disabled says why in its tooltip."""
    if widget.property("own_tip") is None:
        widget.setProperty("own_tip", widget.toolTip())
    widget.setEnabled(is_available)
    widget.setToolTip(widget.property("own_tip") if is_available else why_not)


def scrolling(page: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
    area.setWidget(page)
    return area


@contextmanager
def reporting(failed: SignalInstance) -> Iterator[None]:
    """Send a user's mistake to `failed`, for the dock to show."""
    try:
        yield
    except RootsegError as error:
        failed.emit(str(error))


def row(*widgets: QWidget, stretching: QWidget | None = None) -> QHBoxLayout:
    layout = QHBoxLayout()
    for widget in widgets:
        layout.addWidget(widget, int(widget is stretching))
    return layout


def main_window(widget: QWidget) -> QWidget:
    """Its shortcuts work in floating docks too."""
    window = widget.window()
    return window.parentWidget().window() if isinstance(window, QDockWidget) and window.parentWidget() else window
