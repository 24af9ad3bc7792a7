"""What a job hands to the training loop, and how the outcome is judged."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.model import THRESHOLDS
from napari_rootseg.reporting.picture import Picture
from napari_rootseg.training.batches import Examples
from napari_rootseg.training.loop import Loss, TrainingSettings

Verdict = Literal["better", "same", "worse", "unknown"]
_SLIGHT = 0.002
_PLAIN = 5  # Times the noise, which even a few labels can show.


class Scores(NamedTuple):
    """F1 scores at each of `THRESHOLDS`.

    `held_out` goes by the held-out labels alone. `overall` goes by all labels in their volumes, and by the starting
    model where there are none, so it falls with each change that nobody asked for.
    """

    held_out: np.ndarray
    overall: np.ndarray


@dataclass(frozen=True)
class Validator:
    """Differences up to `noise` mean nothing.

    `is_enough` if enough is held out to tell, and `sees_false` if false finds show in it. It can't judge
    thresholds under the `lowest`.
    """

    score: Callable[[Engine], Scores]
    description: str
    noise: float
    is_enough: bool
    sees_false: bool = True
    lowest: float = 0

    def threshold(self, scores: Scores, is_allowed: np.ndarray, usual: float) -> float:
        """Of those that are as good as the best on held-out labels, the best overall, and then the most `usual`."""
        is_good = is_allowed & (scores.held_out >= scores.held_out[is_allowed].max() - self.noise)
        is_good &= scores.overall >= scores.overall[is_good].max() - _SLIGHT
        good = np.array(THRESHOLDS)[is_good]
        return float(good[np.abs(good - usual).argmin()])

    def verdict(self, before: float, after: float) -> Verdict:
        if not self.is_enough:
            return "better" if after > before + _PLAIN * self.noise else "unknown"
        return "better" if after > before + self.noise else "worse" if after < before - self.noise / 4 else "same"


@dataclass(frozen=True)
class TrainingPlan:
    """`architecture` is the one to train, and `facts` go into the model's description.

    `anchor` takes the parent's output after the network's. `general` scores fixed virtual data, which shows forgetting.
    `picture` shows what a model finds in a part of the user's own data, under a caption.
    """

    examples: Examples
    loss: Loss
    settings: TrainingSettings
    architecture: Architecture
    validator: Validator
    anchor: Loss
    general: Validator
    picture: Callable[[Engine, str], Picture]
    extra_inputs: tuple[str, ...] = ()
    facts: dict[str, float | str] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()


def score_at(scores: np.ndarray, threshold: float) -> float:
    return float(np.interp(threshold, THRESHOLDS, scores))
