"""What a user tells by not clicking it.

Clicks on nuclei alone name no false find. But if the finds fall into two kinds, and one has none of many clicks, then
that kind is not wanted. Users also favour bright, large or clear nuclei, so only a real gap between the kinds counts.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from napari_rootseg.engine.classifier import Classifier, likeness
from napari_rootseg.engine.engine import Engine
from napari_rootseg.nuclei.detect.describing import features_on_grid
from napari_rootseg.nuclei.detect.network import candidates_on_grid
from napari_rootseg.nuclei.grid import VOXEL_SIZE
from napari_rootseg.nuclei.tuning.volumes import TrainingVolume, is_near

_FEWEST, _MOST = 3, 2000
_ROUNDS = 5
_LEAST_GAP = 4.25  # Standard deviations. Cuts through one kind of nucleus gave up to 4.
_LEAST_DOUBT = 0.2  # By so much the network itself must score that kind lower.
_CHANCE = 0.01


class _Finds(NamedTuple):
    coords: np.ndarray
    features: np.ndarray
    scores: np.ndarray
    is_clicked: np.ndarray


def with_passed_over(volumes: Sequence[TrainingVolume], engine: Engine) -> list[TrainingVolume]:
    """Return the `volumes` with what was passed over among their artefacts."""
    seen = {volume: finds for volume in volumes if (finds := _around_clicks(volume, engine))}
    if not seen:
        return list(volumes)
    _, features, scores, is_clicked = map(np.concatenate, zip(*seen.values(), strict=True))
    ends = np.cumsum([len(finds.coords) for finds in seen.values()])
    parts = zip(seen.items(), np.split(passed_over(features, scores, is_clicked), ends[:-1]), strict=True)
    false = {volume: finds.coords[is_other] for (volume, finds), is_other in parts}
    return [
        replace(each, artefacts=np.vstack([each.artefacts, false[each]])) if each in false else each for each in volumes
    ]


def _around_clicks(volume: TrainingVolume, engine: Engine) -> _Finds | None:
    """The user may not have looked elsewhere. A complete region tells the false finds itself."""
    if not len(volume.nuclei) or volume.complete.any():
        return None
    found = candidates_on_grid(volume.image.copy(), engine)
    if (features := features_on_grid(volume.image, found, volume.diameter_mm, engine)) is None:
        return None
    coords = found.all_centres()
    diameter = np.divide(1, VOXEL_SIZE)
    is_around = ((coords > volume.nuclei.min(0) - diameter) & (coords < volume.nuclei.max(0) + diameter)).all(1)
    is_clicked = is_near(coords, volume.nuclei)
    is_open = is_around & is_near(coords, volume.found) & ~is_near(coords, volume.artefacts)
    rows = (is_open | is_clicked) & ~found.is_second_peak
    return _Finds(coords[rows], features[rows], found.scores[rows], is_clicked[rows])


def passed_over(features: np.ndarray, scores: np.ndarray, is_clicked: np.ndarray) -> np.ndarray:
    """Return which of the finds around the clicks are of another kind. Each has a row in the arguments."""
    none = np.zeros_like(is_clicked)
    if is_clicked.sum() < _FEWEST or len(scores) > _MOST:  # Among so many, the clicks are too few to tell.
        return none
    scaled = Classifier.untaught(features).scaled(features)
    inverse = np.linalg.inv(likeness(scaled, scaled) + np.eye(len(scaled)))

    def judged_by_the_others(is_wanted: np.ndarray) -> np.ndarray:
        """Kernel ridge regression, with each one left out in turn."""
        labels = is_wanted - is_wanted.mean()
        return labels - inverse @ labels / inverse.diagonal()

    fit = judged_by_the_others(is_clicked)
    limit = fit[is_clicked].min()
    for _ in range(_ROUNDS):
        is_other = (fit < limit) & ~is_clicked
        if is_other.sum() < _FEWEST:
            return none
        fit = judged_by_the_others(~is_other)
        limit = (np.median(fit[is_clicked]) + np.median(fit[is_other])) / 2
    spread = np.sqrt((fit[is_other].var() + fit[~is_other].var()) / 2)
    is_apart = np.median(fit[~is_other]) - np.median(fit[is_other]) > _LEAST_GAP * spread
    is_doubted = np.median(scores[is_clicked]) - np.median(scores[is_other]) > _LEAST_DOUBT
    is_avoided = (~is_other).mean() ** is_clicked.sum() < _CHANCE
    return is_other if is_apart and is_doubted and is_avoided else none
