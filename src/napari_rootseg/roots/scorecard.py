"""Scoring masks and tracings against true ones."""

import contextlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.reading import read_layout, read_stack
from napari_rootseg.io.stack import Overrides
from napari_rootseg.io.volume import Volume, triple
from napari_rootseg.reporting.scorecards import Rules, Scorecard, kind_of
from napari_rootseg.roots.comparison import MaskComparison, drawn_like
from napari_rootseg.roots.tree.alignment import LEAST_OVERLAP, grid_around, overlap, placed_on
from napari_rootseg.roots.tree.rsml import read_rsml
from napari_rootseg.roots.tree.scores import TracingComparison
from napari_rootseg.roots.tree.tracing import Tracing

_USUAL_MM = 1.0


def masks_card(comparison: MaskComparison, steps: int, millimetres: float) -> Scorecard:
    return Scorecard(
        "masks", comparison.scores(steps, millimetres), comparison.curve_mm(), comparison.curve(), comparison.notes()
    )


def tracings_card(comparison: TracingComparison, tolerance: float) -> Scorecard:
    return Scorecard(
        "tracings", comparison.scores(tolerance), comparison.rows(tolerance), comparison.curve(tolerance), []
    )


def compare_files(found: Path, truth: Path, image: Path | None, rules: Rules) -> Scorecard | None:
    tolerance = rules.tolerance or _USUAL_MM
    kinds = kind_of(found), kind_of(truth)
    if kinds == ("tracing", "tracing"):
        scan = _volume(image, rules) if image else None
        return _compare_tracings(read_rsml(found), read_rsml(truth), scan, tolerance)
    if kinds in (("mask", "mask"), ("mask", "tracing")):
        mask = _volume(found, rules)
        true = drawn_like(read_rsml(truth), mask) if "tracing" in kinds else _mask_like(truth, mask)
        return masks_card(MaskComparison(mask, true, rules.exclude), rules.steps, tolerance)
    return None


def _compare_tracings(found: Tracing, truth: Tracing, scan: Volume | None, tolerance: float) -> Scorecard:
    if scan:
        found = placed_on(found, scan)
        return tracings_card(TracingComparison(found, placed_on(truth, scan, found)), tolerance)
    as_written = TracingComparison(_as_written(found), _as_written(truth))
    if found.frame and not truth.frame and overlap(as_written) < LEAST_OVERLAP:
        with contextlib.suppress(RootsegError):
            card = tracings_card(TracingComparison(found, placed_on(truth, grid_around(found), found)), tolerance)
            return replace(card, notes=["The true tracing has other coordinates, so it was fitted to the found one."])
    return tracings_card(as_written, tolerance)


def _volume(path: Path, rules: Rules) -> Volume:
    stack = rules.read_options.stack(path)
    return replace(stack, layout=stack.layout.with_unit("mm")).volume(rules.read_options.channel)


def _mask_like(path: Path, other: Volume) -> Volume:
    """A truth that states no voxel size, or one that the user has overruled, covers what the other mask does."""
    stack = read_stack(path)
    if stack.layout.spacing and other.path and read_layout(other.path).spacing == other.spacing:
        return stack.volume()
    spacing = triple(np.multiply(other.shape, other.spacing) / stack.layout.tzyx[1:])
    return replace(stack.corrected(Overrides(None, spacing, other.unit)).volume(), origin=other.origin)


def _as_written(tracing: Tracing) -> Tracing:
    """Without a scan, the two files' own coordinates are compared."""
    return (
        tracing
        if tracing.is_flat
        else replace(tracing, points=np.column_stack([tracing.depths, tracing.points[:, 1:]]))
    )
