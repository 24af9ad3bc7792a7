"""Asking how a raw file is laid out, when its name doesn't say."""

from pathlib import Path

from qtpy.QtWidgets import QApplication, QComboBox, QDialog, QDialogButtonBox, QFormLayout, QSpinBox, QWidget

from napari_rootseg.errors import RootsegError
from napari_rootseg.gui.remembered import recall, remember
from napari_rootseg.gui.widgets.fields import TextLabel, row, set_available
from napari_rootseg.io.catalogue import list_scenes, suffix
from napari_rootseg.io.formats.raw import TYPES, UnknownRawError

_KEY = "raw form"


class RawForm(QDialog):
    """It starts with the last answers, and can be accepted only when they fit the file's size."""

    def __init__(self, path: Path, parent: QWidget | None) -> None:
        super().__init__(parent, windowTitle=path.name)
        self._path = path
        last = recall(_KEY, {})
        self.sizes = [QSpinBox(minimum=1, maximum=10**6, toolTip=f"Voxels along {axis}.") for axis in "xyz"]
        self.header = QSpinBox(maximum=10**9, suffix=" bytes", toolTip="What comes before the first voxel.")
        self.type_box = QComboBox(toolTip="The kind of number in each voxel.")
        self.order_box = QComboBox(toolTip="If the image looks like noise, it is the other one.")
        self.type_box.addItems(TYPES)
        self.order_box.addItems(["little-endian", "big-endian"])
        for field, value in zip([*self.sizes, self.header], last.get("numbers", (256, 256, 1, 0)), strict=True):
            field.setValue(value)
            field.valueChanged.connect(self._check)
        for box, text in zip((self.type_box, self.order_box), last.get("kinds", ("uint16", "")), strict=True):
            box.setCurrentText(text)
            box.currentIndexChanged.connect(self._check)
        self.message = TextLabel()
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.addRow("Size x, y, z", row(*self.sizes))
        form.addRow("Type", row(self.type_box, self.order_box))
        form.addRow("Header", self.header)
        form.addRow(self.message)
        form.addRow(self.buttons)
        self._check()

    @property
    def text(self) -> str:
        size = "x".join(str(field.value()) for field in self.sizes)
        return f"{size} {self.type_box.currentText()} {self.order_box.currentText()} header={self.header.value()}"

    def accept(self) -> None:
        numbers = [each.value() for each in (*self.sizes, self.header)]
        kinds = (self.type_box, self.order_box)
        remember(_KEY, {"numbers": numbers, "kinds": [box.currentText() for box in kinds]})
        super().accept()

    def _check(self, *_: object) -> None:
        try:
            list_scenes(self._path, self.text)
            problem = ""
        except RootsegError as error:
            problem = str(error)
        self.message.setText(problem or "This fits the size of the file.")
        set_available(
            self.buttons.button(QDialogButtonBox.StandardButton.Ok), not problem, "This doesn't fit the file."
        )


def raw_layout_of(path: Path, parent: QWidget | None = None) -> str | None:
    """Return the user's description of a raw file that needs one, and else None."""
    try:
        if suffix(path) == ".raw":
            list_scenes(path)
    except UnknownRawError:
        if QApplication.instance() is None or not (form := RawForm(path, parent)).exec():
            raise
        return form.text
    return None
