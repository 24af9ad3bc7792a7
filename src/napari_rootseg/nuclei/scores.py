"""Scoring detected centres against true ones."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from napari_rootseg.scoring import f1_of_counts

_LINKS_AT_A_TIME = 1500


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
        return float(f1_of_counts(len(self.pairs), self.errors))


def match_points(found: np.ndarray, truth: np.ndarray, tolerance: float) -> Matching:
    """Pair as many points as possible that lie within `tolerance` of each other; of such pairings, the closest."""
    near = KDTree(found).sparse_distance_matrix(KDTree(truth), tolerance, output_type="ndarray")
    links = sparse.coo_array((np.ones(len(near)), (near["i"], len(found) + near["j"])), (len(found) + len(truth),) * 2)
    # The solver's time grows faster than its input, so it gets a few clusters of neighbours at a time.
    clusters = connected_components(links, directed=False)[1][near["i"]]
    batches = np.cumsum(np.bincount(clusters))[clusters] // _LINKS_AT_A_TIME
    order = np.argsort(batches, kind="stable")
    parts = np.split(near[order], np.flatnonzero(np.diff(batches[order])) + 1)
    pairs = np.vstack([_best_pairs(part, tolerance) for part in parts])
    pairs = pairs[np.argsort(pairs[:, 0])]
    return Matching(
        pairs, *(np.delete(np.arange(len(each)), rows) for each, rows in zip((found, truth), pairs.T, strict=True))
    )


def _best_pairs(near: np.ndarray, tolerance: float) -> np.ndarray:
    (found, rows), (true, columns) = (np.unique(near[side], return_inverse=True) for side in "ij")
    # Each found point may also pair with a stand-in of its own, which costs more than all true pairs together.
    costs = sparse.coo_array((1 + near["v"] / tolerance, (rows, columns)), (len(found), len(true)))
    stand_ins = (2 * len(found) + 3) * sparse.eye_array(len(found))
    rows, columns = min_weight_full_bipartite_matching(sparse.hstack([costs, stand_ins], "csr"))
    paired = columns < len(true)
    return np.column_stack([found[rows[paired]], true[columns[paired]]])
