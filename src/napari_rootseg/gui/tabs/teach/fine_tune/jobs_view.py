"""The training jobs: their curves, the time left, and stopping, resuming and applying them."""

import subprocess
from typing import Any

from qtpy.QtCore import Qt, QTimer, Signal
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QDialog, QGroupBox, QLabel, QPushButton, QVBoxLayout

from napari_rootseg.errors import RootsegError
from napari_rootseg.fine_tuning.folder import JobFolder, Status, dock_jobs
from napari_rootseg.gui.widgets.fields import TextLabel, narrow_box, reporting, row, set_available
from napari_rootseg.gui.widgets.plots import Plot
from napari_rootseg.reporting.plots import COLOURS

_POLL_MILLISECONDS = 1000
_PICTURE_HEIGHT = 0.8  # Of the screen.
_APPLY_LABELS = {"better": "Apply", "same": "Apply", "unknown": "Try it", "worse": "Apply anyway"}


class JobsView(QGroupBox):
    """All that it knows comes from the jobs' folders, so it finds the jobs of a window that has gone."""

    applied = Signal(object)
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__("Jobs")
        self._jobs: list[JobFolder] = []
        self.processes: dict[JobFolder, subprocess.Popen[bytes]] = {}
        self._plotted: Any = None
        self.job_box = narrow_box("All jobs, the latest first.")
        self.plot = Plot(130)
        self.status = TextLabel()
        self.stop_button, self.resume_button, self.apply_button = map(QPushButton, ("Stop", "Resume", "Apply"))
        self.stop_button.setToolTip("Save a checkpoint, and stop.")
        self.resume_button.setToolTip("Go on from the last checkpoint.")
        self.apply_button.setToolTip("Use this model from now on, and run it on the chosen image.")
        self.pictures_button = QPushButton("Before and after…", toolTip="What each model finds in your own image.")
        layout = QVBoxLayout(self)
        layout.addWidget(self.job_box)
        layout.addWidget(self.status)
        layout.addLayout(row(self.stop_button, self.resume_button, self.apply_button))
        layout.addWidget(self.pictures_button)
        layout.addWidget(self.plot)
        self.pictures_button.clicked.connect(self.show_pictures)
        self.job_box.activated.connect(self.refresh)
        self.stop_button.clicked.connect(self._stop)
        self.resume_button.clicked.connect(lambda: self.launch(self.job))
        self.apply_button.clicked.connect(lambda: self.applied.emit(self.job))
        QTimer(self, interval=_POLL_MILLISECONDS, timeout=self._poll).start()

    @property
    def job(self) -> JobFolder:
        return self._jobs[self.job_box.currentIndex()]

    def launch(self, job: JobFolder) -> None:
        with reporting(self.failed):
            self.processes[job] = job.launch()
        self.refresh(chosen=job)

    def refresh(self, *_: Any, chosen: JobFolder | None = None) -> None:
        chosen = chosen or (self.job if self._jobs else None)
        before = self._jobs
        self._jobs = dock_jobs()
        if self._jobs != before:
            self.job_box.clear()
            self.job_box.addItems([job.path.name for job in self._jobs])
        self.setVisible(bool(self._jobs))
        if not self._jobs:
            return
        self.job_box.setCurrentIndex(self._jobs.index(chosen) if chosen in self._jobs else 0)
        process = self.processes.get(self.job)
        # Asking in this order can't take a job that has just finished for one that was killed.
        try:
            is_running = (process is not None and process.poll() is None) or self.job.is_running()
            status = self.job.status()
            text = self._describe(status, is_running)
        except (RootsegError, OSError, ValueError) as error:
            is_running = False
            status = Status(state="failed")
            text = f"This job can't be read: {error}"
        self.status.setText(text)
        self.status.set_alarming(status.state == "failed" and not is_running)
        set_available(self.stop_button, is_running and not status.outcome, "This job is not running.")
        set_available(self.resume_button, not is_running and not status.outcome, "This job has not been stopped.")
        set_available(self.apply_button, status.outcome is not None, "This job has not finished.")
        label = _APPLY_LABELS[status.outcome.verdict if status.outcome else "same"]
        self.apply_button.setText("Use the old" if status.outcome and status.outcome.is_unchanged else label)
        self.pictures_button.setVisible(status.outcome is not None and self.job.pictures[1].exists())
        self._draw(status)

    def show_pictures(self) -> QDialog:
        dialog = QDialog(self, windowTitle="Before and after")
        height = round(_PICTURE_HEIGHT * self.screen().availableSize().height())
        pictures = (QPixmap(str(path)) for path in self.job.pictures)
        smooth = Qt.TransformationMode.SmoothTransformation
        labels = (QLabel(pixmap=each.scaledToHeight(min(height, each.height()), smooth)) for each in pictures)
        dialog.setLayout(row(*labels))
        dialog.finished.connect(dialog.deleteLater)
        dialog.show()
        return dialog

    def _poll(self) -> None:
        if self.parentWidget().isVisible() and not self.job_box.view().isVisible():
            self.refresh()

    def _stop(self) -> None:
        self.job.stop_file.touch()
        self.refresh()

    def _describe(self, status: Status, is_running: bool) -> str:
        if status.outcome:
            return f"{status.outcome.sentence} The model is in {self.job.path}"
        minutes, seconds = divmod(
            max(0, round(60 * self.job.settings().checked_options().minutes - status.seconds)), 60
        )
        left = f"{minutes}:{seconds:02} left."
        if is_running:
            return (
                "Stopping…"
                if self.job.stop_file.exists()
                else f"Training, {left} You can go on working, or close napari."
            )
        if status.state == "failed":
            return f"It failed: {status.error}"
        if status.state == "stopped":
            return f"Stopped with {left}"
        last_words = (
            self.job.output.read_text(errors="replace").strip().splitlines()[-1:] if self.job.output.exists() else []
        )
        return " ".join([f"It was interrupted with {left} Resume goes on from its last checkpoint.", *last_words])

    def _draw(self, status: Status) -> None:
        self.plot.setVisible(bool(status.losses))
        if status.losses and self._plotted != (state := (self.job, status.losses[-1], len(status.scores))):
            self._plotted = state
            with self.plot.drawing(2) as panels:
                for axes, rows, name, colour in zip(
                    panels, (status.losses, status.scores), ("Loss", "Held-out F1"), COLOURS, strict=False
                ):
                    axes.plot(
                        [row[0] for row in rows],
                        [row[2] for row in rows],
                        ".-" if len(rows) < 20 else "-",
                        color=colour,
                    )
                    axes.set(title=name, xlabel="Seconds")
