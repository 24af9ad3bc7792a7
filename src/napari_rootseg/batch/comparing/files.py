"""Comparing files: two of points, two masks, two tracings, a mask and a tracing, or whole folders of results."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from napari_rootseg.batch.comparing.cards import Scorecard, masks_card, points_card, threshold_curve, tracings_card
from napari_rootseg.batch.record import records_in
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.catalogue import suffix
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.reading import ReadOptions, read_layout, read_stack
from napari_rootseg.io.stack import Overrides
from napari_rootseg.io.volume import Triple, Unit, Volume, triple
from napari_rootseg.nuclei.annotations.loading import read_truth
from napari_rootseg.nuclei.comparison import PAPER_VOXELS, PointComparison
from napari_rootseg.roots.comparison import MaskComparison, drawn_like
from napari_rootseg.roots.tracer.tracer import Box
from napari_rootseg.roots.tree.alignment import placed_on
from napari_rootseg.roots.tree.rsml import read_rsml
from napari_rootseg.roots.tree.scores import TracingComparison
from napari_rootseg.roots.tree.tracing import Tracing

_USUAL_MM = 1.0
_TRUTHS = {"nuclei": {".points.csv": "points.csv"}, "roots": {".mask.tif": "mask.*", ".rsml": "roots.rsml"}}


@dataclass(frozen=True)
class Rules:
    """`tolerance` is in the image's unit for points, and in mm for roots. `read_options` is that of the image."""

    tolerance: float | None = None
    paper_rule: bool = False
    steps: int = 2
    exclude: Sequence[Box] = ()
    read_options: ReadOptions = field(default_factory=ReadOptions)


def compare(
    found: Path | str,
    truth: Path | str,
    *,
    image: Path | str | None = None,
    tolerance: float | None = None,
    paper_rule: bool = False,
    steps: int = 2,
    exclude: Sequence[Box] = (),
    spacing: Triple | None = None,
    unit: Unit | None = None,
) -> Scorecard:
    """Score the point file, mask or tracing `found` against `truth`.

    Parameters
    ----------
    image : file, optional
        The stack. Points need it. With it, another program's tracing is first fitted to the scan.
    tolerance : float, optional
        For points, in the image's unit. For roots, in mm; by default 1.
    paper_rule : bool
        Match points that are under 5 voxel indices apart, instead of using a tolerance.
    steps : int
        The tolerance for masks in city-block steps, as in Zhao (2019).
    exclude : pairs of (z, y, x), optional
        The opposite corners, in mm, of boxes in which masks are not scored.
    """
    rules = Rules(tolerance, paper_rule, steps, exclude, ReadOptions(Overrides(None, spacing, unit)))
    return compare_files(Path(found), Path(truth), Path(image) if image else None, rules)


def compare_files(found: Path, truth: Path, image: Path | None, rules: Rules) -> Scorecard:
    kinds = [
        "tracing" if path.suffix.lower() == ".rsml" else "mask" if suffix(path) or path.is_dir() else "points"
        for path in (found, truth)
    ]
    if (rules.tolerance is not None and not 0 < rules.tolerance < np.inf) or rules.steps < 0:
        raise RootsegError("The tolerance must be above 0, and the steps at least 0.")
    if kinds == ["points"] * 2:
        if image is None:
            raise RootsegError("Points are compared on their stack. Name it with --image.")
        card = _points(found, truth, rules.read_options.layout(image), rules)
    elif kinds == ["tracing"] * 2:
        scan = _volume(image, rules) if image else None
        tracings = (
            placed_on(read_rsml(path), scan) if scan else _as_written(read_rsml(path)) for path in (found, truth)
        )
        card = tracings_card(TracingComparison(*tracings), rules.tolerance or _USUAL_MM)
    elif kinds in (["mask", "mask"], ["mask", "tracing"]):
        mask = _volume(found, rules)
        true = _mask_like(truth, mask) if kinds[1] == "mask" else drawn_like(read_rsml(truth), mask)
        card = masks_card(MaskComparison(mask, true, rules.exclude), rules.steps, rules.tolerance or _USUAL_MM)
    else:
        raise RootsegError(
            f"{found} and {truth} can't be compared. Give two files of one kind, or a mask and a true tracing."
        )
    return replace(card, file=truth.name, model=str(found))


def compare_folders(results: Path, truths: Path, rules: Rules) -> tuple[list[Scorecard], list[str]]:
    """Score each result folder whose truth is in `truths`. Also returns the names of those that have none."""
    cards, skipped = [], []
    for folder, record in records_in(results).items():
        source, suffixes = record.input, _TRUTHS.get(record.job, _TRUTHS["roots"])
        pairs = [(own, truths / f"{source.name}{end}") for end, name in suffixes.items() for own in folder.glob(name)]
        if not (pair := next((pair for pair in pairs if all(path.exists() for path in pair)), None)):
            skipped.append(folder.name)
        elif record.job == "nuclei":
            cards.append(replace(_points(*pair, source.layout, rules), file=folder.name, model=str(results)))
        else:
            cards.append(replace(compare_files(*pair, None, rules), file=folder.name, model=str(results)))
    if not cards:
        raise RootsegError(
            f"{results}: no result in it has its STEM.points.csv, STEM.mask.tif or STEM.rsml in {truths}."
        )
    return cards, skipped


def _points(found: Path, truth: Path, layout: Layout, rules: Rules) -> Scorecard:
    if rules.paper_rule == (rules.tolerance is not None):
        raise RootsegError("Give either --tolerance, for which half a nucleus's diameter is usual, or --paper-rule.")
    layout.check_complete("The image")
    layout = layout.with_unit("um")
    (found_marks, found_notice), (true, true_notice) = read_truth(found, layout), read_truth(truth, layout)
    comparison = PointComparison(found_marks.nuclei, true, layout, rules.tolerance)
    radius = rules.tolerance or PAPER_VOXELS * (layout.spacing or (1, 1, 1))[2]
    card = points_card(comparison, radius, threshold_curve(comparison))
    return replace(card, notes=[*filter(None, (found_notice, true_notice)), *card.notes])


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
