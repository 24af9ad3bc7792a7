"""What the tabs share: the viewer, the chosen image, its analysis, and the work that is running."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import numpy as np
from qtpy.QtCore import QObject, Signal
from qtpy.QtWidgets import (
    QFileDialog,
    QWidget,
)

from napari_rootseg.engine.result import Result
from napari_rootseg.gui import images
from napari_rootseg.gui.annotations.annotator import Annotator
from napari_rootseg.gui.correcting.corrector import Corrector
from napari_rootseg.gui.image_panel import ImagePanel
from napari_rootseg.gui.mode import EditingMode
from napari_rootseg.gui.opener import Opener
from napari_rootseg.gui.presenters import presenter_of
from napari_rootseg.gui.remembered import last_folder, recall, remember
from napari_rootseg.gui.results import Results
from napari_rootseg.gui.settings import ChosenSettings
from napari_rootseg.gui.tree.controller import TreeController
from napari_rootseg.gui.views.linked import LinkedViews
from napari_rootseg.gui.visibility import ChosenImageOnly
from napari_rootseg.gui.widgets.fields import reporting
from napari_rootseg.gui.work import Work
from napari_rootseg.progress import Progress
from napari_rootseg.roots.tracer.options import TraceOptions
from napari_rootseg.task import Task
from napari_rootseg.tasks import TASKS


class Workspace(QObject):
    """`step_wanted` names the tab that is needed next. `model_chosen` sends a task's name and a model's folder."""

    step_wanted = Signal(str)
    model_chosen = Signal(str, object)

    def __init__(self, viewer: napari.Viewer, parent: QWidget) -> None:
        super().__init__(parent)
        self.views = LinkedViews(viewer, self)
        self.image_panel = ImagePanel(viewer)
        self.settings = ChosenSettings(self)
        self.mode = EditingMode(parent)
        self.work = Work(self.image_panel, viewer, self)
        self.results = Results(self.image_panel, viewer, self.work, self.mode)
        self.opener = Opener(self.image_panel, viewer, self.work, self.results)
        self.annotator = Annotator(self.image_panel, self.views, self.mode, parent)
        self.corrector = Corrector(self.image_panel, self.results, self.annotator, self.mode, parent)
        self.hear(self.corrector)
        self.trees = TreeController(self.image_panel, self.views, self.work.start, self.results, parent)
        self.trees.options = lambda: self.settings.values(TraceOptions)
        self._visibility = ChosenImageOnly(self.image_panel, self.views, self)
        self._visibility.straightened.connect(self.work.said)
        self.results.settled.connect(self.trees.trace_result)
        self.trees.said.connect(self.work.said)
        for failed in (self.image_panel.refused, self.annotator.failed, self.trees.failed):
            failed.connect(self.work.failed)
        self.image_panel.side_views_box.clicked.connect(self.views.show_side_views)
        self.views.side_views_toggled.connect(self.image_panel.side_views_box.setChecked)

    @property
    def task(self) -> Task[Any] | None:
        """What the chosen image is for: that of its result, or else of its unit."""
        if analysis := self.results.analysis:
            return analysis.task
        unit = self.image_panel.unit_box.currentData()
        return next((task for task in TASKS.values() if task.unit == unit), None)

    def find(self, task: Task[Any]) -> None:
        with reporting(self.work.failed):
            self.results.find(task, self.settings.for_task(task))

    def apply_model(self, task: Task[Any], folder: Path | None) -> None:
        """Choose it, and run it on any image."""
        self.model_chosen.emit(task.name, folder)
        if self.image_panel.layer is not None:
            self.step_wanted.emit("Find")
            self.find(task)

    def whole_result(self) -> Callable[[Progress], Result]:
        """Return the work that gives the result as it is to be saved, with its tree or its events."""
        result = self.results.result()
        return presenter_of(result).finishing(result, self.settings, images.stack_of(self.image_panel.image))

    def ask_for_results_folder(self, then: Callable[[Path], None]) -> None:
        start = recall("results", last_folder())
        if name := QFileDialog.getExistingDirectory(self.parent(), "Save the results in", start):
            remember("results", name)
            then(Path(name))

    def go_to(self, point: np.ndarray) -> None:
        """Show a (t, z, y, x) voxel of the chosen image in every view."""
        image = self.image_panel.image
        self.views.move_to(np.array(image.data_to_world(point[-image.ndim :])))
        for viewer in self.views.viewers:
            self.views.bring_into_view(viewer)

    def go_to_time(self, t: int) -> None:
        if (image := self.image_panel.layer) is not None and image.ndim == 4:
            self.go_to(np.r_[t, image.world_to_data(self.views.point)[1:]])

    def close(self) -> None:
        self.work.worker.cancel()
        self.mode.leave()
        self.corrector.selection.remove_rings()
        self.results.close()
        self.annotator.close()
        self.trees.close()
        self._visibility.close()
        self.views.close()

    def hear(self, *parts: Any) -> None:
        """Pass on to the user what these widgets have `said`, and how they have `failed`."""
        for part in parts:
            part.said.connect(self.work.said)
            part.failed.connect(self.work.failed)
