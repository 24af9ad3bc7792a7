"""Finding the plants among pieces of root: which way is down, where the shoots are, and what is a calibration tube.

Each function takes pieces that grow from any of their points.
"""

import numpy as np

from napari_rootseg.roots.tree.tracing import Tracing, last_reached

_SHOOT_ZONE_MM, _LONG_BRIDGE_MM = 10, 3
_AT_BORDER_MM, _ENTERING = 2, 0.25
_LEAST_BULK, _LEAST_THICKNESS = 0.15, 0.5  # Of another plant, beside the largest.
_SAME_THICKNESS = 0.7
_THICKEST_NODES = (3, 10)
_PLAINLY = 1.5
_TUBE_RADII_MM, _TUBE_SPANS = (0.7, 1.2), (0.95, 0.7)  # The thinner a tube, the more of the scan it must span.
_TUBE_SPREAD, _TUBE_SWAY = 0.5, 0.15
_NARROWEST_POT_MM = 20


def main_axis(pieces: Tracing) -> int:
    """Return z, unless the thickest roots plainly run along another axis."""
    runs = pieces.radii**4 @ np.abs(pieces.points - pieces.starts)
    return int((runs * (_PLAINLY, 1, 1)).argmax())


def downward(pieces: Tracing, base: int, axis: int, low: np.ndarray, high: np.ndarray) -> int:
    """Return 1 if the shoot of the piece at `base` is at the start of `axis`, or else -1.

    Roots thin out and point away from it, and it more often lies at the border, `low` or `high`, than a tip does.
    """
    plant = pieces.taken(np.flatnonzero(pieces.below(base)))
    heights = plant.points[:, axis]
    count = int(np.clip(0.15 * np.ptp(heights), *_THICKEST_NODES))  # More would take in a young plant's laterals.
    first, last = (
        np.sort(plant.radii[np.abs(heights - end) <= 0.3 * np.ptp(heights)])[-count:].mean()
        for end in (heights.min(), heights.max())
    )
    is_lateral = plant.orders[plant.root_of] > 0
    falls = (heights - plant.starts[:, axis])[is_lateral]
    slope = falls.sum() / (plant.lengths[is_lateral].sum() + _SHOOT_ZONE_MM)
    # A gap may have cut the top off, so every piece counts here.
    above = pieces.points[:, axis].min() - low[axis]
    below = high[axis] - pieces.points[:, axis].max()
    enters = int(above < _AT_BORDER_MM) - int(below < _AT_BORDER_MM)
    return 1 if np.log(first / last) + slope + _ENTERING * enters > -0.05 else -1


def find_shoots(pieces: Tracing, depths: np.ndarray, candidates: np.ndarray, step: float) -> list[int]:
    """Return the shoot of the largest plant, then those of others, among the pieces whose bases are `candidates`.

    `depths` count from the scan's end at the shoot.
    """
    bases = last_reached(pieces.parents)
    bulks = np.bincount(bases, pieces.lengths * pieces.radii)[candidates]
    candidates = candidates[np.argsort(-bulks, kind="stable")]
    bulks = np.sort(bulks)[::-1]
    found = [_shoot(pieces, bases == base, depths) for base in candidates]
    tops = np.array([top for top, _ in found])
    radii = np.array([radius for _, radius in found])
    is_like_largest = (bulks >= _LEAST_BULK * bulks[0]) & (radii > _LEAST_THICKNESS * radii[0])
    is_plant = is_like_largest & (depths[tops] < depths[tops[is_like_largest]].min() + _SHOOT_ZONE_MM)
    is_plant[0] |= bulks[0] > 2 * bulks[is_plant].max()
    # The crown may lie above the scan, and then each main root enters by itself.
    is_plant |= depths[tops] < 2 * step
    shoots = tops[is_plant].tolist()
    first = shoots[0]
    radius = radii[is_plant][0]
    # A plant that touches another still has a thick root of its own that ends at the top.
    stretches = _stretches(pieces, pieces.radii >= _SAME_THICKNESS * radius)
    lengths = np.bincount(stretches, pieces.lengths)
    is_level = np.abs(depths - depths[first]) < _SHOOT_ZONE_MM / 3
    is_long = lengths[stretches] > max(0.5 * lengths[stretches[first]], _SHOOT_ZONE_MM)
    for end in np.flatnonzero(pieces.is_end & is_level & is_long & np.isin(bases, bases[shoots])).tolist():
        if stretches[end] not in stretches[shoots] and np.ptp(depths[stretches == stretches[end]]) > _SHOOT_ZONE_MM:
            shoots.append(end)
    return shoots + _entering(pieces, depths < 2 * step, shoots)


def tube_nodes(pieces: Tracing, axis: int, low: np.ndarray, high: np.ndarray, least_offset: float) -> np.ndarray:
    """Where no pot shows, a tube is known by being thick, even, straight and bare, through a scan from `low` to `high`.

    It also stands beyond the plant, and `least_offset` of the way from the scan's middle to its side.
    """
    is_tube = np.zeros(len(pieces.parents), bool)
    across = [other for other in range(3) if other != axis]
    extent = high - low
    if extent[across].min() < _NARROWEST_POT_MM:
        return is_tube
    offsets = np.linalg.norm(2 * (pieces.points - low)[:, across] / extent[across] - 1, axis=1)
    stretches = _stretches(pieces, pieces.radii >= min(_TUBE_RADII_MM))
    for stretch in np.flatnonzero(np.bincount(stretches, pieces.lengths) >= min(_TUBE_SPANS) * extent[axis]):
        own = stretches == stretch
        spans = np.ptp(pieces.points[own], axis=0)
        thin, radius, thick = np.percentile(pieces.radii[own], [10, 50, 90])
        joints = np.count_nonzero((own != own[pieces.parents]) & (pieces.parents >= 0))
        is_tube[own] = (
            spans[axis] >= np.interp(radius, _TUBE_RADII_MM, _TUBE_SPANS) * extent[axis]
            and spans[across].max() <= _TUBE_SWAY * spans[axis]
            and thick - thin <= _TUBE_SPREAD * radius
            and joints <= 2 + spans[axis] / 50
            and np.median(offsets[own]) > max(least_offset, np.median(offsets[~own]) if not own.all() else 0)
        )
    return is_tube


def _entering(pieces: Tracing, is_at_top: np.ndarray, shoots: list[int]) -> list[int]:
    """Return the top of each long root that enters the scan by itself. No bridge to a plant is needed to explain it."""
    parts = last_reached(np.where(pieces.bridged & (pieces.lengths > _LONG_BRIDGE_MM), -1, pieces.parents))
    bases = last_reached(pieces.parents)
    is_long = np.bincount(parts, pieces.lengths)[parts] > 2 * _SHOOT_ZONE_MM
    is_other = np.isin(bases, bases[shoots]) & ~np.isin(parts, parts[shoots])
    ends = np.flatnonzero(pieces.is_end & is_at_top & is_long & is_other)
    ends = ends[np.argsort(-pieces.radii[ends], kind="stable")]
    return list(ends[np.unique(parts[ends], return_index=True)[1]].tolist())


def _shoot(pieces: Tracing, own: np.ndarray, depths: np.ndarray) -> tuple[int, float]:
    """Return the upper end of the stretch that is thickest near the top of one piece, and its radius."""
    nodes = np.flatnonzero(own)
    below = (depths[nodes] - depths[nodes].min()) / max(_SHOOT_ZONE_MM, 0.3 * np.ptp(depths[nodes]))
    best = nodes[(pieces.radii[nodes] / pieces.radii[nodes].max() - below).argmax()]
    radius = float(pieces.radii[best])
    stretches = _stretches(pieces, pieces.radii >= _SAME_THICKNESS * radius)
    stretch = np.flatnonzero(stretches == stretches[best])
    # The stretch may bend over at the top. If it ends there, that end is the shoot.
    slack = np.where(pieces.is_end[stretch], 2 * radius + 1, 0)
    return int(stretch[(depths[stretch] - slack).argmin()]), radius


def _stretches(pieces: Tracing, is_thick: np.ndarray) -> np.ndarray:
    """Number the nodes alike that are thick and hang together."""
    return last_reached(np.where(is_thick & is_thick[pieces.parents], pieces.parents, -1))
