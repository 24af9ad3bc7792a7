"""Scoring one tracing against another."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.errors import RootsegError
from napari_rootseg.polylines import subdivisions
from napari_rootseg.roots.tree.tracing import Tracing
from napari_rootseg.scoring import Row, f1_score, rates


@dataclass(frozen=True, eq=False)
class Samples:
    """Points along a tracing: the `lengths` that they stand for, their `nodes`, and their `distances` to the other."""

    lengths: np.ndarray
    nodes: np.ndarray
    distances: np.ndarray

    def fraction_within(self, tolerance: float) -> float:
        return float(self.lengths @ (self.distances <= tolerance) / max(self.lengths.sum(), 1e-12))


def sample_points(tracing: Tracing, step: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return points at most `step` apart along all segments, with the length and the node of each."""
    counts = np.ceil(tracing.lengths / step).astype(int)
    nodes, fractions = subdivisions(counts)
    points = tracing.starts[nodes] + fractions[:, None] * (tracing.points - tracing.starts)[nodes]
    return points, tracing.lengths[nodes] / counts[nodes], nodes


def compare_centrelines(found: Tracing, truth: Tracing, step: float = 0.1) -> tuple[Samples, Samples]:
    """Return the samples of each one's plants."""
    first, second = (sample_points(tracing.attached(), step) for tracing in (found, truth))
    return (
        Samples(*first[1:], KDTree(second[0]).query(first[0])[0]),
        Samples(*second[1:], KDTree(first[0]).query(second[0])[0]),
    )


def centreline_scores(found: Tracing, truth: Tracing, tolerance: float = 1.0) -> tuple[float, float, float]:
    """Return the precision, the recall and the F1 of length within `tolerance`."""
    precision, recall = (samples.fraction_within(tolerance) for samples in compare_centrelines(found, truth))
    return precision, recall, float(f1_score(precision, 1, recall, 1))


def radius_ratio(found: Tracing, truth: Tracing, tolerance: float = 0.8) -> float:
    """Return the mean radius of what was found near the truth, over the true one in the same places."""
    found, (coords, _, nodes) = found.attached(), sample_points(truth, 0.2)
    distances, nearest = KDTree(coords).query(found.points)
    weights = found.lengths * (distances <= tolerance)
    return float(weights @ found.radii / (weights @ truth.radii[nodes[nearest]])) if weights.any() else np.nan


class TracingComparison:
    """Two tracings in one frame. Orders are each tracing's own."""

    def __init__(self, found: Tracing, truth: Tracing) -> None:
        if found.unit != truth.unit:
            raise RootsegError("One tracing is in pixels and the other in mm. Convert the first with rootseg traits.")
        self.tracings = found.attached(), truth.attached()
        self.samples = compare_centrelines(found, truth, max(0.1, max(found.lengths.sum(), truth.lengths.sum()) / 2e6))

    def scores(self, tolerance: float, order: int | None = None) -> Row:
        lengths = []
        for tracing, samples in zip(self.tracings, self.samples, strict=True):
            own = samples.lengths * (order is None or tracing.orders[tracing.root_of[samples.nodes]] == order)
            lengths += [float(own @ (samples.distances <= tolerance)), float(own.sum())]
        names = (f"{name}_length_{self.tracings[0].unit}" for name in ("found", "recovered", "true"))
        return rates(*lengths) | {name: round(length, 3) for name, length in zip(names, lengths[1:], strict=True)}

    def rows(self, tolerance: float) -> list[Row]:
        orders = np.union1d(*(tracing.orders for tracing in self.tracings)).tolist()
        return [{"order": order, **self.scores(tolerance, order)} for order in orders]

    def curve(self, tolerance: float) -> list[Row]:
        return [{"tolerance": float(each), **self.scores(each)} for each in np.arange(1, 13) * tolerance / 4]

    def is_near(self, which: int, tolerance: float) -> np.ndarray:
        """Which segments of the found (0) or the true (1) tracing lie mostly within `tolerance` of the other."""
        samples = self.samples[which]
        return (
            np.bincount(
                samples.nodes, np.where(samples.distances <= tolerance, 1, -1), len(self.tracings[which].parents)
            )
            >= 0
        )
