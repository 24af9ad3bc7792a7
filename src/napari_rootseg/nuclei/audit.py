"""A random check of a result, which gives its precision, its recall and the true count with 95% intervals.

The questions of a review are chosen for their doubt, so they can't give a score. These are drawn by chance.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.scoring import Row, rounded

FEWEST = 10
_BOX_DIAMETERS = 2.5
_EVEN_FRACTION = 0.15  # Of the boxes are drawn anywhere, and the rest where candidates lie.
_FAINT_WEIGHT = 3  # A candidate under the threshold is likelier to mark a miss than one that counts.
_DRAWS = 20_000


class Check(NamedTuple):
    """Is the nucleus at `point` real? Or, with a `size`, how many in the box around it were missed? In voxels."""

    point: tuple[float, ...]
    size: tuple[float, ...] | None = None


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Scores:
    precision: Estimate
    recall: Estimate
    count: Estimate
    found: int
    detections_checked: int
    boxes_checked: int

    @property
    def sentence(self) -> str:
        rates = (f"{name} {value:.2f} ({low:.2f} to {high:.2f})" for name, (value, low, high) in self._rates.items())
        return (
            f"Of {self.found:,} detections, {self.detections_checked} were checked at random, and {self.boxes_checked} "
            f"random boxes were searched for missed nuclei. With 95% intervals, this gave {' and '.join(rates)}, and a "
            f"true count of {self.count.value:,.0f} ({self.count.low:,.0f} to {self.count.high:,.0f})."
        )

    def row(self) -> Row:
        row: Row = {
            "found": self.found,
            "detections_checked": self.detections_checked,
            "boxes_checked": self.boxes_checked,
        }
        for name, estimate in (self._rates | {"count": self.count}).items():
            row |= dict(zip((name, f"{name}_low", f"{name}_high"), map(rounded, estimate), strict=True))
        return row

    @property
    def _rates(self) -> dict[str, Estimate]:
        return {"precision": self.precision, "recall": self.recall}


class Audit:
    """Detections and boxes take turns. The answers change no result."""

    def __init__(self, result: NucleiDetection, seed: int | None = None) -> None:
        self.result = result
        self._rng = np.random.default_rng(seed)
        self._points = self._rng.permutation(result.points)
        if not len(self._points):
            raise RootsegError(f"{result.source.source}: it has no nuclei to check.")
        volume = result.source
        counts = np.multiply(volume.shape, volume.spacing) / (2 * _BOX_DIAMETERS * result.radius)
        self._grid = (volume.frame_count, *np.maximum(counts.round().astype(int), 1).tolist())
        self._size = np.divide((volume.frame_count, *volume.shape), self._grid)
        self._boxes: list[int] = []
        self._answers: list[tuple[Check, int]] = []

    @property
    def answer_count(self) -> int:
        return len(self._answers)

    def question(self) -> Check:
        """The same one until it is answered. Skipping the hard ones would bias the scores."""
        boxes = sum(check.size is not None for check, _ in self._answers)
        detections = len(self._answers) - boxes
        if detections <= boxes and detections < len(self._points):
            t, *coords = self._points[detections].tolist()
            return Check((int(t), *coords))
        if len(self._boxes) == boxes:
            self._boxes.append(int(self._rng.choice(len(self._chances), p=self._chances)))
        t, *coords = ((np.array(np.unravel_index(self._boxes[boxes], self._grid)) + 0.5) * self._size - 0.5).tolist()
        return Check((round(t), *coords), tuple(self._size[1:].tolist()))

    def answer(self, number: bool | int) -> None:
        """Whether the detection is a nucleus, or how many nuclei are centred in the box and were not found."""
        check = self.question()
        if not 0 <= number <= (np.inf if check.size else 1):
            raise RootsegError(f"{number} is no answer to that question.")
        self._answers.append((check, int(number)))

    def undo(self) -> None:
        del self._answers[-1:]

    def scores(self) -> Scores | None:
        """None until there are enough answers."""
        real = np.array([number for check, number in self._answers if check.size is None])
        missed = np.array([number for check, number in self._answers if check.size is not None])
        found = len(self._points)
        if len(real) < min(FEWEST, found) or len(missed) < FEWEST:
            return None
        rng = np.random.default_rng(0)
        # Jeffreys's prior for the precision. Only the detections that were not checked are in doubt.
        right = real.sum() + rng.binomial(found - len(real), rng.beta(real.sum() + 0.5, (1 - real).sum() + 0.5, _DRAWS))
        # Each box stands for as many as its chance is small. Half a nucleus more allows for what no box has shown.
        weights = 1 / (len(missed) * self._chances[self._boxes[: len(missed)]])
        shown = np.r_[missed[missed > 0] * weights[missed > 0], np.median(weights)]
        lost = rng.gamma(np.r_[np.ones(len(shown) - 1), 0.5], size=(_DRAWS, len(shown))) @ shown
        usual_right = found * real.mean()
        usual_lost = float(missed @ weights)
        return Scores(
            _estimate(usual_right / found, right / found),
            _estimate(usual_right / max(usual_right + usual_lost, 1e-9), right / (right + lost)),
            _estimate(usual_right + usual_lost, right + lost),
            found,
            len(real),
            len(missed),
        )

    @cached_property
    def _chances(self) -> np.ndarray:
        result = self.result
        frames = enumerate(result.candidates)
        faint = [np.insert(frame.all_centres()[~frame.kept(result.threshold)], 0, t, axis=1) for t, frame in frames]
        weights = np.zeros(self._grid)
        for points, weight in ((self._points, 1), (np.vstack(faint), _FAINT_WEIGHT)):
            boxes = ((points + 0.5) / self._size).astype(int).clip(0, np.subtract(self._grid, 1))
            np.add.at(weights, tuple(boxes.T), weight)
        return ((1 - _EVEN_FRACTION) * weights / weights.sum() + _EVEN_FRACTION / weights.size).ravel()


def _estimate(value: float, draws: np.ndarray) -> Estimate:
    low, high = np.percentile(draws, [2.5, 97.5]).tolist()
    return Estimate(float(value), min(low, value), max(high, value))
