"""Nuclei that a user has added or removed. A correction is at one (t, z, y, x) point."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.io.corrections import Correction
from napari_rootseg.io.lazy import Box, box_start
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.detect.candidates import Candidates, Slab, labels_of, moments_of
from napari_rootseg.nuclei.scores import match_points
from napari_rootseg.random_fields import offsets_near

ADD, REMOVE = "add", "remove"

_SAME_CLICK = 0.5  # Of a radius.


def correction_at(kind: str, point: np.ndarray, radius: float, volume: Volume) -> Correction:
    """`radius` is in the volume's unit."""
    return Correction.of(kind, point, radius / volume.spacing[2])


def corrected(found: Candidates, threshold: float, corrections: Sequence[Correction], volume: Volume) -> Candidates:
    """Return the nuclei of one time point that count at `threshold`, with its `corrections`.

    Each correction concerns the one nucleus that is centred within its radius. A removal without one does nothing, and
    so does an addition with one.
    """
    nuclei = found.settled(threshold)
    removals, additions = ([each for each in corrections if each.kind == kind] for kind in (REMOVE, ADD))
    nuclei = nuclei.without(_pairs(nuclei, removals, volume)[:, 0])
    is_found = np.isin(np.arange(len(additions)), _pairs(nuclei, additions, volume)[:, 1])
    missed = _distinct([each for each, known in zip(additions, is_found, strict=True) if not known], volume)
    channels = list(volume.channels_at(int(corrections[0].points[0][0])).values())
    return _with_spheres(nuclei, missed, volume, channels) if missed else nuclei


def without_additions_of(
    centre: np.ndarray, all_centres: np.ndarray, corrections: Sequence[Correction], volume: Volume
) -> list[Correction]:
    """Leave out the additions that stand for the nucleus at `centre`, because no other is nearer to them."""
    others = KDTree(all_centres[all_centres[:, 0] == centre[0], 1:] * volume.spacing)

    def is_its_own(correction: Correction) -> bool:
        t, *point = correction.points[0]
        if correction.kind != ADD or t != centre[0]:
            return False
        nearest = others.data[others.query(np.multiply(point, volume.spacing))[1]]
        return bool(np.allclose(nearest, centre[1:] * volume.spacing))

    return [each for each in corrections if not is_its_own(each)]


def _spheres(corrections: Sequence[Correction], volume: Volume) -> tuple[np.ndarray, np.ndarray]:
    """Return their physical centres and radii."""
    centres = np.reshape([each.points[0][1:] for each in corrections], (-1, 3)) * volume.spacing
    return centres, np.array([each.radius for each in corrections]) * volume.spacing[2]


def _pairs(nuclei: Candidates, corrections: Sequence[Correction], volume: Volume) -> np.ndarray:
    """Return rows of a nucleus and the correction that concerns it."""
    centres, radii = _spheres(corrections, volume)
    if not len(centres):
        return np.empty((0, 2), int)
    found = nuclei.centres(0) * volume.spacing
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


def _with_spheres(
    nuclei: Candidates, additions: Sequence[Correction], volume: Volume, channels: Sequence[Any]
) -> Candidates:
    """Draw each over the labels. Of a neighbour's voxels, it takes those that are nearer to it."""
    first, count = len(nuclei.scores), len(nuclei.scores) + len(additions)
    spacing = np.array(volume.spacing)
    added, radii = _spheres(additions, volume)
    centres = np.vstack([nuclei.centres(0) * spacing, added])
    moments = np.pad(nuclei.moments, ((0, len(additions)), (0, 0)))
    slabs = list(nuclei.slabs)
    numbers = np.arange(count + 1)
    for number, radius in enumerate(radii.tolist(), first + 1):
        box, is_inside = _ball(centres[number - 1], radius, volume)
        before = labels_of(slabs, numbers, nuclei.shape)[box]
        voxels = (np.argwhere(is_inside) + box_start(box)) * spacing
        owners = before[is_inside].astype(int)
        own, other = (np.linalg.norm(voxels - centres[each - 1], axis=1) for each in (number, owners))
        is_taken = (owners == 0) | (own < other)
        is_taken[own.argmin()] = True
        after = before.copy()
        after[is_inside] = np.where(is_taken, number, owners)
        moments += moments_of(after, box, count, channels) - moments_of(before, box, count, channels)
        slabs.append(Slab.pack(box, after, numbers))
    scores = np.r_[nuclei.scores, np.ones(len(additions))]
    drawn = replace(nuclei, scores=scores, coords=centres, moments=moments, slabs=slabs, is_added=numbers[1:] > first)
    return drawn.without(np.flatnonzero(moments[:, 0] == 0))


def _ball(centre: np.ndarray, radius: float, volume: Volume) -> tuple[Box, np.ndarray]:
    """It holds at least the voxel that is nearest to its centre."""
    box, offsets = offsets_near(centre / volume.spacing, np.divide(radius, volume.spacing) + 1, volume.shape)
    squared = np.asarray(sum((offset * step) ** 2 for offset, step in zip(offsets, volume.spacing, strict=True)))
    return box, squared <= max(radius**2, squared.min())
