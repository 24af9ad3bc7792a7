"""Turning points into what the network should predict, and into where nothing is known. Distances are in diameters."""

import numpy as np

from napari_rootseg.nuclei.grid import VOXEL_SIZE
from napari_rootseg.nuclei.targets import CENTRE, CENTRE_WEIGHTS, INSIDE, INSIDE_WEIGHTS, OFFSETS, TISSUE_WEIGHTS
from napari_rootseg.nuclei.tuning.options import Target
from napari_rootseg.random_fields import offsets_near

SIGMA = 0.185  # That of the peak which the bundled model learnt for a round nucleus.
SPHERE_RADIUS = 0.3

_CORE, _BODY, _REACH = 0.3, 0.5, 0.9  # Surely this nucleus; no other's centre; surely not this nucleus.


def point_targets(
    nuclei: np.ndarray, artefacts: np.ndarray, inside: np.ndarray, complete: np.ndarray, dark: np.ndarray, kind: Target
) -> np.ndarray:
    """Return the maps and their weights. The arguments are those of a `Scene`."""
    maps = np.zeros((TISSUE_WEIGHTS + 1, *inside.shape), np.float32)
    distance, closest, maps[OFFSETS] = _nearest(nuclei, inside.shape)
    if kind is Target.GAUSSIAN:
        # The voxel nearest to a point is 1, wherever in it the point lies.
        maps[CENTRE] = np.exp(np.minimum(closest**2 - distance**2, 0) / (2 * SIGMA**2)) * (distance < _BODY)
    else:
        maps[CENTRE] = distance <= SPHERE_RADIUS
    from_artefact = _nearest(artefacts, inside.shape)[0]
    rejected = from_artefact < np.minimum(distance, _BODY)
    maps[CENTRE][rejected] = 0
    empty = rejected | ((complete | dark) & (distance >= _REACH))
    maps[INSIDE] = np.where(empty, 0, np.where(distance < _CORE, 1, inside))
    maps[CENTRE_WEIGHTS] = complete | dark | rejected | (distance < _BODY)
    # The outline of a nucleus that the starting model missed is not known.
    maps[INSIDE_WEIGHTS] = (
        empty | (distance < _CORE) | ((distance < _REACH) & ((inside > 0.5) | (distance > _BODY) & complete | dark))
    )
    return maps


def _nearest(points: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each voxel's nearest point within reach: the distance, that of the point's own voxel, and the way there."""
    distance = np.full(shape, 9, np.float32)
    closest = np.zeros(shape, np.float32)
    way = np.zeros((3, *shape), np.float32)
    reach = np.divide(_REACH, VOXEL_SIZE)
    for point in points[((points > -reach) & (points < shape + reach)).all(1)]:
        box, offsets = offsets_near(point, reach, shape)
        towards = -np.stack(np.broadcast_arrays(*offsets)) * np.reshape(VOXEL_SIZE, (3, 1, 1, 1)).astype(np.float32)
        length = np.sqrt((towards**2).sum(0))
        nearer = length < distance[box]
        np.copyto(distance[box], length, where=nearer)
        np.copyto(way[:, *box], towards, where=nearer)
        closest[box][nearer] = np.linalg.norm((point - point.round()) * VOXEL_SIZE)
    return distance, closest, way
