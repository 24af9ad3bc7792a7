"""How another program's tracing lies on the scan, for the user to adjust."""

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QCheckBox, QDoubleSpinBox, QFormLayout, QGroupBox

from napari_rootseg.gui.widgets.fields import TextLabel, row
from napari_rootseg.io.volume import triple
from napari_rootseg.roots.tree.alignment import Fit


class FitBox(QGroupBox):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__("Fit to the scan")
        self.offsets = [
            QDoubleSpinBox(minimum=-1e5, maximum=1e5, singleStep=0.25, keyboardTracking=False) for _ in "zyx"
        ]
        self.flips = [QCheckBox(axis) for axis in "zyx"]
        self.swap_box = QCheckBox("Swap")
        self._quality = TextLabel()
        self.swap_box.setToolTip("Exchange y and x.")
        form = QFormLayout(self)
        form.addRow(self._quality)
        for axis, offset, flip in zip("zyx", self.offsets, self.flips, strict=True):
            flip.setText("Mirror")
            flip.setToolTip(f"Reverse the tracing along {axis}.")
            offset.setToolTip(f"Move the tracing along {axis}.")
            form.addRow(f"Shift {axis}, mm", row(offset, flip, stretching=offset))
            offset.valueChanged.connect(self.changed)
            flip.toggled.connect(self.changed)
        form.addRow(self.swap_box)
        self.swap_box.toggled.connect(self.changed)

    def fit(self) -> Fit:
        z, y, x = (flip.isChecked() for flip in self.flips)
        return Fit(triple(offset.value() for offset in self.offsets), (z, y, x), self.swap_box.isChecked())

    def show_fit(self, fit: Fit, fraction: float) -> None:
        self.blockSignals(True)
        for offset, flip, shift, is_flipped in zip(self.offsets, self.flips, fit.offset, fit.flips, strict=True):
            offset.setValue(shift)
            flip.setChecked(is_flipped)
        self.swap_box.setChecked(fit.swapped)
        self.blockSignals(False)
        self._quality.setText(f"The automatic fit put {fraction:.0%} of the tracing on bright voxels.")
        self.show()
