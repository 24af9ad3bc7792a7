"""The preview of a point file, before it joins the annotations."""

from pathlib import Path

from qtpy.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from napari_rootseg.errors import RootsegError
from napari_rootseg.gui.annotations.editor import AnnotationEditor
from napari_rootseg.gui.widgets.fields import TextLabel, set_available
from napari_rootseg.nuclei.marks import new_marks
from napari_rootseg.nuclei.points.raw import Coordinates, FirstIndex
from napari_rootseg.nuclei.points.reading import Convention, read_points
from napari_rootseg.nuclei.points.table import UnnamedColumnsError

_AS_STATED = "as the file says"
_COORDINATES = {_AS_STATED: None, "voxels": Coordinates.VOXELS, "µm": Coordinates.UM, "mm": Coordinates.MM}
_FIRST_INDICES = {
    _AS_STATED: None,
    "0": FirstIndex.ZERO,
    "1": FirstIndex.ONE,
    "x and y 0, slices and frames 1 (FIJI)": FirstIndex.FIJI,
}
_PREVIEW_ROWS = 200


class ImportDialog(QDialog):
    """`marks` holds the points that accepting adds: those on the image that are not annotated yet."""

    def __init__(self, path: Path, editor: AnnotationEditor, parent: QWidget) -> None:
        super().__init__(parent)
        self._path = path
        self._editor = editor
        self.marks = new_marks()
        self.setWindowTitle("Import points")
        self.columns_field = QLineEdit(
            placeholderText=_AS_STATED, toolTip="Such as x,y,z,t. Put - for a column to skip."
        )
        self.coordinates_box = QComboBox()
        self.first_index_box = QComboBox()
        self.coordinates_box.addItems(_COORDINATES)
        self.first_index_box.addItems(_FIRST_INDICES)
        self.preview = QPlainTextEdit(readOnly=True)
        self.summary = TextLabel()
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.import_button = self.buttons.addButton("Import", QDialogButtonBox.ButtonRole.AcceptRole)
        form = QFormLayout(self)
        form.addRow("Column order", self.columns_field)
        form.addRow("Coordinates in", self.coordinates_box)
        form.addRow("Counted from", self.first_index_box)
        for widget in (self.preview, self.summary, self.buttons):
            form.addRow(widget)
        self.resize(480, 440)

        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.columns_field.textEdited.connect(self._read)
        for box in (self.coordinates_box, self.first_index_box):
            box.currentIndexChanged.connect(self._read)
        self._read()

    def _read(self, *_: object) -> None:
        editor = self._editor
        convention = Convention(
            self.columns_field.text().strip() or None,
            _COORDINATES[self.coordinates_box.currentText()],
            _FIRST_INDICES[self.first_index_box.currentText()],
            editor.t,
        )
        try:
            file = read_points(self._path, editor.document.store.layout, convention)
        except RootsegError as error:
            self.marks = new_marks()
            lines = []
            unnamed = "This table has no header. Type the order of its columns above, such as x,y,z,t."
            self.summary.setText(unnamed if isinstance(error, UnnamedColumnsError) else str(error))
        else:
            inside = file.marks[~file.outside]
            self.marks = editor.document.unmarked(inside)
            lines = ["t\tz\ty\tx\t(voxels from 0)"] + [
                "\t".join(f"{value:g}" for value in point) + ("\toutside" if outside else "")
                for point, outside in zip(file.marks["place"][:_PREVIEW_ROWS], file.outside, strict=False)
            ]
            sentences = (
                f"{self._path.name} ({file.raw.kind}): adding {len(self.marks):,} of {len(file.marks):,} points.",
                "t" not in file.raw.columns and editor.shape[0] > 1 and f"It has no times, so all go to t {editor.t}.",
                len(inside) > len(self.marks) and f"Already marked: {len(inside) - len(self.marks):,}.",
                file.outside_notice,
            )
            self.summary.setText(" ".join(sentence for sentence in sentences if sentence))
        self.preview.setPlainText("\n".join(lines))
        set_available(self.import_button, len(self.marks) > 0, "There are no new points inside the image.")
