"""The straight links by which points of evidence might lie on one root, or one branch from another.

Every cost is a negative log-likelihood: of the evidence along the link, and of its bend against the points' directions.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from napari_rootseg.polylines import subdivisions
from napari_rootseg.roots.tracer.balls import held_by_balls
from napari_rootseg.roots.tracer.evidence import Evidence

LOOSE_COST = 28.0
"""That a piece of root lies in the pot with no visible way to its plant. No dearer link is better than none."""

_NEAR_CELLS, _NEAR_NEIGHBOURS = 4.0, 16
_FAR_CELLS, _FAR_NEIGHBOURS, _FAR_LINKS = 25.0, 100, 12
_LONG_PIECE_POINTS, _JOINING_MM = 40, 6.0
_WIDEST_VIEW = 0.6  # The cosine of the angle within which an end looks ahead.
_SPAN_CELLS = 1.9  # Neighbours on one root lie no further apart.
_SCATTER_CELLS, _SCATTER_RADII = 0.45, 0.3  # How far a point may lie beside its root's axis.
_CURVE = 0.4  # How far a root strays from its direction, for each mm that it goes.
_BEND_WEIGHT = 2.0
_BRANCH_COST, _THICKNESS_WEIGHT = 2.0, 1.0  # A root more likely branches from a thicker one.
_PIERCING_COST, _MUCH_THICKER = 4.0, 1.4
# A path should take every point on its way. So a link costs for each square cell, and for each mm of root it skips.
_STRIDE_COST, _SKIPPING_COST = 0.12, 1.2
_SAMPLES_PER_CELL = 1.5


@dataclass(frozen=True, eq=False)
class Links:
    """Pairs of points, each given once.

    Attributes
    ----------
    costs
        Above 0, and near it along a plain root.
    penalties
        What the link takes from a branch's evidence: its bend, and the soil that it crosses.
    seen
        The length for which the points' own evidence speaks.
    gaps
        The length that is more likely soil than root.
    """

    first: np.ndarray
    second: np.ndarray
    costs: np.ndarray
    penalties: np.ndarray
    seen: np.ndarray
    gaps: np.ndarray

    def where(self, kept: np.ndarray) -> Self:
        return type(self)(*(getattr(self, each.name)[kept] for each in fields(self)))

    def plus(self, other: Self) -> Self:
        return type(self)(*(np.r_[getattr(self, each.name), getattr(other, each.name)] for each in fields(self)))


def links_of(evidence: Evidence, max_gap: float) -> Links:
    """Link all points that are near each other, and each end of a likely root to those that lie ahead of it."""
    coords = evidence.points / evidence.cell
    near = _near_pairs(evidence, coords)
    links = _measured(evidence, *near.T)
    far = _distinct(_far_pairs(evidence, coords, links), len(coords), near)
    links = links.plus(_measured(evidence, *far.T))
    joining = _distinct(_joining_pairs(evidence, links), len(coords), np.vstack([near, far]))
    links = links.plus(_measured(evidence, *joining.T))
    return links.where((links.costs < LOOSE_COST) & (links.gaps <= max_gap + evidence.cell.max() / 2))


def _near_pairs(evidence: Evidence, coords: np.ndarray) -> np.ndarray:
    pairs = np.column_stack(_nearest(coords, coords, _NEAR_NEIGHBOURS, _NEAR_CELLS))
    # A lateral shows only from the surface of its parent on.
    thick = np.flatnonzero(evidence.radii > evidence.cell.min())
    reach = evidence.radii[thick] + _NEAR_CELLS * evidence.cell.min()
    hosts, near = held_by_balls(evidence.points, evidence.points[thick], reach)
    more = np.column_stack([thick[hosts], near])
    return _distinct(np.vstack([pairs, more]), len(coords))


def _nearest(coords: np.ndarray, others: np.ndarray, most: int, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Pair each of `coords` with its nearest `others`. The limit on them keeps the work linear in the densest mat."""
    found = KDTree(others).query(coords, most, distance_upper_bound=reach, workers=-1)[1]
    rows, columns = np.nonzero(found < len(others))
    return rows, found[rows, columns]


def _distinct(pairs: np.ndarray, count: int, known: np.ndarray | None = None) -> np.ndarray:
    """Return each pair of two points once, unless it is `known`."""
    codes = np.sort(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1) @ [count, 1])
    codes = codes[np.diff(codes, prepend=-1) > 0]
    if known is not None:
        codes = codes[~np.isin(codes, known @ [count, 1], assume_unique=True)]
    return np.column_stack(np.divmod(codes, max(count, 1)))


def _far_pairs(evidence: Evidence, coords: np.ndarray, near: Links) -> np.ndarray:
    is_likely = evidence.log_odds > 0
    onward = near.where(is_likely[near.first] & is_likely[near.second] & (near.penalties < _BRANCH_COST / 2))
    ways = evidence.points[onward.second] - evidence.points[onward.first]
    goes_on = np.zeros((len(coords), 2), bool)
    for points, sign in ((onward.first, 1), (onward.second, -1)):
        goes_on[points, (sign * _dot(ways, evidence.directions[points]) > 0).view(np.uint8)] = True
    ends = np.flatnonzero(goes_on.sum(1) == 1)
    likely = np.flatnonzero(goes_on.any(1))
    rows, found = _nearest(coords[ends], coords[likely], _FAR_NEIGHBOURS, _FAR_CELLS)
    ends = ends[rows]
    others = likely[found]
    ways = evidence.points[others] - evidence.points[ends]
    lengths = np.linalg.norm(ways, axis=1)
    ahead = _dot(ways, evidence.directions[ends]) * np.where(goes_on[ends, 0], 1, -1)
    in_view = np.flatnonzero((ahead > _WIDEST_VIEW * lengths) & (lengths > _NEAR_CELLS * evidence.cell.min() / 2))
    ends = ends[in_view]
    others = others[in_view]
    # Measuring a long link is slow, so each end keeps only its most promising ones.
    best_first = np.lexsort((_bends(evidence, ends, others)[0] + lengths[in_view], ends))
    ends = ends[best_first]
    others = others[best_first]
    ranks = np.arange(len(ends)) - np.searchsorted(ends, ends)
    return np.column_stack([ends, others])[ranks < _FAR_LINKS]


def _joining_pairs(evidence: Evidence, links: Links) -> np.ndarray:
    """Pair each long piece with the largest where they come nearest. A gap between forks has no end to look from."""
    count = len(evidence.points)
    is_likely = evidence.log_odds > 0
    plain = links.where(is_likely[links.first] & is_likely[links.second] & (links.costs < LOOSE_COST))
    if not len(plain.first):
        return np.empty((0, 2), int)
    graph = sparse.csr_array((plain.costs, (plain.first, plain.second)), (count, count))
    pieces = csgraph.connected_components(graph, directed=False)[1]
    sizes = np.bincount(pieces)
    largest = np.flatnonzero(pieces == sizes.argmax())
    loose = np.flatnonzero((sizes[pieces] >= _LONG_PIECE_POINTS) & (pieces != sizes.argmax()))
    distances, nearest = KDTree(evidence.points[largest]).query(
        evidence.points[loose], distance_upper_bound=_JOINING_MM
    )
    nearest_first = np.argsort(distances)[: np.count_nonzero(np.isfinite(distances))]
    best = nearest_first[np.unique(pieces[loose[nearest_first]], return_index=True)[1]]
    return np.column_stack([loose[best], largest[nearest[best]]])


def _measured(evidence: Evidence, first: np.ndarray, second: np.ndarray) -> Links:
    starts = evidence.points[first]
    ways = evidence.points[second] - evidence.points[first]
    lengths = np.linalg.norm(ways, axis=1)
    cells = np.linalg.norm(ways / evidence.cell, axis=1)
    bends, buried = _bends(evidence, first, second)
    spans = lengths * _SPAN_CELLS / np.maximum(cells, 1e-9) + np.minimum(evidence.radii[first], evidence.radii[second])
    is_long = lengths > spans
    # A long link is sampled between the cells of its ends, which speak for themselves.
    counts = np.ceil(_SAMPLES_PER_CELL * (cells - 1)).astype(int) * is_long
    owners, fractions = subdivisions(counts)
    fractions = (0.5 + fractions * (cells[owners] - 1)) / cells[owners]
    log_odds = evidence.field.at(starts[owners] + fractions[:, None] * ways[owners])
    strides = (lengths * (1 - 1 / np.maximum(cells, 1)))[owners] / counts[owners]
    sampled = (np.maximum(-log_odds, 0), _doubt(log_odds), log_odds < 0, log_odds > 0)
    soil, doubt, gaps, along_root = (np.bincount(owners, strides * each, len(first)) for each in sampled)
    seen = np.minimum(np.where(is_long, lengths / np.maximum(cells, 1), lengths), np.maximum(lengths - buried, 0))
    own_doubt = seen * (_doubt(evidence.log_odds[first]) + _doubt(evidence.log_odds[second])) / 2
    open_cells = cells * np.maximum(1 - buried / np.maximum(lengths, 1e-9), 0)
    costs = bends + doubt + own_doubt + _STRIDE_COST * np.minimum(open_cells, _NEAR_CELLS) ** 2 + 1e-6
    costs += _SKIPPING_COST * np.maximum(along_root - buried, 0)
    costs[is_long] += _PIERCING_COST * _pierces(evidence, first[is_long], second[is_long])
    return Links(first, second, costs, bends + soil, seen, gaps * cells / np.maximum(cells - 1, 1))


def _pierces(evidence: Evidence, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Which links lead through a much thicker root. Two laterals that face each other there are not one root."""
    likely = np.flatnonzero(evidence.log_odds > 0)
    if not len(likely):
        return np.zeros(len(first), bool)
    middles = (evidence.points[first] + evidence.points[second]) / 2
    distances, nearest = KDTree(evidence.points[likely]).query(middles)
    hosts = evidence.radii[likely[nearest]]
    return (distances < hosts + evidence.cell.min() / 2) & (
        hosts > _MUCH_THICKER * evidence.radii[[first, second]].max(0)
    )


def _bends(evidence: Evidence, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the cost of each link's likeliest shape, and how much of it then lies inside a parent root.

    Either one root runs through both points, or one point's root branches from the other's.
    """
    ways = evidence.points[second] - evidence.points[first]
    lengths = np.linalg.norm(ways, axis=1)
    radii = evidence.radii[[first, second]]
    directions = evidence.directions[[first, second]]
    signs = np.where(_dot(ways, directions) < 0, -1, 1)[..., None]
    # A point that lies beside another is a whole sidestep from where that one's direction leads.
    misses = ways - directions * signs * lengths[:, None]
    scatter = (_SCATTER_CELLS * evidence.cell) ** 2 + ((_SCATTER_RADII * radii.min(0)) ** 2 + (_CURVE * lengths) ** 2)[
        :, None
    ]
    strays = _BEND_WEIGHT * np.log1p((misses**2 / scatter).sum(-1) / 2)
    turn = 1 - _dot(directions[0] * signs[0], directions[1] * signs[1])
    swell = np.log(radii[0] / radii[1])
    through = strays.sum(0) + _BEND_WEIGHT * turn**2 + np.maximum(np.abs(swell) - 0.4, 0)
    branches = 2 * strays + _BRANCH_COST + _THICKNESS_WEIGHT * np.maximum([swell, -swell], -1.5)
    shapes = np.vstack([through, branches])
    best = shapes.argmin(0)
    return shapes.min(0), np.choose(best, [np.zeros_like(lengths), radii[1], radii[0]])


def _doubt(log_odds: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, -log_odds)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", first, second)
