"""Scoring one tracing against another."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.roots.tracings.tree import Tracing


@dataclass(frozen=True, eq=False)
class Samples:
    """Points along a tracing: the `lengths` that they stand for, their `nodes`, and their `distances` to the other."""

    lengths: np.ndarray
    nodes: np.ndarray
    distances: np.ndarray

    def share_within(self, tolerance: float) -> float:
        return float(self.lengths @ (self.distances <= tolerance) / max(self.lengths.sum(), 1e-12))


def sample_points(tracing: Tracing, step: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return points at most `step` apart along all segments, with the length and the node of each."""
    counts = np.ceil(tracing.lengths / step).astype(int)
    nodes = np.repeat(np.arange(len(counts)), counts)
    shares = (np.arange(len(nodes)) - np.repeat(counts.cumsum() - counts, counts) + 0.5) / counts[nodes]
    points = tracing.starts[nodes] + shares[:, None] * (tracing.points - tracing.starts)[nodes]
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
    precision, recall = (samples.share_within(tolerance) for samples in compare_centrelines(found, truth))
    return precision, recall, 2 * precision * recall / max(precision + recall, 1e-12)
