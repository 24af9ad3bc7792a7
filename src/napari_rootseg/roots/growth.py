"""Growing a virtual root system in a pot. Sizes are in mm, the seed lies near the origin, and z points down."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from napari_rootseg.textures import chance, log_uniform

_STEP = 1.2
_THINNEST = 0.09
_DOWN = np.array([1.0, 0.0, 0.0])


@dataclass(frozen=True, eq=False)
class Root:
    """A polyline of (n, 3) `points` with (n,) `radii`. A lateral's first point is the `parent_node` of its `parent`.

    `parent` is an index into the plant's list of roots, in which parents come first.
    """

    points: np.ndarray
    radii: np.ndarray
    order: int = 0
    parent: int = -1
    parent_node: int = -1


@dataclass(frozen=True)
class Pot:
    depth: float
    radius: float


def grow_plant(rng: Generator, pot: Pot) -> list[Root]:
    """Return a tap-rooted or a fibrous plant, with laterals of two orders."""
    fibrous = chance(rng, 0.3)
    count = int(rng.integers(3, 8)) if fibrous else 1
    radius = log_uniform(rng, 0.25, 0.7) if fibrous else log_uniform(rng, 0.5, 1.8 if chance(rng, 0.75) else 4)
    seed = np.r_[0, rng.normal(0, pot.radius / 10, 2)]
    # Thick roots are stiff, and some grow as straight as a rod.
    bend = 0.1 / max(1, radius) if fibrous or chance(rng, 0.7) else log_uniform(rng, 0.001, 0.03)
    roots = []
    for _ in range(count):
        heading = _DOWN + rng.normal(0, 0.8 if fibrous else bend, 3) * [0, 1, 1]
        points = _wander(rng, pot, seed, heading, pot.depth * rng.uniform(0.7, 1.1), bend, gravity=0.1)
        roots.append(Root(points, _taper(rng, len(points), radius, radius * rng.uniform(0.25, 0.9)), 0))
    gaps = (log_uniform(rng, 1.2, 5) * count**0.7, log_uniform(rng, 6, 60))
    lengths = (log_uniform(rng, 10, 45), log_uniform(rng, 4, 12))
    thickness = log_uniform(rng, 0.16, 0.55)
    if chance(rng, 0.12):  # A seedling, with hardly any laterals yet.
        gaps = (40, 60)
    for order, (gap, length) in enumerate(zip(gaps, lengths, strict=True)):
        for index in [index for index, root in enumerate(roots) if root.order == order]:
            laterals = _laterals(rng, pot, roots[index], gap, length, thickness * 0.75**order)
            roots += [replace(lateral, parent=index) for lateral in laterals]
    return roots


def younger(plant: list[Root], age: float) -> list[Root]:
    """Return the shorter and thinner roots at the share `age` of the plant's life. Each grew evenly since its birth."""
    births: list[float] = []
    kept: dict[int, Root] = {}
    for index, root in enumerate(plant):
        before = births[root.parent] if root.order else 0
        births.append(
            before + (1 - before) * root.parent_node / (len(plant[root.parent].points) - 1) * bool(root.order)
        )
        if (count := 1 + int((len(root.points) - 1) * (age - births[-1]) / (1 - births[-1]))) > 1:
            parent = list(kept).index(root.parent) if root.order else -1
            kept[index] = replace(root, points=root.points[:count], radii=root.radii[:count] * age, parent=parent)
    return list(kept.values())


def _laterals(rng: Generator, pot: Pot, parent: Root, gap: float, length: float, thickness: float) -> list[Root]:
    """Branch from `parent` about every `gap` mm. Laterals near its tip are younger, and so shorter."""
    nodes = len(parent.points) - 1
    laterals = []
    for node in rng.integers(0, nodes, rng.poisson(nodes * _STEP / gap)):
        along = (parent.points[node + 1] - parent.points[node]) / _STEP
        across = np.cross(along, rng.normal(size=3))
        heading = across / (np.linalg.norm(across) + 1e-9) + along * rng.uniform(-0.2, 0.7)
        reach = parent.radii[node] + length * rng.uniform(0.15, 1.6) * (1 - 0.8 * node / nodes)
        points = _wander(
            rng, pot, parent.points[node], heading, reach, rng.uniform(0.06, 0.28), rng.uniform(-0.01, 0.07)
        )
        radius = min(thickness * rng.lognormal(0, 0.25), 0.85 * parent.radii[node])
        radii = _taper(rng, len(points), radius, radius * rng.uniform(0.6, 1))
        laterals.append(Root(points, radii, parent.order + 1, parent_node=int(node)))
    return laterals


def _wander(
    rng: Generator, pot: Pot, start: np.ndarray, heading: np.ndarray, length: float, bend: float, gravity: float
) -> np.ndarray:
    """Walk from `start`, turning at random and downwards, and sliding along the pot where it is met."""
    points = [start]
    for turn in rng.normal(0, bend, (max(2, round(length / _STEP)), 3)) + gravity * _DOWN:
        heading = heading / (np.linalg.norm(heading) + 1e-9) + turn
        point = points[-1] + _STEP * heading / np.linalg.norm(heading)
        point[0] = min(max(point[0], 0), pot.depth)
        point[1:] /= max(1, np.hypot(*point[1:]) / pot.radius)
        heading = point - points[-1]
        points.append(point)
    return np.array(points)


def _taper(rng: Generator, count: int, base: float, tip: float) -> np.ndarray:
    return np.maximum(np.geomspace(base, tip, count) * rng.lognormal(0, 0.05, count), _THINNEST)
