"""The dock: one line on the image and its numbers, and a tab for each step of the work."""

import html
import inspect
from typing import Any

import napari
from napari.layers import Image
from qtpy.QtCore import QEvent, QSize
from qtpy.QtWidgets import (
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from napari_rootseg.gui import images
from napari_rootseg.gui.tabs.correct.tab import CorrectTab
from napari_rootseg.gui.tabs.find.tab import FindTab
from napari_rootseg.gui.tabs.measure.tab import MeasureTab
from napari_rootseg.gui.tabs.open.tab import OpenTab
from napari_rootseg.gui.tabs.teach.tab import TeachTab
from napari_rootseg.gui.widgets.fields import TextLabel, row, scrolling, set_available
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.reporting.report import counted

_TABS = {
    "Open": (OpenTab, "Choose the image, and check its axes and its voxel size."),
    "Find": (FindTab, "Find roots or nuclei, and save the result."),
    "Correct": (CorrectTab, "Correct the root tree or the nuclei, or mark nuclei by hand."),
    "Measure": (MeasureTab, "Measures, classes, zones and lineages of nuclei, or the growth of roots."),
    "Teach": (TeachTab, "Teach the model your data, and check what it finds."),
}
_MODE_STYLE = "background: #e69f00; color: black; padding: 3px"


class Dock(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        # napari hands plugins a proxy, whose layers and cameras are not the objects that its events name.
        self.workspace = Workspace(inspect.unwrap(napari_viewer), self)
        self.pages: dict[str, Any] = {name: page(self.workspace) for name, (page, _) in _TABS.items()}
        self.tabs = QTabWidget()
        self.status = TextLabel()
        self.message = TextLabel()
        self.mode_label = TextLabel()
        self.mode_button = QPushButton("Done (Esc)", toolTip="Stop editing. All edits are saved already.")
        self.progress_bar = QProgressBar()
        self.cancel_button = QPushButton("Cancel", toolTip="Stop, and keep what was there before.")
        self._shown_image: Any = None
        self._needed = ""
        self._lay_out()
        self._connect()
        self._show_busy(False)
        self._show_mode()
        self._show_image()

    def sizeHint(self) -> QSize:
        return QSize(380, super().sizeHint().height())

    def event(self, event: QEvent) -> bool:
        # napari takes a dock that the user closes out of the window, but leaves it alive.
        is_removed = event.type() == QEvent.Type.ParentChange and not self.parent()
        if is_removed or event.type() in (QEvent.Type.Close, QEvent.Type.DeferredDelete):
            self.pages["Teach"].stop()
            self.pages["Measure"].nuclei.stop()
            self.workspace.close()
        if is_removed:
            self.deleteLater()
        return super().event(event)

    def show_tab(self, name: str) -> None:
        self.tabs.setCurrentIndex(list(_TABS).index(name))

    def _lay_out(self) -> None:
        for name, (_, tip) in _TABS.items():
            self.tabs.setTabToolTip(self.tabs.addTab(scrolling(self.pages[name]), name), tip)
        font = self.status.font()
        font.setBold(True)
        self.status.setFont(font)
        self.mode_label.setStyleSheet(_MODE_STYLE)
        layout = QVBoxLayout(self)
        layout.addWidget(self.status)
        layout.addLayout(row(self.mode_label, self.mode_button, stretching=self.mode_label))
        layout.addWidget(self.tabs, 1)
        layout.addWidget(self.message)
        layout.addLayout(row(self.progress_bar, self.cancel_button, stretching=self.progress_bar))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)

    def _connect(self) -> None:
        workspace = self.workspace
        work = workspace.work
        workspace.image_panel.changed.connect(self._show_image)
        workspace.results.changed.connect(self._show_status)
        workspace.step_wanted.connect(self.show_tab)
        workspace.mode.changed.connect(self._show_mode)
        self.mode_button.clicked.connect(self._leave_mode)
        self.tabs.currentChanged.connect(self._leave_mode)
        self.cancel_button.clicked.connect(work.worker.cancel)
        work.said.connect(self._say)
        work.failed.connect(self._show_error)
        work.started.connect(self._allow_cancelling)
        work.worker.busy_changed.connect(self._show_busy)
        work.worker.progressed.connect(self._show_progress)

    def _leave_mode(self, *_: Any) -> None:
        self.workspace.mode.leave()

    def _say(self, text: str, alarming: bool = False) -> None:
        self.message.set_alarming(alarming)
        self.message.setText(text)

    def _show_error(self, text: str) -> None:
        self._say(text, alarming=True)

    def _show_image(self) -> None:
        layer = self.workspace.image_panel.layer
        needed = _next_step(layer)
        stack = None if layer is None else images.stack_of(layer)
        identity = stack and id(stack.data)
        is_outdated = needed or identity != self._shown_image or self.message.text() == self._needed
        if is_outdated and not self.workspace.work.worker.is_busy:
            self._say(needed)
        self._needed = needed
        if identity != self._shown_image:
            self._shown_image = identity
            # Several channels or scenes leave a choice to make.
            has_choice = stack and (stack.layout.size("C") > 1 or len(stack.layout.scenes) > 1)
            if needed or has_choice:
                self.show_tab("Open")
            elif self.tabs.currentIndex() == 0:
                self.show_tab("Find")
        self._show_status()

    def _show_status(self) -> None:
        layer = self.workspace.image_panel.layer
        analysis = self.workspace.results.analysis
        parts = []
        flags: tuple[str, ...] = ()
        if analysis and analysis.task:
            flags = analysis.result.flags
            counts = {"correction": analysis.result.correction_count, "warning": len(flags)}
            parts = [analysis.task.headline(analysis.result), *(counted(n, noun) for noun, n in counts.items() if n)]
        name = "No image" if layer is None else layer.name
        self.status.setText(f"{name}: {'; '.join(parts)}" if parts else name)
        self.status.setToolTip("".join(f"<p>{html.escape(flag)}</p>" for flag in flags))
        self.status.set_alarming(bool(flags))

    def _show_mode(self) -> None:
        text = self.workspace.mode.text
        self.mode_label.setText(text)
        self.mode_label.setVisible(bool(text))
        self.mode_button.setVisible(bool(text))

    def _allow_cancelling(self, cancellable: bool) -> None:
        set_available(self.cancel_button, cancellable, "This can't be stopped halfway.")

    def _show_busy(self, busy: bool) -> None:
        for page in self.pages.values():
            page.setEnabled(not busy)
        self.progress_bar.setVisible(busy)
        self.cancel_button.setVisible(busy)
        self._show_progress(0)

    def _show_progress(self, done: float) -> None:
        # A range of 0 makes the bar sweep, for work that has reported nothing yet.
        self.progress_bar.setRange(0, 100 if done else 0)
        self.progress_bar.setValue(round(100 * done))


def _next_step(layer: Image | None) -> str:
    if layer is None:
        return "Open a stack, or try File > Open Sample > RootSeg."
    layout = images.stack_of(layer).layout
    if len(layout.shape) - layout.rgb < 3:
        return "This is a 2D image. Open a z stack, or the folder of its slices."
    if not layout.is_complete:
        return "Enter the axes of this image, such as ZYX or ZCYX. One of them must be Z."
    return "" if layout.spacing else "This image doesn't state its voxel size. Enter it above."
