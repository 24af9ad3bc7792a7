"""What a job hands to the training loop, and how the outcome is judged."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.model import THRESHOLDS
from napari_rootseg.training.batches import Examples
from napari_rootseg.training.loop import Loss, TrainingSettings

Verdict = Literal["better", "same", "worse", "unknown"]


@dataclass(frozen=True)
class Validator:
    """Scores a model on the held-out data, with an F1 for each of `THRESHOLDS`.

    Differences up to `noise` mean nothing. `is_enough` if there is enough data to tell, and `sees_false` if false finds
    show in it.
    """

    score: Callable[[Engine], np.ndarray]
    description: str
    noise: float
    is_enough: bool
    sees_false: bool = True

    def threshold(self, scores: np.ndarray, usual: float) -> float:
        """Of the thresholds that are as good as the best, the nearest to the `usual` one."""
        if not (self.is_enough and self.sees_false):
            return usual
        good = np.array(THRESHOLDS)[scores >= scores.max() - self.noise]
        return float(good[np.abs(good - usual).argmin()])

    def verdict(self, before: float, after: float) -> Verdict:
        if not self.is_enough:
            return "unknown"
        return "better" if after > before + self.noise else "worse" if after < before - self.noise / 4 else "same"


@dataclass(frozen=True)
class TrainingPlan:
    """`architecture` is the one to train, and `facts` go into the model's description."""

    examples: Examples
    loss: Loss
    settings: TrainingSettings
    architecture: Architecture
    validator: Validator
    extra_inputs: tuple[str, ...] = ()
    facts: dict[str, float | str] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()


def score_at(scores: np.ndarray, threshold: float) -> float:
    return float(np.interp(threshold, THRESHOLDS, scores))
