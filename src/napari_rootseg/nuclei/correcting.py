"""From what a user does to a result, to its new list of corrections. Points are (t, z, y, x) in voxels."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.corrections import Correction
from napari_rootseg.nuclei.corrections import kinds, shapes
from napari_rootseg.nuclei.corrections.canvas import Canvas
from napari_rootseg.nuclei.result import NucleiDetection

type Points = Sequence[Sequence[float]] | np.ndarray


def adding(result: NucleiDetection, point: Sequence[float]) -> list[Correction]:
    addition = _correction(result, kinds.OUTLINE, result.checked_point(point))
    is_repeated = addition in result.corrections and result.row_at(point) is not None
    return list(result.corrections) if is_repeated else [*result.corrections, addition]


def removing(result: NucleiDetection, points: Points) -> list[Correction]:
    """An addition that stands for one of these nuclei is taken back, unless a split or a merge has built on it."""
    rows = np.unique(result.rows_of(points))
    centres = result.points
    reshapings = (at for at, each in enumerate(result.corrections, 1) if each.kind in (kinds.SPLIT, kinds.MERGE))
    first = max(reshapings, default=0)
    apart = np.r_[1e6 * result.radius, result.source.spacing]
    is_here = np.isin(centres[:, 0], centres[rows, 0])
    tree = KDTree(centres[is_here] * apart)
    is_removed = np.isin(np.flatnonzero(is_here), rows)

    def stays(correction: Correction) -> bool:
        if correction.kind not in kinds.ADDITIONS or correction.points[0][0] not in centres[rows, 0]:
            return True
        return not is_removed[tree.query(correction.points[0] * apart)[1]]

    removals = (_correction(result, kinds.REMOVE, centres[row]) for row in rows)
    return [*result.corrections[:first], *filter(stays, result.corrections[first:]), *removals]


def splitting(result: NucleiDetection, points: Points) -> list[Correction]:
    """With one point, its nucleus is halved. With more, there is one in each part."""
    rows = result.rows_of(points)
    if len(np.unique(rows)) != 1:
        raise RootsegError("Only one nucleus can be split at a time.")
    seeds = np.array([result.checked_point(point) for point in points])
    if len(seeds) == 1:
        t = int(seeds[0, 0])
        spacing = np.array(result.source.spacing)
        label = int(result.label_values[rows[0]])
        canvas = Canvas(result.settled_at(t), 0, ())
        if canvas.size(label) < 2:
            raise RootsegError("This nucleus has one voxel, and can't be split.")
        box, labels = shapes.voxels_of(canvas, label, 2 * result.radius, spacing, result.source.shape)
        seeds = np.insert(shapes.halves(labels == label, spacing) + [side.start for side in box], 0, t, axis=1)
    return [*result.corrections, _correction(result, kinds.SPLIT, seeds)]


def merging(result: NucleiDetection, points: Points) -> list[Correction]:
    centres = result.points[np.unique(result.rows_of(points))]
    if len(centres) < 2 or np.ptp(centres[:, 0]):
        raise RootsegError("To merge, choose two or more nuclei of one time point.")
    return [*result.corrections, _correction(result, kinds.MERGE, centres)]


def classing(corrections: Sequence[Correction], verdicts: Sequence[Correction]) -> list[Correction]:
    """A new verdict on a class takes the place of an earlier one on the same point."""
    replaced = {(each.name, each.points) for each in verdicts if each.name}
    return [*(each for each in corrections if (each.name, each.points) not in replaced), *verdicts]


def class_verdicts(result: NucleiDetection, points: Points, name: str, is_member: bool) -> list[Correction]:
    kind = kinds.IN_CLASS if is_member else kinds.NOT_IN_CLASS
    return [_correction(result, kind, centre, name) for centre in result.points[np.unique(result.rows_of(points))]]


def linking(result: NucleiDetection, points: Points) -> list[Correction]:
    """Two points are linked. At one point, a lineage starts."""
    centres = result.points[np.sort(result.rows_of(points))]
    if len(centres) == 2 and centres[0, 0] == centres[1, 0]:
        raise RootsegError("A link joins nuclei of two time points.")
    return [*result.corrections, _correction(result, kinds.LINK if len(centres) == 2 else kinds.UNLINK, centres)]


def _correction(result: NucleiDetection, kind: str, points: np.ndarray, name: str = "") -> Correction:
    return kinds.correction_at(kind, points, result.radius, result.source, name)
