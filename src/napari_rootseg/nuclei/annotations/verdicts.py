"""What a user's marks say about the nuclei that were found."""

from collections.abc import Sequence

import numpy as np

from napari_rootseg.io.corrections import Correction
from napari_rootseg.nuclei.corrections.kinds import ADD, OF_SHAPES, REMOVE, correction_at
from napari_rootseg.nuclei.marks import Annotations
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.nuclei.scores import match_points


def after_edit(
    corrections: Sequence[Correction], before: np.ndarray, after: np.ndarray, result: NucleiDetection
) -> list[Correction]:
    """Return the `corrections` once the marks `before` have become those `after`. Either may be empty.

    A mark has at most one correction, at its own place, so that undoing the edit undoes that too.
    """
    # Other kinds keep their turn, under a key that is no place.
    by_place: dict[object, Correction] = {
        each.points[0] if each.kind in (ADD, REMOVE) else index: each for index, each in enumerate(corrections)
    }
    is_moved = len(before) == len(after) and (before["place"] != after["place"]).any()
    if len(before) == len(after) and not is_moved and (before["artefact"] == after["artefact"]).all():
        added = (mark for mark in after if (own := by_place.get(_place(mark))) and own.kind == ADD)
        return list((by_place | {_place(mark): _verdict(ADD, mark, result) for mark in added}).values())
    for mark in before:
        earlier = by_place.pop(_place(mark), None)
        if mark["detected"] and not mark["artefact"] and earlier is None:
            by_place[_place(mark)] = _verdict(REMOVE, mark, result)
    for mark in after:
        earlier = by_place.pop(_place(mark), None)
        was_rejected = len(before) == len(after) and not is_moved
        is_as_found = mark["detected"] and (earlier is not None or was_rejected)
        if mark["artefact"]:
            by_place[_place(mark)] = _verdict(REMOVE, mark, result)
        elif not is_as_found:
            by_place[_place(mark)] = _verdict(ADD, mark, result)
    return list(by_place.values())


def following_marks(corrections: Sequence[Correction], before: np.ndarray, after: np.ndarray) -> list[Correction]:
    """Classes and links move with the marks that they were set on."""
    moves = dict(zip(map(_place, before), map(_place, after), strict=True))
    return [
        each
        if each.kind in OF_SHAPES
        else each.model_copy(update={"points": tuple(moves.get(at, at) for at in each.points)})
        for each in corrections
    ]


def adopted(annotations: Annotations, result: NucleiDetection) -> list[Correction]:
    """Return the corrections that make the model's answer agree with the `annotations`.

    A nucleus that was found and has no mark is removed only where all nuclei are said to be marked.
    """
    found = result.uncorrected.marks
    apart = np.r_[100 * result.radius, result.source.spacing]  # No two time points are within a radius.
    matching = match_points(found["place"] * apart, annotations.nuclei["place"] * apart, result.radius)
    unmarked = found[matching.false_positives]
    rejected = match_points(unmarked["place"] * apart, annotations.artefacts["place"] * apart, result.radius).pairs
    is_false = annotations.is_complete_at(unmarked["place"])
    is_false[rejected[:, 0]] = True
    removals = [_verdict(REMOVE, mark, result) for mark in unmarked[is_false]]
    return removals + [_verdict(ADD, mark, result) for mark in annotations.nuclei[matching.false_negatives]]


def _place(mark: np.void) -> tuple[float, ...]:
    return tuple(mark["place"].tolist())


def _verdict(kind: str, mark: np.void, result: NucleiDetection) -> Correction:
    radius = float(np.nan_to_num(mark["radius"], nan=result.radius))
    return correction_at(kind, mark["place"], max(radius, result.radius) if kind == REMOVE else radius, result.source)
