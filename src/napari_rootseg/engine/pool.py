"""The candidates of one result as a review sees them, and what its corrections say about them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from napari_rootseg.io.corrections import Correction
from napari_rootseg.io.volume import Volume

Point = tuple[float, ...]
"""(t, z, y, x) in voxels."""


class Sight(NamedTuple):
    """What to show of a question: the place, in a ring of a `radius`, or else in a box of a `size`.

    `dots` mark what has been found, and a `line` is what is asked about. All but the radius are in voxels.
    """

    volume: Volume
    point: Point
    radius: float
    size: tuple[float, ...] | None = None
    dots: np.ndarray = np.empty((0, 3))
    line: np.ndarray = np.empty((0, 3))


class Pool(ABC):
    """Every array has a row for each candidate, whatever its score.

    Attributes
    ----------
    features
        None if there is no candidate.
    is_distinct
        Whether an answer about it would concern no other candidate, and could change the result.
    """

    features: np.ndarray | None
    points: np.ndarray
    log_odds: np.ndarray
    is_distinct: np.ndarray

    @abstractmethod
    def verdicts(self, corrections: tuple[Correction, ...]) -> dict[int, bool]:
        """Return whether each row that was corrected is right."""

    @abstractmethod
    def correction(self, row: int, is_right: bool) -> Correction: ...

    @abstractmethod
    def rescored(self, result: Any, shifts: np.ndarray) -> Any:
        """Return `result` with the log-odds that the candidates had at first, plus `shifts`."""

    @abstractmethod
    def is_of(self, result: Any) -> bool:
        """Whether `result` still has the candidates that were last given to it."""

    @abstractmethod
    def count(self, result: Any) -> int: ...

    @abstractmethod
    def sight(self, result: Any, row: int) -> Sight: ...

    @staticmethod
    def facts(results: Sequence[Any]) -> dict[str, float | str]:
        """What a model that was taught on these is to remember of them."""
        return {}
