"""The nuclei of one time point, with the corrections of their number and their shapes."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.io.corrections import Correction
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.corrections import shapes
from napari_rootseg.nuclei.corrections.canvas import Canvas
from napari_rootseg.nuclei.corrections.kinds import ADDITIONS, MERGE, OUTLINE, REMOVE, SPLIT
from napari_rootseg.nuclei.detect.candidates import Candidates
from napari_rootseg.nuclei.scores import match_points

_SAME_CLICK = 0.5  # Of a radius.


def corrected(found: Candidates, threshold: float, corrections: Sequence[Correction], volume: Volume) -> Candidates:
    """Return the nuclei that count at `threshold`, with the `corrections`. One that is not needed does nothing.

    Between two splits or merges, the order of additions and removals makes no difference.
    """
    nuclei = found.remembered("settled", threshold, lambda: found.settled(threshold))
    steps: list[tuple[Correction, ...]] = []
    for is_reshaping, group in itertools.groupby(corrections, lambda each: each.kind in (SPLIT, MERGE)):
        run = tuple(group)
        steps += [(each,) for each in run] if is_reshaping else [run]
    for step in steps:
        nuclei = _after(nuclei, step, found, volume)
    return nuclei


def rows_at(nuclei: Candidates, points: np.ndarray, radius: float, volume: Volume) -> np.ndarray:
    """Return for each (z, y, x) the nucleus that holds it, or else is centred within `radius`, or else -1.

    All of the `nuclei` count.
    """
    if not len(nuclei.scores):
        return np.full(len(points), -1)
    distances, nearest = KDTree(nuclei.all_centres() * volume.spacing).query(points * volume.spacing)
    rows = np.where(distances <= radius, nearest, -1)
    # A hollow or bent nucleus need not hold its own centre.
    unsure = np.flatnonzero(distances > 0.01 * radius)
    held = _labels_at(nuclei, points[unsure]) - 1
    rows[unsure] = np.where(held >= 0, held, rows[unsure])
    return rows


def with_spheres(nuclei: Candidates, points: np.ndarray, radii: np.ndarray, volume: Volume, t: int) -> Candidates:
    spacing = np.array(volume.spacing)
    canvas = Canvas(nuclei, len(points), list(volume.channels_at(t).values()))
    for point, radius in zip(points, radii, strict=True):
        shapes.draw(canvas, point, *shapes.ball(point, radius, spacing, volume.shape), spacing)
    return canvas.finished()


def _after(nuclei: Candidates, step: tuple[Correction, ...], found: Candidates, volume: Volume) -> Candidates:
    def make() -> Candidates:
        t, points = int(step[0].points[0][0]), np.array(step[0].points)[:, 1:]
        radius = step[0].radius * volume.spacing[2]
        if step[0].kind == MERGE:
            rows = np.setdiff1d(rows_at(nuclei, points, radius, volume), -1)
            return nuclei.merged(rows) if len(rows) > 1 else nuclei
        changed = (
            _split(nuclei, points, radius, volume, t) if step[0].kind == SPLIT else _edited(nuclei, step, found, volume)
        )
        return changed.without(np.flatnonzero(changed.moments[:, 0] == 0))

    return nuclei.remembered("corrected", step, make)


def _split(nuclei: Candidates, seeds: np.ndarray, radius: float, volume: Volume, t: int) -> Candidates:
    rows = np.unique(rows_at(nuclei, seeds, radius, volume))
    if len(rows) > 1 or rows[0] < 0:
        return nuclei
    spacing = np.array(volume.spacing)
    label = int(rows[0]) + 1
    canvas = Canvas(nuclei, len(seeds), list(volume.channels_at(t).values()))
    shapes.split(canvas, label, seeds, *shapes.voxels_of(canvas, label, 2 * radius, spacing, volume.shape), spacing)
    return canvas.finished()


def _edited(nuclei: Candidates, step: Sequence[Correction], found: Candidates, volume: Volume) -> Candidates:
    removals = [each for each in step if each.kind == REMOVE]
    additions = [each for each in step if each.kind in ADDITIONS]
    nuclei = nuclei.without(_pairs(nuclei, removals, volume)[:, 0])
    if not (missed := _distinct(_missed(nuclei, additions, volume), volume)):
        return nuclei
    t = int(missed[0].points[0][0])
    spacing = np.array(volume.spacing)
    canvas = Canvas(nuclei, len(missed), list(volume.channels_at(t).values()))
    bodies = found.remembered("bodies", None, dict)
    for addition in missed:
        point = np.array(addition.points[0][1:])
        radius = addition.radius * spacing[2]
        if addition.kind == OUTLINE and addition not in bodies:
            bodies[addition] = shapes.bright_body(volume.at(t), point, radius, spacing)
        body = bodies.get(addition)
        is_own = shapes.free_part(canvas, point, body, radius, spacing) if body else None
        shape = (
            shapes.ball(point, radius, spacing, volume.shape) if body is None or is_own is None else (body[0], is_own)
        )
        shapes.draw(canvas, point, *shape, spacing)
    return canvas.finished()


def _missed(nuclei: Candidates, additions: Sequence[Correction], volume: Volume) -> list[Correction]:
    """Each nucleus stands for one addition: one near its centre, or else a click anywhere on it."""
    pairs = _pairs(nuclei, additions, volume)
    is_taken = np.isin(np.arange(-1, len(nuclei.scores)), [-1, *pairs[:, 0]])
    missed = []
    left = [additions[index] for index in np.delete(np.arange(len(additions)), pairs[:, 1])]
    for addition, label in zip(left, _labels_at(nuclei, _spheres(left, volume)[0] / volume.spacing), strict=True):
        if addition.kind == OUTLINE and not is_taken[label]:
            is_taken[label] = True
        else:
            missed.append(addition)
    return missed


def _labels_at(nuclei: Candidates, points: np.ndarray) -> np.ndarray:
    labels = nuclei.labels(0)
    voxels = np.rint(points).astype(int).clip(0, np.subtract(nuclei.shape, 1))
    return np.array([labels[tuple(voxel)] for voxel in voxels], int)


def _spheres(corrections: Sequence[Correction], volume: Volume) -> tuple[np.ndarray, np.ndarray]:
    """Return their physical centres and radii."""
    centres = np.reshape([each.points[0][1:] for each in corrections], (-1, 3)) * volume.spacing
    return centres, np.array([each.radius for each in corrections]) * volume.spacing[2]


def _pairs(nuclei: Candidates, corrections: Sequence[Correction], volume: Volume) -> np.ndarray:
    """Return rows of a nucleus and the correction that concerns it."""
    centres, radii = _spheres(corrections, volume)
    if not len(centres):
        return np.empty((0, 2), int)
    found = nuclei.all_centres() * volume.spacing
    # A correction on a nucleus's very centre was made on it, whatever would pair more of the others.
    exact = match_points(found, centres, _SAME_CLICK * radii.min()).pairs
    free_nuclei, free = (
        np.delete(np.arange(len(each)), rows) for each, rows in zip((found, centres), exact.T, strict=True)
    )
    near = match_points(found[free_nuclei], centres[free], radii.max()).pairs
    pairs = np.vstack([exact, np.column_stack([free_nuclei[near[:, 0]], free[near[:, 1]]])])
    return pairs[np.linalg.norm(found[pairs[:, 0]] - centres[pairs[:, 1]], axis=1) <= radii[pairs[:, 1]]]


def _distinct(additions: Sequence[Correction], volume: Volume) -> list[Correction]:
    """A second click on one place adds no second nucleus."""
    centres, radii = _spheres(additions, volume)
    near = KDTree(centres).query_ball_point(centres, _SAME_CLICK * radii)
    return [each for index, each in enumerate(additions) if min(near[index]) == index]
