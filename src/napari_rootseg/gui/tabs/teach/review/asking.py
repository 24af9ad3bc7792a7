"""A question about one place, with its three views and its keys."""

from collections.abc import Callable, Mapping
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QPushButton, QVBoxLayout, QWidget

from napari_rootseg.gui.shortcuts import Binding, Shortcuts
from napari_rootseg.gui.tabs.teach.review.pictures import VIEWS, Surroundings
from napari_rootseg.gui.widgets.fields import TextLabel, main_window, row
from napari_rootseg.gui.workspace import Workspace

_LARGE, _SMALL = 210, 102


class Asking(QWidget):
    """It shows while its editing mode lasts. `buttons` are named by their keys."""

    def __init__(self, workspace: Workspace, buttons: Mapping[str, tuple[str, str]]) -> None:
        super().__init__()
        self._workspace = workspace
        self._shortcuts: Shortcuts | None = None
        self.question = TextLabel()
        self.progress = TextLabel()
        self.views = [QLabel(toolTip=name) for name in VIEWS]
        self.buttons = {key: QPushButton(text, toolTip=tip) for key, (text, tip) in buttons.items()}
        sides = QVBoxLayout()
        for view in self.views[1:]:
            sides.addWidget(view)
        pictures = row(self.views[0])
        pictures.addLayout(sides)
        pictures.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(0, 0, 0, 0)
        self.body.addWidget(self.question)
        self.body.addLayout(pictures)
        self.body.addLayout(row(*self.buttons.values()))
        self.body.addWidget(self.progress)
        self.hide()

    def begin(self, advice: str, end: Callable[[], None], keys: Mapping[str, Callable[[], None]]) -> None:
        """The `keys` are in addition to those of the buttons."""

        def leave() -> None:
            assert self._shortcuts is not None
            self._shortcuts.close()
            self.hide()
            end()

        def pressing(act: Callable[[], None]) -> Callable[[Any], None]:
            return lambda _: act()

        self._workspace.mode.leave()
        self._workspace.mode.enter(self, advice, leave)
        actions = {key: button.click for key, button in self.buttons.items()} | dict(keys)
        binding = Binding("", "", {key: pressing(act) for key, act in actions.items()})
        self._shortcuts = Shortcuts([binding], None, main_window(self))
        self.show()

    def end(self) -> None:
        self._workspace.mode.leave(self)

    def ask(self, question: str, surroundings: Surroundings | None) -> None:
        self.question.setText(question)
        for normal, view in enumerate(self.views):
            view.setVisible(surroundings is not None)
            if surroundings:
                view.setPixmap(surroundings.picture(normal, _SMALL if normal else _LARGE))
