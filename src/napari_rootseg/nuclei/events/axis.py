"""The axis of a root, from its tip upwards. Lengths are physical."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from skimage.graph import MCP_Geometric, route_through_array

from napari_rootseg.polylines import arc_lengths, points_at, unit

NO_ROOT = "This stack shows no root"
NO_TIP = "The root's tip is not in this stack"

_SAMPLES = 400
_LEAST_LENGTH, _LEAST_FREE_LENGTH = 1.1, 2.5  # In widths, for a root that leaves the stack, and one that doesn't.
_WIDEST_EXIT = 2.2
_LEAST_WIDTH = 3  # Diameters.
_LEAST_OVERLAP = 0.85
_LEAST_OF_TISSUE = 0.6


@dataclass(frozen=True, eq=False)
class Axis:
    """`points` are (z, y, x), and the first is the tip."""

    points: np.ndarray

    def moved(self, shift: np.ndarray) -> Self:
        return type(self)(self.points + shift)

    @classmethod
    def through(cls, points: np.ndarray) -> Self:
        """A smooth curve through a few points."""
        arc = arc_lengths(points)
        return cls(CubicSpline(arc, points, bc_type="natural")(np.linspace(0, arc[-1], _SAMPLES)))

    def directions(self, coords: np.ndarray) -> np.ndarray:
        """Return unit vectors up the root, where it passes nearest."""
        return self._nearest(coords)[2]

    def distances(self, coords: np.ndarray) -> np.ndarray:
        """Return rows of the distance from the tip, and from the axis, which goes straight on at its ends."""
        along, offsets, tangents = self._nearest(coords)
        beyond = (offsets * tangents).sum(1)
        return np.column_stack([along + beyond, np.linalg.norm(offsets - beyond[:, None] * tangents, axis=1)])

    def _nearest(self, coords: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        along = np.linspace(0, arc_lengths(self.points)[-1], _SAMPLES)
        line = points_at(self.points, along)
        nearest = KDTree(line).query(coords)[1]
        return along[nearest], coords - line[nearest], unit(np.gradient(line, along, axis=0)[nearest])


def find_axis(tissue: np.ndarray | None, voxel: np.ndarray, diameter: float) -> Axis | str:
    """Return the axis of a mask, whose first voxel's corner lies at 0, or else why there is none.

    A root lies flat under the objective, so its path is found in the view from above.
    """
    if tissue is None or (shadow := _shadow(tissue, voxel[1:], diameter)) is None:
        return NO_ROOT
    shadow, exits, count = _exits(shadow, voxel)
    depth = ndimage.distance_transform_edt(shadow, voxel[1:])
    if count > 1:
        return NO_TIP if shadow.sum() * voxel[1:].prod() > 2 * (2 * depth.max()) ** 2 else NO_ROOT
    if exits.sum() * voxel[2] > _WIDEST_EXIT * 2 * depth.max():
        return NO_ROOT
    base = np.argwhere(exits) if count else _farthest(shadow, np.argwhere(depth == depth.max()), voxel)[None]
    tip = _farthest(shadow, base, voxel)
    costs = np.where(shadow, 1 / (depth + voxel[2]) ** 2, -1)
    path = np.array(route_through_array(costs, tip, base[depth[*base.T].argmax()])[0])
    widths = depth[*path.T]
    if not count and widths[: len(path) // 4].mean() > widths[-len(path) // 4 :].mean():
        path = path[::-1]
    line = _smoothed((path + 0.5) * voxel[1:], depth[*path.T], shadow, voxel[1:])
    if line is None or arc_lengths(line)[-1] < 2 * depth.max() * (_LEAST_LENGTH if count else _LEAST_FREE_LENGTH):
        return NO_ROOT
    if 2 * depth.max() < _LEAST_WIDTH * diameter or _tube_overlap(shadow, depth, line, voxel[1:]) < _LEAST_OVERLAP:
        return NO_ROOT
    return Axis(np.column_stack([_heights(tissue, line, voxel), line]))


def _shadow(tissue: np.ndarray, pixel: np.ndarray, diameter: float) -> np.ndarray | None:
    """The largest piece seen from above, without root hairs and debris."""
    size = (2 * np.round(0.6 * diameter / pixel) + 1).astype(int)
    pieces, count = ndimage.label(ndimage.grey_opening(ndimage.binary_fill_holes(tissue.any(0)), tuple(size)))
    if not count or min(pieces.shape) < 3:
        return None
    shadow = pieces == np.bincount(pieces.ravel())[1:].argmax() + 1
    return None if shadow.all() or shadow.sum() < _LEAST_OF_TISSUE * np.count_nonzero(pieces) else shadow


def _tube_overlap(shadow: np.ndarray, depth: np.ndarray, line: np.ndarray, pixel: np.ndarray) -> float:
    """Return the match with a tube around `line` that never narrows from the tip on. A colony has waists and bays."""
    radii = np.maximum.accumulate(ndimage.map_coordinates(depth, (line / pixel - 0.5).T, order=1, mode="nearest"))
    centres = (np.indices(shadow.shape).reshape(2, -1).T + 0.5) * pixel
    discs = slice(None, None, 1 + len(line) // 60)
    is_tube = (cdist(centres, line[discs]) < radii[discs]).any(1)
    is_beside = KDTree(line).query(centres)[1] < len(line) - 1
    return float((is_tube & shadow.ravel() & is_beside).sum() / ((is_tube | shadow.ravel()) & is_beside).sum())


def _exits(shadow: np.ndarray, voxel: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the shadow, where its ends leave the stack, and how many do. A flank on the border is trimmed off."""
    rim = np.pad(np.zeros(np.subtract(shadow.shape, 2), bool), 1, constant_values=True)
    contacts = ndimage.label(shadow & rim, np.ones((3, 3)))[0]
    first = _farthest(shadow, np.argwhere(shadow)[:1], voxel)
    left = {contacts[*end] for end in (first, _farthest(shadow, first[None], voxel))} - {0}
    exits = np.isin(contacts, list(left))
    return shadow & ~rim | exits, exits, len(left)


def _farthest(shadow: np.ndarray, starts: np.ndarray, voxel: np.ndarray) -> np.ndarray:
    distances = MCP_Geometric(np.where(shadow, 1.0, -1), sampling=tuple(voxel[1:])).find_costs(starts)[0]
    return np.array(np.unravel_index(np.where(shadow, distances, -1).argmax(), shadow.shape))


def _smoothed(path: np.ndarray, depths: np.ndarray, shadow: np.ndarray, pixel: np.ndarray) -> np.ndarray | None:
    """Fit a curve to the `path` without its ends, where it strays, and let that run out to the tip."""
    arc = arc_lengths(path)
    radius = depths.max()
    # From any point of a round tip, the path makes straight for the centre of that curve.
    in_tip = np.linalg.norm(path - path[0], axis=1) < depths + pixel.max()
    inner = (arc >= arc[in_tip].max()) & (arc < arc[-1] - 0.3 * radius)
    if inner.sum() < 6:
        return None
    degree = int(np.clip(1 + arc[-1] / (4 * radius), 1, 5))
    at = np.arange(-radius / 2, arc[-1], pixel.min() / 8)
    line = np.column_stack([np.polynomial.Polynomial.fit(arc[inner], values[inner], degree)(at) for values in path.T])
    is_inside = ndimage.map_coordinates(shadow.astype(float), (line / pixel - 0.5).T, order=1, mode="nearest") >= 0.5
    return line[is_inside.argmax() :]


def _heights(tissue: np.ndarray, line: np.ndarray, voxel: np.ndarray) -> np.ndarray:
    """The middle of the tissue along z, as a straight slope along the line."""
    columns = tissue[:, *(line / voxel[1:]).astype(int).clip(0, np.subtract(tissue.shape[1:], 1)).T]
    counts = columns.sum(0)
    at = np.linspace(0, 1, len(line))
    middles = (np.arange(len(tissue)) + 0.5) @ columns / np.maximum(counts, 1) * voxel[0]
    return np.polyval(np.polyfit(at, middles, 1, w=counts + 1e-6), at)
