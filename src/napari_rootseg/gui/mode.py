"""The one way in which clicks and keys may edit something at the moment."""

from collections.abc import Callable

from qtpy.QtCore import QObject, Signal
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import (
    QWidget,
)

from napari_rootseg.gui.widgets.fields import (
    main_window,
)


class EditingMode(QObject):
    """`text` tells the user what a click does. It is empty while nothing is being edited."""

    changed = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.text = ""
        self._owner: object = None
        self._end: Callable[[], None] = lambda: None
        self._step_back: Callable[[], bool] = lambda: False
        self._escape: QShortcut | None = None

    def enter(
        self, owner: object, text: str, end: Callable[[], None], step_back: Callable[[], bool] = lambda: False
    ) -> None:
        """`end` is called when the mode is left. Esc first tries to `step_back`, as from a selection."""
        if owner is not self._owner:
            self.leave()
            self._escape = QShortcut(QKeySequence("Esc"), main_window(self.parent()), activated=self.escape)
        self._owner = owner
        self.text = text
        self._end = end
        self._step_back = step_back
        self.changed.emit()

    def escape(self) -> None:
        if not self._step_back():
            self.leave()

    def leave(self, owner: object = None) -> None:
        """With an `owner`, only if the mode is that one's."""
        if self._escape is None or owner not in (None, self._owner):
            return
        self._escape.setEnabled(False)
        self._escape.deleteLater()
        self._escape = self._owner = None
        self.text = ""
        self._end()
        self.changed.emit()
