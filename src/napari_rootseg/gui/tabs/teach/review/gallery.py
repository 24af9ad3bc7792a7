"""Many doubtful candidates at a glance."""

from qtpy.QtCore import QSize
from qtpy.QtGui import QIcon
from qtpy.QtWidgets import QDialog, QDialogButtonBox, QGridLayout, QLabel, QToolButton, QWidget

from napari_rootseg.gui.tabs.teach.review.pictures import Surroundings
from napari_rootseg.review import Question, Review

_COLUMNS, _COUNT, _PIXELS = 6, 18, 110
_STYLE = "QToolButton {border: 4px solid #505050} QToolButton:checked {border: 4px solid #e69f00}"


class Gallery(QDialog):
    def __init__(self, review: Review, parent: QWidget) -> None:
        super().__init__(parent, windowTitle=f"Which are {review.task.name}?")
        self.buttons: dict[Question, QToolButton] = {}
        grid = QGridLayout(self)
        grid.addWidget(
            QLabel(f"Orange frames are {review.task.name}. Click those that are wrong, then press OK."),
            0,
            0,
            1,
            _COLUMNS,
        )
        for number, (question, counts) in enumerate(review.gallery(_COUNT)):
            button = QToolButton(checkable=True, checked=counts, toolTip="Click to change.", styleSheet=_STYLE)
            button.setIcon(QIcon(Surroundings(review.sight(question)).picture(0, _PIXELS)))
            button.setIconSize(QSize(_PIXELS, _PIXELS))
            button.setFixedSize(_PIXELS + 8, _PIXELS + 8)
            self.buttons[question] = button
            grid.addWidget(button, 1 + number // _COLUMNS, number % _COLUMNS)
        choices = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        choices.accepted.connect(self.accept)
        choices.rejected.connect(self.reject)
        grid.addWidget(choices, grid.rowCount(), 0, 1, _COLUMNS)

    @property
    def answers(self) -> list[tuple[Question, bool]]:
        return [(question, button.isChecked()) for question, button in self.buttons.items()]
