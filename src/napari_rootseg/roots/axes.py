"""From what the network says of cells to evidence for the tracer. Lengths are in cells until the end."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from napari_rootseg.engine.sparse import SparseOutput
from napari_rootseg.io.sparse import SparseMap
from napari_rootseg.io.volume import Shape, as_shape
from napari_rootseg.polylines import unit
from napari_rootseg.roots.bodies import with_thick_roots
from napari_rootseg.roots.cells import CELL, DIRECTION, LINE_CHANNELS, LOG_RADIUS, OFFSET, UPPER_TRIANGLE
from napari_rootseg.roots.grid import Grid
from napari_rootseg.roots.tracer.balls import held_by_balls
from napari_rootseg.roots.tracer.evidence import Evidence, Field

LOWEST_LOGIT = -3.5

_NEUTRAL_LOGIT = -1.5  # Where the network is this sure of a cell, the best path through it is as likely root as not.
_HIGHEST_LOG_ODDS = 3.0  # Neighbouring cells see the same voxels, so their certainty doesn't add up.
_EMPTY_LOG_ODDS = -2.5
_CODES_PER_LOGIT = 20
_SAME_POINT, _SAME_POINT_RADII = 0.9, 0.7
_THICK = 1.0
_LOG_RADII = (-3, 1.2)


def axis_evidence(output: SparseOutput, grid: Grid) -> Evidence:
    """Take what the network said on `grid` to evidence in the scan."""
    cell_steps = grid.steps * np.array(CELL)[:, None]
    first_centre = grid.origin + (cell_steps - grid.steps).sum(0) / 2
    order = np.lexsort(output.cells.T[::-1])  # Whatever the tiles were.
    logits = output.line_logits[order]
    descriptions = output.descriptions[order].reshape(-1, LINE_CHANNELS)
    votes = output.cells[order] + descriptions[:, OFFSET].astype(float)
    radii = np.exp(descriptions[:, LOG_RADIUS].clip(*_LOG_RADII))
    leaders, members = _clusters(votes, radii, logits, np.linalg.norm(cell_steps, axis=1))
    width = np.linalg.norm(cell_steps[2])
    evidence = Evidence(
        points=first_centre + members @ votes @ cell_steps,
        directions=unit(_main_axes(members @ descriptions[:, DIRECTION]) @ cell_steps),
        radii=members @ radii * width,
        log_odds=np.minimum(logits[leaders] - _NEUTRAL_LOGIT, _HIGHEST_LOG_ODDS),
        cell=np.abs(cell_steps).sum(0),
        field=_field(output, as_shape(np.ceil(np.divide(grid.shape, CELL))), first_centre, cell_steps),
    )
    return with_thick_roots(evidence, output.voxels[output.logits > 0], grid)


def _clusters(
    votes: np.ndarray, radii: np.ndarray, logits: np.ndarray, sides: np.ndarray
) -> tuple[np.ndarray, sparse.csr_array]:
    """Let the surest vote speak for those at the same place. Return the leaders, and their weights of all votes."""
    count = len(votes)
    ranks = np.argsort(np.argsort(logits, kind="stable"))
    first, second = _same_point(votes, radii, sides).T
    better, worse = np.where(ranks[first] > ranks[second], [first, second], [second, first])
    leader_of = np.full(count, -1)
    while (is_open := leader_of < 0).any():
        is_leader = is_open.copy()
        is_leader[worse] = False
        leader_of[is_leader] = np.flatnonzero(is_leader)
        leader_of[worse[is_leader[better]]] = better[is_leader[better]]
        undecided = (leader_of[better] < 0) & (leader_of[worse] < 0)
        better = better[undecided]
        worse = worse[undecided]
    leaders, clusters = np.unique(leader_of, return_inverse=True)
    weights = 1 / (1 + np.exp(-logits.astype(float)))
    weights /= np.bincount(clusters, weights)[clusters]
    return leaders, sparse.csr_array((weights, (clusters, np.arange(count))), (len(leaders), count))


def _same_point(votes: np.ndarray, radii: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Return pairs of votes. Those for the axis of a thick root scatter more."""
    pairs = KDTree(votes).query_pairs(_SAME_POINT, output_type="ndarray")
    thick = np.flatnonzero(radii > _THICK)
    coords = votes[thick] * sides / sides[2]
    firsts, seconds = (thick[each] for each in held_by_balls(coords, coords, _SAME_POINT_RADII * radii[thick]))
    return np.vstack([pairs, np.column_stack([firsts, seconds])[firsts != seconds]])


def _main_axes(triangles: np.ndarray) -> np.ndarray:
    tensors = np.zeros((len(triangles), 3, 3))
    tensors[:, *UPPER_TRIANGLE] = triangles
    return np.linalg.eigh(tensors, "U")[1][..., -1]


def _field(output: SparseOutput, shape: Shape, origin: np.ndarray, steps: np.ndarray) -> Field:
    """The body of a thick root is no gap, though no axis passes there."""
    body = output.voxels[output.logits > 0] // np.multiply(CELL, 2)
    logits = np.r_[output.line_logits, np.full(len(body), _NEUTRAL_LOGIT)]
    codes = np.clip(np.ceil((logits - LOWEST_LOGIT) * _CODES_PER_LOGIT), 1, 255).astype(np.uint8)
    table = np.arange(256) / _CODES_PER_LOGIT + LOWEST_LOGIT - _NEUTRAL_LOGIT
    table = np.clip(table, _EMPTY_LOG_ODDS, _HIGHEST_LOG_ODDS)
    return Field(SparseMap.of_voxels(shape, np.vstack([output.cells, body]), codes), table, origin, steps)
