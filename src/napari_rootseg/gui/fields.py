"""Small widgets that the panels share."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from qtpy.QtCore import Qt, SignalInstance
from qtpy.QtWidgets import QFrame, QHBoxLayout, QLabel, QLineEdit, QScrollArea, QSizePolicy, QWidget

from napari_rootseg.errors import RootsegError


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
        try:
            length = float(text.replace(",", "."))
        except ValueError:
            length = math.nan
        if not 0 < length < math.inf:
            raise RootsegError(f"The {self._meaning} must be a number above 0, but is {text!r}.")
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
        if self.styleSheet() != (style := "color: #e8615a" * alarming):
            self.setStyleSheet(style)


def legend(colours: dict[str, str]) -> QLabel:
    entries = (
        f'<span style="color: {colour}">■</span>&nbsp;{name.replace(" ", "&nbsp;")}' for name, colour in colours.items()
    )
    return QLabel(" &nbsp;".join(entries), wordWrap=True)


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
