"""The scores of one result against its truth."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from napari_rootseg.nuclei.comparison import PointComparison
from napari_rootseg.roots.comparison import MaskComparison
from napari_rootseg.roots.tree.scores import TracingComparison
from napari_rootseg.scoring import Row

CURVE_THRESHOLDS = [percent / 100 for percent in range(5, 100, 5)]


@dataclass(frozen=True)
class Scorecard:
    """`rows` splits the `scores` by time point or order. `curve` runs over thresholds or tolerances."""

    kind: str
    scores: Row
    rows: list[Row]
    curve: list[Row]
    notes: list[str]
    file: str = ""
    model: str = ""


def points_card(comparison: PointComparison, radius: float | None = None, curve: list[Row] | None = None) -> Scorecard:
    """The per-voxel score is slow, and is given only with a `radius`."""
    voxels = {"voxel_f1": comparison.voxel_f1(radius)} if radius else {}
    return Scorecard("points", comparison.scores() | voxels, comparison.rows(), curve or [], comparison.notes())


def threshold_curve(comparison: PointComparison, marks_at: Callable[[float], np.ndarray] | None = None) -> list[Row]:
    """By default a threshold keeps those of the found marks that have that score, so it starts at their lowest."""
    found, thresholds = comparison.found, CURVE_THRESHOLDS
    if marks_at is None:
        thresholds = [each for each in thresholds if each > found["score"].min(initial=np.inf) - 0.05]
    marks = (marks_at(each) if marks_at else found[found["score"] >= each] for each in thresholds)
    return [
        {"threshold": at, **replace(comparison, found=each).scores()}
        for at, each in zip(thresholds, marks, strict=True)
    ]


def masks_card(comparison: MaskComparison, steps: int, millimetres: float) -> Scorecard:
    return Scorecard(
        "masks", comparison.scores(steps, millimetres), comparison.curve_mm(), comparison.curve(), comparison.notes()
    )


def tracings_card(comparison: TracingComparison, tolerance: float) -> Scorecard:
    return Scorecard(
        "tracings", comparison.scores(tolerance), comparison.rows(tolerance), comparison.curve(tolerance), []
    )
