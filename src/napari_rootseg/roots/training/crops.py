"""Crops of thickets and of virtual plants, from all sides and at many voxel sizes, before a scanner sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from napari_rootseg.io.volume import Shape, Triple, as_shape
from napari_rootseg.polylines import Root
from napari_rootseg.random_fields import Pool, Turn, chance, log_uniform
from napari_rootseg.roots.cells import CELL
from napari_rootseg.roots.drawing import draw_roots
from napari_rootseg.roots.inputs import LATER, place_inputs
from napari_rootseg.roots.simulation import scanner
from napari_rootseg.roots.simulation.growth import Pot, grow_plant, younger
from napari_rootseg.roots.simulation.habits import random_habit
from napari_rootseg.roots.training.targets import OFFSET, SOIL, TANGENT, drawn_targets
from napari_rootseg.roots.training.thickets import grow_thicket

WALL = "wall"

_BOX_OVER_CROP = 1.5
_POOL_SIZE, _USES_PER_BOX = 150, 100  # Drawing costs far more than imaging, so each box gives many crops.


@dataclass(frozen=True, eq=False)
class Crop:
    """`fraction` is how much of each voxel is root, `truth` has twice that resolution, and `cells` holds the targets.

    `maps` holds the extra inputs, with the share of root for the later scan. Where the pot's wall crosses the crop, it
    also holds how many voxels outside the `WALL` each lies.
    """

    fraction: np.ndarray
    truth: np.ndarray
    cells: np.ndarray
    anisotropy: float
    maps: dict[str, np.ndarray]

    def cut(self, turn: Turn, start: np.ndarray, shape: Shape) -> Self:
        """`start` must be that of a cell."""

        def part(array: np.ndarray) -> np.ndarray:
            scale = np.divide(array.shape[:3], self.fraction.shape)
            lows, highs = (np.ceil(scale * corner).astype(int) for corner in (start, start + shape))
            return np.array(turn(array)[tuple(map(slice, lows, highs))], order="C")

        cells = part(self.cells)
        for vectors in (OFFSET, TANGENT):
            cells[..., vectors] = turn.vectors(cells[..., vectors])
        maps = {name: part(values) for name, values in self.maps.items()}
        return replace(self, fraction=part(self.fraction), truth=part(self.truth), cells=cells, maps=maps)

    def without_roots(self) -> Self:
        truth = np.full_like(self.truth, SOIL)
        nothing = np.zeros_like(self.fraction)
        maps = self.maps | {LATER: nothing} if LATER in self.maps else self.maps
        return replace(self, fraction=nothing, truth=truth, cells=drawn_targets([], truth, (1, 1, 1)), maps=maps)


class Crops:
    """Draws crops of up to the shape `largest`."""

    def __init__(self, largest: Shape, extra_inputs: Sequence[str] = ()) -> None:
        depth = _BOX_OVER_CROP * largest[0]
        width = _BOX_OVER_CROP * max(largest[1:])
        self.box = as_shape(np.ceil(np.divide((depth, width, width), CELL)) * CELL)
        self._extra_inputs = extra_inputs
        self._boxes = Pool(self._draw, _POOL_SIZE, _USES_PER_BOX)

    def __call__(self, rng: Generator, shape: Shape) -> Crop:
        choices: np.ndarray = np.subtract(self.box, shape) // CELL + 1
        start = np.multiply(rng.integers(choices), CELL)
        return self._boxes.draw(rng).cut(Turn.random(rng), start, shape)

    def _draw(self, rng: Generator) -> Crop:
        spacing = _random_spacing(rng)
        size = np.multiply(self.box, spacing)
        is_thicket = chance(rng, 0.8)
        is_clear_of_wall = is_thicket and chance(rng, 0.8)
        pot = Pot(depth=rng.uniform(40, 90), radius=2 * size.max() if is_clear_of_wall else rng.uniform(14, 50))
        # It takes the pot's coordinates to the box's.
        rotation = Rotation.identity() if chance(rng, 0.8) else _lying(rng)
        if is_thicket:
            off_axis = 0 if is_clear_of_wall else pot.radius - rng.uniform(0, 0.3) * size[2]
            roots, corner = _confined(rng, grow_thicket(rng, size, spacing[2]), pot, rotation, size, off_axis)
        else:
            roots, corner = _part_of_plant(rng, pot, rotation, size)
        voxels = np.ogrid[tuple(map(slice, self.box))]
        offsets = [index * step + start for index, step, start in zip(voxels, spacing, corner, strict=True)]
        depth, y, x = np.tensordot(rotation.as_matrix().T, np.broadcast_arrays(*offsets), 1)
        maps = place_inputs(depth, y, x) if self._extra_inputs else {}
        if (wall := scanner.wall_distance(rng, y, x, pot.radius + rng.uniform(0, 0.5))).max() > 0:
            maps[WALL] = wall / np.float32(spacing[2])
        if LATER in self._extra_inputs:
            maps[LATER] = draw_roots(roots, self.box, spacing).fraction
            roots = younger(roots, rng.uniform(0.7, 0.9))
        drawing = draw_roots(roots, self.box, spacing)
        fraction = drawing.seen(min(1, rng.uniform(0.3, 1.5)) if chance(rng, 0.08) else 0)
        truth = SOIL - drawing.mask.view(np.uint8)
        return Crop(fraction, truth, drawn_targets(roots, truth, spacing), spacing[0] / spacing[2], maps)


def _random_spacing(rng: Generator) -> Triple:
    if chance(rng, 0.65):
        width = rng.uniform(0.24, 0.32)
        return width * rng.uniform(3.2, 4.1), width, width
    width = log_uniform(rng, 0.22, 0.9)
    return width * max(1, log_uniform(rng, 0.8, min(4.5, 2.5 / width))), width, width


def _lying(rng: Generator) -> Rotation:
    return Rotation.from_euler("y", 90, degrees=True) if chance(rng, 0.4) else Rotation.from_quat(rng.normal(size=4))


def _confined(
    rng: Generator, roots: list[Root], pot: Pot, rotation: Rotation, size: np.ndarray, off_axis: float
) -> tuple[list[Root], np.ndarray]:
    """Put a box of `roots` into the pot. Return them, some bent along the wall, and the box's corner."""
    angle = rng.uniform(0, 2 * np.pi)
    corner = rotation.apply([rng.uniform(0, pot.depth), off_axis * np.sin(angle), off_axis * np.cos(angle)]) - size / 2

    def along_wall(root: Root) -> Root:
        points = rotation.apply(root.points + corner, inverse=True)
        points[:, 1:] /= np.maximum(1, np.hypot(*points[:, 1:].T) / pot.radius)[:, None]
        return replace(root, points=rotation.apply(points) - corner)

    # If all were bent, the network would learn to expect roots on the wall. What lies outside is not for it to judge.
    return [along_wall(root) if chance(rng, 0.1) else root for root in roots], corner


def _part_of_plant(rng: Generator, pot: Pot, rotation: Rotation, size: np.ndarray) -> tuple[list[Root], np.ndarray]:
    """Return a plant in the coordinates of a box that often holds its main root or crown, and the box's corner."""
    plant = grow_plant(rng, pot, random_habit(rng))
    aim = rng.choice(np.vstack([root.points for root in plant[: 1 if chance(rng, 0.5) else None]]))
    if chance(rng, 0.15):
        aim = plant[0].points[0]
    corner = rotation.apply(aim) - rng.uniform(0.2, 0.8, 3) * size
    return [replace(root, points=rotation.apply(root.points) - corner) for root in plant], corner
