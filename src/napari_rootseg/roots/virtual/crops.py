"""Crops of virtual plants, from all sides and at many voxel sizes, before a scanner sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from napari_rootseg.polylines import Root
from napari_rootseg.roots.drawing import Drawing, draw_roots
from napari_rootseg.roots.inputs import LATER, place_inputs
from napari_rootseg.roots.virtual import scanner
from napari_rootseg.roots.virtual.growth import Pot, grow_plant, younger
from napari_rootseg.roots.virtual.habits import random_habit
from napari_rootseg.stacks.volume import Shape
from napari_rootseg.textures import chance, log_uniform, random_turn

WALL, TUBE = "wall", "tube"

_POOL_SIZE = 200
_CROPS_PER_PLANT = 4
_USES_PER_CROP = 8  # Drawing roots costs more than imaging them, so each drawing is seen in several soils.


@dataclass(frozen=True, eq=False)
class Crop:
    """`maps` holds the extra inputs, with the share of root for the later scan.

    Where the pot's wall crosses the crop, it also holds the voxels from the `WALL` and from a `TUBE`.
    """

    roots: Drawing
    anisotropy: float
    maps: dict[str, np.ndarray]


class Crops:
    """Draws crops of up to the shape `largest`."""

    def __init__(self, largest: Shape, extra_inputs: Sequence[str] = ()) -> None:
        self._largest, self._extra_inputs = largest, extra_inputs
        self._pool: list[Crop] = []

    def __call__(self, rng: Generator, shape: Shape) -> Crop:
        if not self._pool or chance(rng, 1 / (_CROPS_PER_PLANT * _USES_PER_CROP)):
            pot = Pot(depth=rng.uniform(40, 90), radius=rng.uniform(14, 40))
            plant = grow_plant(rng, pot, random_habit(rng))
            self._pool = [*(self._draw(rng, plant, pot) for _ in range(_CROPS_PER_PLANT)), *self._pool][:_POOL_SIZE]
        crop = self._pool[rng.integers(len(self._pool))]
        turn = random_turn(rng, may_swap=self._largest[1] == self._largest[2])
        starts = rng.integers(np.subtract(self._largest, shape) + 1)

        def cut(array: np.ndarray) -> np.ndarray:
            scale = len(array) // self._largest[0]
            return np.ascontiguousarray(turn(array)[tuple(map(slice, scale * starts, scale * (starts + shape)))])

        return Crop(Drawing(*map(cut, crop.roots)), crop.anisotropy, {name: cut(crop.maps[name]) for name in crop.maps})

    def _draw(self, rng: Generator, plant: list[Root], pot: Pot) -> Crop:
        usual = chance(rng, 0.65)
        width = rng.uniform(0.23, 0.33) if usual else log_uniform(rng, 0.14, 1)
        anisotropy = rng.uniform(3, 4.2) if usual else max(1, log_uniform(rng, 0.8, min(4.2, 2.5 / width)))
        spacing = (width * anisotropy, width, width)
        is_upright = chance(rng, 0.75)
        turn = Rotation.from_quat([0, 0, 0, 1] if is_upright else rng.normal(size=4))
        aim = rng.choice(np.vstack([root.points for root in plant[: 1 if chance(rng, 0.35) else None]]))
        if is_upright and chance(rng, 0.12):
            aim[1:] *= (pot.radius + rng.uniform(0, 4)) / np.hypot(*aim[1:])
        place = rng.uniform(-0.2, 1.2, 3).clip(0, 0.98) if chance(rng, 0.2) else rng.uniform(0.1, 0.9, 3)
        corner = turn.apply(aim) - place * self._largest * spacing
        placed = [replace(root, points=turn.apply(root.points) - corner) for root in plant]
        voxels = np.ogrid[tuple(map(slice, self._largest))]
        places = [index * step + start for index, step, start in zip(voxels, spacing, corner, strict=True)]
        maps = _pot_maps(rng, places, pot, aim, width) if is_upright else {}
        if self._extra_inputs:
            maps |= place_inputs(*np.tensordot(turn.as_matrix().T, np.broadcast_arrays(*places), 1))
        if LATER in self._extra_inputs:
            maps[LATER] = draw_roots(placed, self._largest, spacing).share
            placed = younger(placed, rng.uniform(0.7, 0.9))
        maps = {name: np.broadcast_to(values, self._largest) for name, values in maps.items()}
        return Crop(draw_roots(placed, self._largest, spacing), anisotropy, maps)


def _pot_maps(
    rng: Generator, places: list[np.ndarray], pot: Pot, aim: np.ndarray, width: float
) -> dict[str, np.ndarray]:
    z, y, x = places
    if (wall := scanner.wall_distance(rng, y, x, pot.radius + rng.uniform(0, 0.5))).max() < 0:
        return {}
    bore = rng.uniform(1.8, 5.5)
    axis = aim[1:] / np.hypot(*aim[1:]) * (1.04 * pot.radius + 1.1 * bore + rng.uniform(2, 4))
    return {WALL: wall / width, TUBE: scanner.tube_distance(rng, z, y - axis[0], x - axis[1], bore) / width}
