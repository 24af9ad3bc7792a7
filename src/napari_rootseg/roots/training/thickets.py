"""Boxes crowded with thin roots. A whole plant is mostly soil, from which a network learns little. Sizes are in mm."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from napari_rootseg.polylines import Root, arc_lengths, evenly_spaced, unit
from napari_rootseg.random_fields import chance, log_uniform

_NODE_STEP = 1.2
_USUAL_WIDTH = 0.27  # In voxels of this width, the radii below are in mm.


def grow_thicket(rng: Generator, size: np.ndarray, voxel_width: float) -> list[Root]:
    """Return roots that cross a box from the origin to `size` in any direction, some of them with laterals."""
    scale = max(voxel_width / _USUAL_WIDTH, 1) ** rng.random()
    usual_radius = scale * log_uniform(rng, 0.14, 0.32)
    roots: list[Root] = []
    for _ in range(rng.integers(2, 25)):
        radius = usual_radius * rng.lognormal(0, 0.22) if chance(rng, 0.86) else scale * _thick_radius(rng)
        if roots and chance(rng, 0.08):
            roots.append(_companion(rng, roots[rng.integers(len(roots))], radius))
        else:
            roots.append(_crossing_root(rng, size, radius))
    for parent, root in enumerate(list(roots)):
        is_thick = root.radii.mean() > 0.4 * scale
        for node in rng.integers(len(root.points) - 1, size=rng.poisson(4 if is_thick else 0.5)).tolist():
            radius = min(usual_radius * rng.lognormal(0, 0.22), root.radii[node])
            roots.append(replace(_lateral(rng, root, node, radius), parent=parent))
    return roots


def _thick_radius(rng: Generator) -> float:
    return log_uniform(rng, 0.3, 1.2) if chance(rng, 0.85) else log_uniform(rng, 1, 5)


def _crossing_root(rng: Generator, size: np.ndarray, radius: float) -> Root:
    """Most reach beyond the box at both ends; the others have a tip in it."""
    start = rng.uniform(0, size)
    heading = unit(rng.normal(size=3) * [rng.uniform(0.4, 2), 1, 1])
    across = float(np.linalg.norm(size))
    lengths = [across * (0.7 if chance(rng, 0.8) else rng.uniform(0.1, 0.4)) for _ in range(2)]
    bend = log_uniform(rng, 0.04, 0.22) / max(1, 2 * radius) if chance(rng, 0.93) else 0
    back, forth = (_walk(rng, start, way * heading, each, bend) for way, each in zip((-1, 1), lengths, strict=True))
    return _with_radii(rng, np.vstack([back[:0:-1], forth]), radius)


def _companion(rng: Generator, other: Root, radius: float) -> Root:
    """A root that runs beside another, as in a bundle or in one pore."""
    aside = unit(rng.normal(size=3)) * (radius + other.radii.mean() + rng.uniform(0.1, 1.5))
    drift = rng.normal(0, 0.12, other.points.shape).cumsum(0)
    return _with_radii(rng, other.points + aside + drift - drift.mean(0), radius)


def _lateral(rng: Generator, parent: Root, node: int, radius: float) -> Root:
    along = unit(parent.points[node + 1] - parent.points[node])
    heading = unit(np.cross(along, rng.normal(size=3))) + along * rng.uniform(-0.6, 0.6)
    length = parent.radii[node] + log_uniform(rng, 2, 30)
    points = _walk(rng, parent.points[node], unit(heading), length, log_uniform(rng, 0.04, 0.22))
    return replace(_with_radii(rng, points, radius), order=1, parent_node=int(node))


def _walk(rng: Generator, start: np.ndarray, heading: np.ndarray, length: float, bend: float) -> np.ndarray:
    """Turn by about `bend` radians in each mm: evenly, or at a few kinks as a root does between grains."""
    stride = _NODE_STEP if chance(rng, 0.4) else rng.uniform(2, 6)
    count = max(1, round(length / stride))
    turns = rng.normal(0, bend * stride**0.5, (count, 3)) * rng.lognormal(-0.2, 0.5, (count, 1))
    points = [start]
    for turn in turns:
        heading = heading + turn
        heading = heading / np.sqrt(heading @ heading)
        points.append(points[-1] + heading * length / count)
    return evenly_spaced(np.array(points), _NODE_STEP)


def _with_radii(rng: Generator, points: np.ndarray, radius: float) -> Root:
    arc = arc_lengths(points)
    swell = np.sin(arc / log_uniform(rng, 2, 12) + rng.uniform(0, 7))
    return Root(points, radius * np.exp(rng.uniform(0, 0.22) * swell))
