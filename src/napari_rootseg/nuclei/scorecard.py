"""Scoring points against true ones."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.layout import Layout
from napari_rootseg.nuclei.annotations.loading import read_truth
from napari_rootseg.nuclei.comparison import PAPER_VOXELS, PointComparison
from napari_rootseg.reporting.scorecards import Rules, Scorecard, kind_of
from napari_rootseg.scoring import Row

CURVE_THRESHOLDS = [percent / 100 for percent in range(5, 100, 5)]


def points_card(comparison: PointComparison, radius: float | None = None, curve: list[Row] | None = None) -> Scorecard:
    """The per-voxel score is slow, and is given only with a `radius`."""
    voxels = {"voxel_f1": comparison.voxel_f1(radius)} if radius else {}
    return Scorecard("points", comparison.scores() | voxels, comparison.rows(), curve or [], comparison.notes())


def threshold_curve(comparison: PointComparison, marks_at: Callable[[float], np.ndarray] | None = None) -> list[Row]:
    """By default a threshold keeps those of the found marks that have that score, so it starts at their lowest."""
    found = comparison.found
    thresholds = CURVE_THRESHOLDS
    if marks_at is None:
        thresholds = [each for each in thresholds if each > found["score"].min(initial=np.inf) - 0.05]
    marks = (marks_at(each) if marks_at else found[found["score"] >= each] for each in thresholds)
    return [
        {"threshold": at, **replace(comparison, found=each).scores()}
        for at, each in zip(thresholds, marks, strict=True)
    ]


def compare_files(found: Path, truth: Path, image: Path | None, rules: Rules) -> Scorecard | None:
    if (kind_of(found), kind_of(truth)) != ("points", "points"):
        return None
    if image is None:
        raise RootsegError("Points are compared on their stack. Name it with --image.")
    return compare_points(found, truth, rules.read_options.layout(image), rules)


def compare_points(found: Path, truth: Path, layout: Layout, rules: Rules) -> Scorecard:
    if rules.paper_rule == (rules.tolerance is not None):
        raise RootsegError("Give either --tolerance, for which half a nucleus's diameter is usual, or --paper-rule.")
    layout.check_complete("The image")
    layout = layout.with_unit("um")
    (found_marks, found_notice), (true, true_notice) = read_truth(found, layout), read_truth(truth, layout)
    comparison = PointComparison(found_marks.nuclei, true, layout, rules.tolerance)
    radius = rules.tolerance or PAPER_VOXELS * (layout.spacing or (1, 1, 1))[2]
    card = points_card(comparison, radius, threshold_curve(comparison))
    return replace(card, notes=[*filter(None, (found_notice, true_notice)), *card.notes])
