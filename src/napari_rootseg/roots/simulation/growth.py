"""Growing a virtual root system in a pot. Sizes are in mm, the seed lies near the origin, and z points down."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from napari_rootseg.polylines import Root
from napari_rootseg.roots.simulation.habits import Habit

_STEP = 1.2
_THINNEST = 0.09
_DOWN = np.array([1.0, 0.0, 0.0])


@dataclass(frozen=True)
class Pot:
    depth: float
    radius: float


def grow_plant(rng: Generator, pot: Pot, habit: Habit) -> list[Root]:
    """Return main roots with laterals of two orders."""
    count = round(habit.main_roots)
    seed = np.r_[0, rng.normal(0, pot.radius / 10, 2)]
    bend = habit.bend / max(1, habit.radius)  # Thick roots are stiff.
    roots = []
    for _ in range(count):
        heading = _DOWN + rng.normal(0, 0.8 if count > 1 else bend, 3) * [0, 1, 1]
        points = _wander(rng, pot, seed, heading, pot.depth * rng.uniform(0.7, 1.1), bend, gravity=0.1)
        roots.append(Root(points, _taper(rng, len(points), habit.radius, habit.radius * rng.uniform(0.25, 0.9)), 0))
    finer = replace(habit, gap=habit.next_gap, length=habit.next_length, lateral_radius=0.75 * habit.lateral_radius)
    for order, own in enumerate((habit, finer)):
        for index in [index for index, root in enumerate(roots) if root.order == order]:
            roots += [replace(lateral, parent=index) for lateral in _laterals(rng, pot, roots[index], own)]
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
        if (count := 1 + int((len(root.points) - 1) * ((age - births[-1]) / (1 - births[-1])))) > 1:
            parent = list(kept).index(root.parent) if root.order else -1
            kept[index] = replace(root, points=root.points[:count], radii=root.radii[:count] * age, parent=parent)
    return list(kept.values())


def _laterals(rng: Generator, pot: Pot, parent: Root, habit: Habit) -> list[Root]:
    """Laterals near the tip of `parent` are younger, and so shorter."""
    nodes = len(parent.points) - 1
    laterals = []
    for node in rng.integers(0, nodes, rng.poisson(nodes * _STEP / habit.gap)):
        along = (parent.points[node + 1] - parent.points[node]) / _STEP
        across = np.cross(along, rng.normal(size=3))
        heading = across / (np.linalg.norm(across) + 1e-9) + along * rng.uniform(-0.2, 0.7)
        reach = parent.radii[node] + habit.length * rng.uniform(0.15, 1.6) * (1 - 0.8 * node / nodes)
        bend = habit.lateral_bend * rng.uniform(0.4, 1.7)
        gravity = habit.gravity * rng.uniform(-0.4, 2.2)
        points = _wander(rng, pot, parent.points[node], heading, reach, bend, gravity)
        radius = min(habit.lateral_radius * rng.lognormal(0, 0.25), 0.85 * parent.radii[node])
        radii = _taper(rng, len(points), radius, radius * rng.uniform(0.6, 1))
        laterals.append(Root(points, radii, parent.order + 1, parent_node=int(node)))
    return laterals


def _wander(
    rng: Generator, pot: Pot, start: np.ndarray, heading: np.ndarray, length: float, bend: float, gravity: float
) -> np.ndarray:
    """Walk from `start`, turning at random and downwards, and along the pot's wall and to its bottom at most."""
    points = [start]
    for turn in rng.normal(0, bend, (max(2, round(length / _STEP)), 3)) + gravity * _DOWN:
        heading = heading / (np.linalg.norm(heading) + 1e-9) + turn
        point = points[-1] + _STEP * heading / np.linalg.norm(heading)
        if point[0] > pot.depth and len(points) > 2:
            break
        point[0] = max(point[0], 0)
        point[1:] /= max(1, np.hypot(*point[1:]) / pot.radius)
        heading = point - points[-1]
        points.append(point)
    return np.array(points)


def _taper(rng: Generator, count: int, base: float, tip: float) -> np.ndarray:
    return np.maximum(np.geomspace(base, tip, count) * rng.lognormal(0, 0.05, count), _THINNEST)
