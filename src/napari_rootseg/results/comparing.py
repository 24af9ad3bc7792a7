"""Comparing files: two of points, two masks, two tracings, a mask and a tracing, or whole folders of results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.io.stack import Overrides
from napari_rootseg.io.volume import Triple, Unit
from napari_rootseg.reporting.record import read_record, records_in
from napari_rootseg.reporting.scorecards import Rules, Scorecard
from napari_rootseg.task import Task
from napari_rootseg.tasks import TASKS


def compare(
    found: Path | str,
    truth: Path | str,
    *,
    image: Path | str | None = None,
    tolerance: float | None = None,
    paper_rule: bool = False,
    steps: int = 2,
    exclude: Sequence[tuple[Triple, Triple]] = (),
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
    _check(rules)
    scored, notes = _models_own(found)
    for task in TASKS.values():
        if card := task.compare_files(scored, truth, image, rules):
            return replace(card, file=truth.name, model=str(found), notes=notes + card.notes)
    raise RootsegError(
        f"{found} and {truth} can't be compared. Give two files of one kind, or a mask and a true tracing."
    )


def compare_folders(results: Path, truths: Path, rules: Rules) -> tuple[list[Scorecard], list[str]]:
    """Score each result folder whose truth is in `truths`. Also returns the names of those that have none."""
    _check(rules)
    cards = []
    skipped = []
    for folder, record in records_in(results).items():
        task = TASKS.get(record.job)
        if task and (pair := _with_truth(task, folder, truths / record.input.name)):
            scored, notes = _models_own(pair[0])
            card = task.compare_result(scored, pair[1], record.input.layout, rules)
            cards.append(replace(card, file=folder.name, model=str(results), notes=notes + card.notes))
        else:
            skipped.append(folder.name)
    if not cards:
        names = dict.fromkeys(f"STEM{suffix}" for task in TASKS.values() for suffix in task.truths)
        raise RootsegError(f"{results}: no result in it has its {' or '.join(names)} in {truths}.")
    return cards, skipped


def _models_own(found: Path) -> tuple[Path, list[str]]:
    """Corrections would pass for the model's skill. Returns the file to score, and a note if that is another."""
    record = read_record(found.parent)
    if record is None or (name := record.uncorrected(found.name)) == found.name:
        return found, []
    return found.with_name(name), [f"This scores the model's own answer, {name}, without your corrections."]


def _with_truth(task: Task[Any], folder: Path, stem: Path) -> tuple[Path, Path] | None:
    for suffix, pattern in task.truths.items():
        truth = stem.with_name(stem.name + suffix)
        if truth.exists() and (found := next(folder.glob(pattern), None)):
            return found, truth
    return None


def _check(rules: Rules) -> None:
    if (rules.tolerance is not None and not 0 < rules.tolerance < np.inf) or rules.steps < 0:
        raise RootsegError("The tolerance must be above 0, and the steps at least 0.")
