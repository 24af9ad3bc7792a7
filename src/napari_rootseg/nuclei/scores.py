"""Scoring detected centres against true ones."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree


@dataclass(frozen=True, eq=False)
class Matching:
    """`pairs` holds (found, true) rows; the other two hold the rows that were left over."""

    pairs: np.ndarray
    false_positives: np.ndarray
    false_negatives: np.ndarray

    @property
    def errors(self) -> int:
        return len(self.false_positives) + len(self.false_negatives)

    @property
    def f1(self) -> float:
        return 2 * len(self.pairs) / (2 * len(self.pairs) + self.errors) if self.errors else 1.0


def match_points(found: np.ndarray, truth: np.ndarray, tolerance: float) -> Matching:
    """Pair as many points as possible that lie within `tolerance` of each other; of such pairings, the closest."""
    near = KDTree(found).sparse_distance_matrix(KDTree(truth), tolerance, output_type="ndarray")
    # Each found point may also pair with a stand-in of its own, which costs more than all true pairs together.
    costs = sparse.coo_array((1 + near["v"] / tolerance, (near["i"], near["j"])), (len(found), len(truth)))
    stand_ins = (2 * len(found) + 3) * sparse.eye_array(len(found))
    rows, columns = min_weight_full_bipartite_matching(sparse.hstack([costs, stand_ins], "csr"))
    paired = columns < len(truth)
    return Matching(
        np.column_stack([rows, columns])[paired], rows[~paired], np.setdiff1d(np.arange(len(truth)), columns)
    )
