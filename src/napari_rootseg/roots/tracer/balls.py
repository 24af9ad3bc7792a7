"""Points among balls of many sizes."""

import numpy as np
from scipy.spatial import KDTree


def best_balls(points: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Return the ball that holds each of the (n, 3) `points` best, so that a large one keeps its own."""
    # With this fourth coordinate the nearest is the one with the least squared distance minus squared radius.
    lifted = np.column_stack([centres, np.sqrt((radii**2).max() - radii**2)])
    return KDTree(lifted).query(np.column_stack([points, np.zeros(len(points))]), workers=-1)[1]


def held_by_balls(points: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each pair of a ball and a point inside it, as two arrays of indices."""
    held = KDTree(points).query_ball_point(centres, radii)
    balls = np.repeat(np.arange(len(centres)), [len(each) for each in held])
    return balls, np.concatenate([np.empty(0), *held]).astype(int)
