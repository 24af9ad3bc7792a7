"""Keeping the branches whose summed log-odds pay for them."""

import numpy as np
from scipy.special import logit

from napari_rootseg.polylines import angle_between
from napari_rootseg.roots.tracer.evidence import Evidence
from napari_rootseg.roots.tracer.forest import Forest
from napari_rootseg.roots.tracer.links import Links

_FORK_COST = 4.5  # That a root has one more lateral.
_UNORDERED_FORK_COST = 1.5
_HAIRPIN_COST, _HAIRPIN_ANGLE = 5.0, 2.4
_PRICE_PER_LOGIT = 0.6  # What a threshold asks of each mm. At 0.5 it asks nothing.


class Pruning:
    """Weighs the branches of `forest` at each of several `thresholds`.

    Attributes
    ----------
    below : (node, threshold) array
        The evidence of the best tree that grows from each node.
    """

    def __init__(self, forest: Forest, evidence: Evidence, links: Links, thresholds: np.ndarray) -> None:
        self._forest = forest
        has_link = forest.parents >= 0
        own = links.where(forest.links[has_link])
        points = evidence.points[forest.nodes]
        ways = (points - points[forest.parents]) * has_link[:, None]
        lengths = np.linalg.norm(ways[has_link], axis=1)
        doubles_back = (angle_between(ways, ways[forest.parents]) > _HAIRPIN_ANGLE)[has_link]
        gains = own.seen * evidence.log_odds[forest.nodes[has_link]] - own.penalties - _HAIRPIN_COST * doubles_back
        prices = _PRICE_PER_LOGIT * logit(thresholds)
        self._worth = np.zeros((len(has_link), len(thresholds)), np.float32)
        # A low threshold lets faint roots pay, but it earns nothing for a link through what others explain.
        priced = np.where(prices > 0, lengths[:, None], np.minimum(own.seen + own.gaps, lengths)[:, None])
        self._worth[has_link] = gains[:, None] - priced * prices
        self.below = np.zeros_like(self._worth)
        self._best_child = np.zeros_like(self._worth)
        for generation in reversed(forest.generations[1:]):
            worth = self._worth[generation]
            worth += self.below[generation]
            parents, firsts = np.unique(forest.parents[generation], return_index=True)
            best = self._best_child[parents] = np.maximum.reduceat(worth, firsts)
            # The root goes on into its best child, which so pays for no fork.
            forks = np.add.reduceat(np.maximum(worth - _FORK_COST, 0), firsts)
            self.below[parents] = forks + np.clip(best, 0, _FORK_COST)

    def kept(self, least: np.ndarray, from_inside: bool = False) -> np.ndarray:
        """Return which nodes stay at each threshold. The tree from each base needs the `least` evidence.

        Trees that grow `from_inside` a root don't know yet which way is down. It goes on both ways from their base,
        and what looks like a short lateral may be the way to the shoot.
        """
        forest = self._forest
        bases = self._forest.generations[0]
        goes_on = self._worth >= self._best_child[forest.parents]
        goes_on[forest.parents < bases.stop] |= from_inside
        is_kept = self._worth > np.where(goes_on, 0, _UNORDERED_FORK_COST if from_inside else _FORK_COST)
        is_kept[bases] = self.below[bases] >= least[:, None]
        for generation in forest.generations[1:]:
            is_kept[generation] &= is_kept[forest.parents[generation]]
        return is_kept
