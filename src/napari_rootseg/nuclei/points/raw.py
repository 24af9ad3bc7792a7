"""Points as a file states them."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np


class Coordinates(StrEnum):
    VOXELS = "voxels"
    UM = "um"
    MM = "mm"
    CALIBRATED = "calibrated"  # In the image's own unit, which for FIJI is the pixel if the image has none.


class FirstIndex(StrEnum):
    ZERO = "0"
    ONE = "1"
    FIJI = "fiji"

    @property
    def values(self) -> tuple[int, int, int, int]:
        """The number of the first t, z, y and x."""
        return {"0": (0, 0, 0, 0), "1": (1, 1, 1, 1), "fiji": (1, 1, 0, 0)}[self]


@dataclass(frozen=True, eq=False)
class RawPoints:
    """`columns` holds some of t, z, y, x, radius, score and detected.

    `units` gives the unit of each length among them; one that it leaves out is an index in any case.
    `lines` are the rows' line numbers, or the points' numbers in a file without lines.
    """

    kind: str
    columns: dict[str, np.ndarray]
    lines: np.ndarray
    units: dict[str, Coordinates] = field(default_factory=dict)
    first_index: FirstIndex = FirstIndex.ZERO
    line_word: str = "line"
