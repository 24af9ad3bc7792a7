"""Lines through (n, 3) points."""

import math
from dataclasses import dataclass

import numpy as np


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


def arc_lengths(points: np.ndarray) -> np.ndarray:
    return np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]


def points_at(points: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Return the points at `distances` along the line, or its ends for those beyond them."""
    arc = arc_lengths(points)
    return np.column_stack([np.interp(distances, arc, axis) for axis in points.T])


def evenly_spaced(points: np.ndarray, step: float) -> np.ndarray:
    """Return at least two points that are at most `step` apart, from end to end."""
    length = arc_lengths(points)[-1]
    return points_at(points, np.linspace(0, length, max(1, math.ceil(length / step)) + 1))


def subdivisions(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut each segment into so many equal parts. Return each part's segment, and the fraction at its middle."""
    segments = np.repeat(np.arange(len(counts)), counts)
    ranks = np.arange(len(segments)) - np.repeat(counts.cumsum() - counts, counts)
    return segments, (ranks + 0.5) / counts[segments]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def angle_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.arccos(np.clip((unit(first) * unit(second)).sum(-1), -1, 1))
