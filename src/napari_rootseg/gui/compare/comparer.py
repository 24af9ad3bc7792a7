"""Comparing what the dock has found with a truth, again whenever either changes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Layer

from napari_rootseg.errors import RootsegError
from napari_rootseg.gui import images
from napari_rootseg.gui.compare.showings import MasksShowing, Palette, PointsShowing, TracingsShowing
from napari_rootseg.gui.layer_box import labels_on, mask_on
from napari_rootseg.gui.tree.rsml_layers import read_asking
from napari_rootseg.gui.tree.sitting import Placed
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

if TYPE_CHECKING:
    from napari_rootseg.gui.dock import Dock


class Subject(Enum):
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

    def __init__(self, dock: "Dock", subject: Subject, truth: Any) -> None:
        self._dock = dock
        self.subject = subject
        self.truth = truth
        self.image: Any = dock.image_panel.layer
        kinds = {Subject.NUCLEI: PointsShowing, Subject.MASK: MasksShowing, Subject.TREE: TracingsShowing}
        self.showing: Any = kinds[subject](self.image, dock.views)
        self.points: PointComparison | None = None
        self._made: dict[str, tuple[Any, Any]] = {}

    def compare(self, tolerance: Tolerance, palette: Palette) -> Scorecard:
        dock = self._dock
        found = found_by(self._dock, self.subject)
        if self.subject is Subject.NUCLEI:
            card = self._compare_points(found, tolerance, palette)
        elif self.subject is Subject.MASK:
            excluded = list(dock.tree_keeper.excluded)
            masks = self._once(
                "masks", (found, excluded), lambda: MaskComparison(found.mask_volume, self.truth, excluded)
            )
            card = self.showing.show(masks, tolerance.steps, tolerance.length, not tolerance.by_paper, palette)
            card = replace(
                card, notes=card.notes + ["The boxes excluded in the Tree tab are not scored."] * bool(excluded)
            )
        else:
            tracings = self._once("tracings", found, lambda: TracingComparison(found, self.truth))
            placed: Placed = dock.tree_keeper.sitting.placed  # type: ignore[union-attr]
            card = self.showing.show(tracings, tolerance.length, placed, palette)
        result = dock.result_panel.result()
        if result and result.correction_count:
            card = replace(card, notes=["This scores the model's own answer, without your corrections.", *card.notes])
        return replace(card, file=self.image.name, model=Path(result.run.model_name).name if result else "")

    def _compare_points(self, found: NucleiDetection, tolerance: Tolerance, palette: Palette) -> Scorecard:
        sitting = self._dock.annotator.sitting
        truth = self.truth or (sitting or self._dock.annotator.open()).table.snapshot()
        length = None if tolerance.by_paper else tolerance.length
        layout = images.stack_of(self.image).layout
        self.points = points = PointComparison(found.marks, truth, layout, length)
        card = self.showing.show(points, (found.diameter or 2 * tolerance.length) / 2, palette)
        key = found.candidates, truth.marks.tobytes(), truth.regions, length
        curve = self._once("curve", key, lambda: threshold_curve(points, lambda at: found.at_threshold(at).marks))
        is_partial = self.truth is None and len(points.true) and not truth.regions
        partial = ["Nothing is marked complete, so every detection without a mark counts as false."] * bool(is_partial)
        return replace(card, curve=curve, notes=card.notes + partial)

    def _once(self, name: str, key: Any, make: Callable[[], Any]) -> Any:
        if name not in self._made or self._made[name][0] != key:
            self._made[name] = key, make()
        return self._made[name][1]


def found_by(dock: "Dock", subject: Subject) -> Any:
    """Return the model's own answer, as corrections would pass for its skill."""
    result = dock.result_panel.result()
    sitting = dock.tree_keeper.sitting
    if subject is Subject.TREE and sitting:
        return result.uncorrected.tree if isinstance(result, RootSegmentation) else sitting.tracing
    if subject is not Subject.TREE and isinstance(
        result, NucleiDetection if subject is Subject.NUCLEI else RootSegmentation
    ):
        return result.uncorrected
    raise RootsegError(
        f"There is nothing to compare yet. Press Find {'nuclei' if subject is Subject.NUCLEI else 'roots'} first."
    )


def truth_reader(dock: "Dock", subject: Subject, source: Path | Layer | None) -> Callable[[], tuple[Any, str]]:
    """Return the work, for another thread, that gives the truth in the form that `subject` needs, and a notice."""
    found = found_by(dock, subject)
    scan = dock.image_panel.volume(NUCLEI if subject is Subject.NUCLEI else ROOTS)
    if subject is Subject.NUCLEI:
        layout = images.stack_of(dock.image_panel.layer).layout
        return lambda: read_truth(source, layout) if isinstance(source, Path) else (None, "")
    if isinstance(source, Path) and source.suffix.lower() == ".rsml":
        tracing = read_asking(source)
        if subject is Subject.TREE:
            return lambda: (placed_on(tracing, scan), "")
        return lambda: (drawn_like(placed_on(tracing, scan), found.mask_volume), "")
    if source is None or subject is Subject.TREE:
        raise RootsegError(
            f"Choose the truth: {'an RSML file' if subject is Subject.TREE else 'a Labels layer, a mask file or RSML'}."
        )
    if isinstance(source, Path):
        return lambda: (mask_on(np.asarray(read_stack(source).data), scan, source), "")
    mask = labels_on(source, scan)
    return lambda: (mask, "")
