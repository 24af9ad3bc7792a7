"""What the root network should say: a truth for each voxel of the mask, and the axis that passes each cell."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import block_reduce

from napari_rootseg.io.volume import Triple
from napari_rootseg.polylines import Root, arc_lengths, unit
from napari_rootseg.roots.cells import CELL

UNKNOWN, ROOT, SOIL = 0, 1, 2
"""The values of a truth, which are also those that scribbles are painted with."""

HOLDS_ROOT, PRESENCE, IS_KNOWN, RADIUS, OFFSET, TANGENT = 0, 1, 2, 3, slice(4, 7), slice(7, 10)
"""The last axis of a cell's targets. `IS_KNOWN` is about the `PRESENCE` of an axis. Its `RADIUS` is 0 where unknown."""

FINE_CELL = tuple(2 * side for side in CELL)

_CHANNELS = 10
_SAMPLES_PER_CELL = 5
_REACH = (0.65, 0.95)  # In cells. An axis always passes some centre within 0.71, so its presence is unbroken.
_REACH_PER_RADIUS, _MOST_WIDENING = 0.4, 2.5  # The axis of a thick root can't be placed so exactly.


def drawn_targets(roots: Sequence[Root], truth: np.ndarray, spacing: Triple) -> np.ndarray:
    """Return the targets, as (z, y, x, target), of `roots` in mm whose voxels are in `truth`."""
    holds_root = _cell_means(truth == ROOT) > 0
    targets = np.zeros((*holds_root.shape, _CHANNELS), np.float32)
    targets[..., HOLDS_ROOT], targets[..., IS_KNOWN] = holds_root, 1
    points, tangents, radii = _axis_samples(roots, spacing)
    near = np.argwhere(ndimage.maximum_filter(holds_root, 3))
    if not (len(points) and len(near)):
        return targets
    distances, nearest = KDTree(points).query(near)
    widening = np.clip(_REACH_PER_RADIUS * radii[nearest], 1, _MOST_WIDENING)
    presence = np.interp(distances / widening, _REACH, (1, 0))
    described = np.column_stack([radii[nearest], points[nearest] - near, tangents[nearest]])
    targets[*near.T, PRESENCE] = presence
    targets[*near.T, RADIUS:] = described
    return targets


def painted_targets(truth: np.ndarray) -> np.ndarray:
    """Return the targets that follow from a mask or from scribbles: an axis lies along their ridge, and not in soil."""
    root = _cell_means(truth == ROOT)
    soil = _cell_means(truth == SOIL)
    smooth = ndimage.gaussian_filter(root, (0.5, 1, 1))
    peaks = sum(smooth >= 0.98 * ndimage.maximum_filter1d(smooth, 3, axis) for axis in range(3))
    # Along a straight root every cell is a peak, so the rim must be told from the ridge by its height too.
    is_ridge = (root > 0) & (peaks >= 2) & (smooth >= 0.85 * ndimage.maximum_filter(smooth, 3))
    is_beside_root = ndimage.maximum_filter(root > 0, 3)
    targets = np.zeros((*root.shape, _CHANNELS), np.float32)
    targets[..., HOLDS_ROOT], targets[..., PRESENCE] = root > 0, is_ridge
    targets[..., IS_KNOWN] = is_ridge | ((soil >= 0.5) & ~is_beside_root)
    return targets


def _cell_means(fine: np.ndarray) -> np.ndarray:
    return block_reduce(fine, FINE_CELL, np.mean, func_kwargs={"dtype": np.float32})


def _axis_samples(roots: Sequence[Root], spacing: Triple) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return points along all axes with their tangents and radii, in cells."""
    size = np.multiply(spacing, CELL)
    first_centre = (size - spacing) / 2
    samples = [np.empty((0, 7))]
    for root in roots:
        corners = (root.points - first_centre) / size
        arc = arc_lengths(corners)
        distances = np.linspace(0, arc[-1], 2 + int(arc[-1] * _SAMPLES_PER_CELL))
        columns = (*corners.T, root.radii / size[2])
        *axes, radii = (np.interp(distances, arc, column) for column in columns)
        points = np.column_stack(axes)
        samples.append(np.column_stack([points, unit(np.gradient(points, axis=0)), radii]))
    joined = np.vstack(samples)
    return joined[:, :3], joined[:, 3:6], joined[:, 6]
