"""Comparing what the dock has found with a truth, again whenever either changes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Layer

from napari_rootseg.errors import RootsegError
from napari_rootseg.gui import images
from napari_rootseg.gui.tabs.teach.compare.overlays import MasksOverlay, Palette, PointsOverlay, TracingsOverlay
from napari_rootseg.gui.tree.editor import Placed
from napari_rootseg.gui.tree.rsml_layers import read_asking
from napari_rootseg.gui.widgets.layer_box import labels_on, mask_on
from napari_rootseg.gui.workspace import Workspace
from napari_rootseg.io.reading import read_stack
from napari_rootseg.nuclei.annotations.loading import read_truth
from napari_rootseg.nuclei.comparison import PointComparison
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.nuclei.scorecard import threshold_curve
from napari_rootseg.nuclei.task import NUCLEI
from napari_rootseg.reporting.scorecards import Scorecard
from napari_rootseg.roots.comparison import MaskComparison, drawn_like
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.roots.task import ROOTS
from napari_rootseg.roots.tree.alignment import placed_on
from napari_rootseg.roots.tree.scores import TracingComparison


class Scored(Enum):
    NUCLEI = "Nuclei"
    MASK = "Root mask"
    TREE = "Root tree"


@dataclass(frozen=True)
class Tolerance:
    """`length` is physical. `by_paper` chooses the paper's own rule: 5 voxel indices for nuclei, `steps` for masks."""

    length: float
    steps: int
    by_paper: bool


class Comparer:
    """`truth` is None for the annotations. `points` is the latest comparison of nuclei."""

    def __init__(self, workspace: Workspace, subject: Scored, truth: Any) -> None:
        self._workspace = workspace
        self.subject = subject
        self.truth = truth
        self.image: Any = workspace.image_panel.layer
        kinds = {Scored.NUCLEI: PointsOverlay, Scored.MASK: MasksOverlay, Scored.TREE: TracingsOverlay}
        self.overlay: Any = kinds[subject](self.image, workspace.views)
        self.points: PointComparison | None = None
        self._made: dict[str, tuple[Any, Any]] = {}

    def compare(self, tolerance: Tolerance, palette: Palette) -> Scorecard:
        workspace = self._workspace
        found = found_by(self._workspace, self.subject)
        if self.subject is Scored.NUCLEI:
            card = self._compare_points(found, tolerance, palette)
        elif self.subject is Scored.MASK:
            excluded = list(workspace.trees.excluded)
            masks = self._once(
                "masks", (found, excluded), lambda: MaskComparison(found.mask_volume, self.truth, excluded)
            )
            card = self.overlay.show(masks, tolerance.steps, tolerance.length, not tolerance.by_paper, palette)
            card = replace(
                card, notes=card.notes + (["The boxes excluded in the Correct tab are not scored."] if excluded else [])
            )
        else:
            tracings = self._once("tracings", found, lambda: TracingComparison(found, self.truth))
            placed: Placed = workspace.trees.editor.placed  # type: ignore[union-attr]
            card = self.overlay.show(tracings, tolerance.length, placed, palette)
        result = workspace.results.result()
        if result and result.correction_count:
            card = replace(card, notes=["This scores the model's own answer, without your corrections.", *card.notes])
        return replace(card, file=self.image.name, model=Path(result.run.model_name).name if result else "")

    def _compare_points(self, found: NucleiDetection, tolerance: Tolerance, palette: Palette) -> Scorecard:
        editor = self._workspace.annotator.editor
        truth = self.truth or (editor or self._workspace.annotator.open()).table.snapshot()
        length = None if tolerance.by_paper else tolerance.length
        layout = images.stack_of(self.image).layout
        self.points = points = PointComparison(found.marks, truth, layout, length)
        card = self.overlay.show(points, (found.diameter or 2 * tolerance.length) / 2, palette)
        key = found.candidates, truth.marks.tobytes(), truth.regions, length
        curve = self._once("curve", key, lambda: threshold_curve(points, lambda at: found.at_threshold(at).marks))
        is_partial = self.truth is None and len(points.true) and not truth.regions
        partial = (
            ["Nothing is marked complete, so every detection without a mark counts as false."] if is_partial else []
        )
        return replace(card, curve=curve, notes=card.notes + partial)

    def _once(self, name: str, key: Any, make: Callable[[], Any]) -> Any:
        if name not in self._made or self._made[name][0] != key:
            self._made[name] = key, make()
        return self._made[name][1]


def found_by(workspace: Workspace, subject: Scored) -> Any:
    """Return the model's own answer, as corrections would pass for its skill."""
    result = workspace.results.result()
    editor = workspace.trees.editor
    if subject is Scored.TREE and editor:
        return result.uncorrected.tree if isinstance(result, RootSegmentation) else editor.tracing
    if subject is not Scored.TREE and isinstance(
        result, NucleiDetection if subject is Scored.NUCLEI else RootSegmentation
    ):
        return result.uncorrected
    raise RootsegError(
        f"There is nothing to compare yet. Press Find {'nuclei' if subject is Scored.NUCLEI else 'roots'} first."
    )


def truth_reader(workspace: Workspace, subject: Scored, source: Path | Layer | None) -> Callable[[], tuple[Any, str]]:
    """Return the work, for another thread, that gives the truth in the form that `subject` needs, and a notice."""
    found = found_by(workspace, subject)
    scan = workspace.image_panel.volume(NUCLEI if subject is Scored.NUCLEI else ROOTS)
    if subject is Scored.NUCLEI:
        layout = images.stack_of(workspace.image_panel.layer).layout
        return lambda: read_truth(source, layout) if isinstance(source, Path) else (None, "")
    if isinstance(source, Path) and source.suffix.lower() == ".rsml":
        tracing = read_asking(source)
        if subject is Scored.TREE:
            return lambda: (placed_on(tracing, scan, found), "")
        return lambda: (drawn_like(placed_on(tracing, scan, found.tree), found.mask_volume), "")
    if source is None or subject is Scored.TREE:
        raise RootsegError(
            f"Choose the truth: {'an RSML file' if subject is Scored.TREE else 'a Labels layer, a mask file or RSML'}."
        )
    if isinstance(source, Path):
        return lambda: (mask_on(np.asarray(read_stack(source).data), scan, source), "")
    mask = labels_on(source, scan)
    return lambda: (mask, "")
