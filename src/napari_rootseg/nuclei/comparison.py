"""Comparing detected nuclei with annotated ones, one to one within each time point."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.layout import Layout
from napari_rootseg.nuclei.marks import Annotations
from napari_rootseg.nuclei.scores import Matching, match_points
from napari_rootseg.random_fields import offsets_near
from napari_rootseg.scoring import FALSE_NEGATIVE, FALSE_POSITIVE, TRUE_POSITIVE, Row, tally

PAPER_VOXELS = 5
UNSCORED = 0


@dataclass(frozen=True, eq=False)
class PointComparison:
    """`found` holds marks. `tolerance` is in the unit of `layout`; None is under 5 voxel indices (Khan et al.).

    If the truth has complete regions, only they are scored.
    """

    found: np.ndarray
    truth: Annotations
    layout: Layout
    tolerance: float | None

    def __post_init__(self) -> None:
        if self.tolerance is not None and self.layout.spacing is None:
            raise RootsegError(
                "The image's voxel size is unknown, so a tolerance has no meaning. Enter it, or give --spacing."
            )
        if self.tolerance is not None and not 0 < self.tolerance < math.inf:
            raise RootsegError(f"The tolerance must be above 0, but is {self.tolerance}.")

    @cached_property
    def true(self) -> np.ndarray:
        return self.truth.nuclei

    @cached_property
    def matching(self) -> Matching:
        reach = self.tolerance or math.nextafter(PAPER_VOXELS, 0)
        # Time points lie too far apart to match.
        scale = np.r_[2 * reach, self._spacing if self.tolerance else np.ones(3)]
        return match_points(self.found["place"] * scale, self.true["place"] * scale, reach)

    @cached_property
    def classes(self) -> tuple[np.ndarray, np.ndarray]:
        """The class of each found and of each true nucleus. A pair is scored where its true nucleus is."""
        found, true = (
            np.where(self._is_scored(marks), kind, UNSCORED)
            for marks, kind in ((self.found, FALSE_POSITIVE), (self.true, FALSE_NEGATIVE))
        )
        paired_found, paired_true = self.matching.pairs.T
        found[paired_found] = true[paired_true] = TRUE_POSITIVE * (true[paired_true] != UNSCORED)
        return found, true

    def scores(self) -> Row:
        return self._scores(np.ones(len(self.found), bool), np.ones(len(self.true), bool))

    def rows(self) -> list[Row]:
        """The scores of each time point that is scored."""
        times = sorted({region.t for region in self.truth.regions}) or range(self.layout.size("T"))
        return [{"t": t, **self._scores(self.found["place"][:, 0] == t, self.true["place"][:, 0] == t)} for t in times]

    def voxel_f1(self, radius: float) -> float | None:
        """The per-voxel F-measure of Khan et al., between spheres of `radius` around the two sets of points."""
        counts = np.zeros(3, int)
        shape = self.layout.tzyx[1:]
        sets = [
            marks["place"][classes != UNSCORED]
            for marks, classes in zip((self.found, self.true), self.classes, strict=True)
        ]
        for t in np.unique(np.vstack(sets)[:, 0]):
            found, true = np.zeros((2, *shape), bool)
            for mask, coords in zip((found, true), sets, strict=True):
                for point in coords[coords[:, 0] == t, 1:]:
                    box, offsets = offsets_near(point, radius / self._spacing, shape)
                    mask[box] |= (
                        sum((offset * step) ** 2 for offset, step in zip(offsets, self._spacing, strict=True))
                        <= radius**2
                    )
            both = np.count_nonzero(found & true)
            counts += both, np.count_nonzero(found) - both, np.count_nonzero(true) - both
        return tally(*counts.tolist())["f1"]

    def notes(self) -> list[str]:
        times = [set(marks["place"][:, 0].tolist()) for marks in (self.found, self.true)]
        unchecked = int(self.true["detected"].sum())
        unmarked = len(times[0] - times[1])
        notes = {
            "Only the regions that are marked complete are scored.": self.truth.regions,
            "The truth holds no nuclei, so there is no recall.": not len(self.true),
            "Nothing was detected, so there is no precision.": not len(self.found),
            f"Time points with detections but no truth: {unmarked}. Those detections count as false; to score only "
            "some time points, mark them complete.": unmarked and len(self.true) and not self.truth.regions,
            f"{unchecked:,} of the true nuclei were taken over from detections, which flatters that model.": unchecked,
        }
        return [note for note, applies in notes.items() if applies]

    @property
    def _spacing(self) -> np.ndarray:
        return np.array(self.layout.spacing or (1, 1, 1))

    def _is_scored(self, marks: np.ndarray) -> np.ndarray:
        return self.truth.is_complete_at(marks["place"]) if self.truth.regions else np.ones(len(marks), bool)

    def _scores(self, found_rows: np.ndarray, true_rows: np.ndarray) -> Row:
        found, true = self.classes
        pairs = self.matching.pairs[(true_rows & (true == TRUE_POSITIVE))[self.matching.pairs[:, 1]]]
        fp = np.count_nonzero(found[found_rows] == FALSE_POSITIVE)
        fn = np.count_nonzero(true[true_rows] == FALSE_NEGATIVE)
        shifts = (self.found["place"][pairs[:, 0], 1:] - self.true["place"][pairs[:, 1], 1:]) * self._spacing
        error = round(float(np.linalg.norm(shifts, axis=1).mean()), 4) if len(pairs) else None
        return tally(len(pairs), int(fp), int(fn)) | {
            "count_error": int(fp) - int(fn),
            f"position_error_{self.layout.unit or 'voxels'}": error,
        }
