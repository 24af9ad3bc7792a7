"""A whole simulated scan of a potted plant, with its truth."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_rootseg.io.volume import Shape, Triple, Volume
from napari_rootseg.polylines import Root
from napari_rootseg.roots.drawing import draw_roots
from napari_rootseg.roots.simulation import habits, scanner, soils
from napari_rootseg.roots.simulation.growth import Pot, grow_plant, younger
from napari_rootseg.roots.simulation.options import Plant, ScanOptions
from napari_rootseg.roots.tree.tracing import Tracing

_COUNTS_PER_NOISE = 200


@dataclass(frozen=True, eq=False)
class SimulatedScan:
    """`mask` has twice the resolution of `scan`. `roots` are in mm, in the scan's frame."""

    scan: Volume
    mask: Volume
    roots: list[Root]

    @property
    def tracing(self) -> Tracing:
        return Tracing.of_polylines(self.roots)


def simulate_roots(
    seed: int = 0,
    *,
    shape: Shape = (64, 128, 128),
    spacing: Triple = (1.0, 0.27, 0.27),
    soil: np.ndarray | None = None,
    **options: Any,
) -> SimulatedScan:
    """Grow a plant in a pot that fills the scan.

    Parameters
    ----------
    spacing : (z, y, x)
        The voxel size in mm.
    soil : array, optional
        A real scan without roots, which is cut and stacked to `shape`. By default the soil is synthetic.
    **options
        `plant`, `contrast`, `age`, `aliasing`, `tube` and `pockets`, as for `rootseg simulate roots`.
    """
    chosen = ScanOptions.checked(**options)
    rng = np.random.default_rng(seed)
    axis = np.r_[0, np.subtract(shape[1:], 1) / 2] * spacing
    width = min(spacing[1:])
    radius = 0.47 * min(np.multiply(shape, spacing)[1:])
    plant = grow_plant(rng, Pot((shape[0] - 1) * spacing[0], 0.97 * radius), _habit(rng, chosen.plant))
    roots = [replace(root, points=root.points + axis) for root in younger(plant, chosen.age)]
    drawing = draw_roots(roots, shape, spacing)
    anisotropy = spacing[0] / spacing[2]
    if soil is None:
        soil = soils.synthetic_soil(rng, shape, anisotropy)
        soils.scatter_specks(rng, soil, anisotropy, 0.7 * chosen.contrast)
    else:
        soil = _stacked(rng, soils.in_noise_units(np.asarray(soil, np.float32)), shape)
    if chosen.pockets:
        soils.add_pockets(rng, soil, anisotropy, 0.6 * chosen.contrast)
    voxels = np.ogrid[tuple(map(slice, shape))]
    z, y, x = (index * step - middle for index, step, middle in zip(voxels, spacing, axis, strict=True))
    air = scanner.air_noise(rng, shape, 0.3)
    if chosen.tube:
        tube = scanner.tube_distance(rng, z, y - 0.9 * radius, x - 0.9 * radius, 0.11 * radius)
        air = scanner.surround(rng, air + soil.mean() + chosen.contrast, tube / width, air)
    ground = scanner.surround(rng, soil, scanner.wall_distance(rng, y, x, radius) / width, air)
    image = scanner.embed_roots(rng, drawing.seen(chosen.aliasing), ground, soil, chosen.contrast)
    image *= scanner.slab_seams(rng, shape[0]) * scanner.shading(rng, shape)
    if chosen.pockets:
        scanner.add_bright_plane(rng, image)
    scan = Volume((image * _COUNTS_PER_NOISE).clip(0, 65535).astype(np.uint16), spacing, "mm", name=f"roots_{seed}")
    return SimulatedScan(scan, scan.covered_by(drawing.mask), roots)


def _habit(rng: np.random.Generator, plant: Plant) -> habits.Habit:
    if plant is Plant.ANY:
        return habits.random_habit(rng)
    fraction = {Plant.SMALL_LUPINE: 0, Plant.LUPINE_22: 1}.get(plant, rng.uniform(0.15, 0.85))
    habit = habits.FIBROUS if plant is Plant.FIBROUS else habits.SMALL_LUPINE.towards(habits.LUPINE_22, fraction)
    return habit.varied(rng, 0.1)


def _stacked(rng: np.random.Generator, soil: np.ndarray, shape: Shape) -> np.ndarray:
    """Slabs that are turned unlike each other; mirroring along z would draw every grain out into a streak."""
    slab = (min(len(soil), shape[0]), *shape[1:])
    return np.concatenate([soils.cut_from(rng, [soil], slab) for _ in range(0, shape[0], len(soil))])[: shape[0]]
