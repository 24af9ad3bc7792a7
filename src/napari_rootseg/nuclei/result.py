"""The nuclei found in a stack."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from napari_rootseg.engine.result import Result, Run
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.corrections import Correction
from napari_rootseg.io.lazy import LazyArray, stacked
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.corrections.applying import corrected, rows_at, with_spheres
from napari_rootseg.nuclei.corrections.kinds import OF_SHAPES
from napari_rootseg.nuclei.detect.candidates import Candidates
from napari_rootseg.nuclei.detect.options import DetectOptions
from napari_rootseg.nuclei.detect.outline import outline_shape
from napari_rootseg.nuclei.events.options import LinkOptions
from napari_rootseg.nuclei.events.timeline import Timeline, find_events
from napari_rootseg.nuclei.grid import grid_shape
from napari_rootseg.nuclei.marks import new_marks
from napari_rootseg.nuclei.measure.census import Census
from napari_rootseg.nuclei.measure.options import MeasureOptions
from napari_rootseg.nuclei.measure.scheme import Scheme
from napari_rootseg.nuclei.quality import flags_of
from napari_rootseg.nuclei.voxels import sphere_diameter
from napari_rootseg.progress import Progress, portion, silent

_ANY_PIXELS = 10  # The diameter of nuclei where none was seen.


@dataclass(frozen=True, eq=False)
class NucleiDetection(Result):
    """Nuclei in the stack `source`, ordered by time and then by falling score.

    Attributes
    ----------
    diameter : float or None
        The diameter that was used, in the stack's unit. None if it was to be estimated and no nucleus was seen.
    saturated : float
        The share of the fullest time point's voxels that have its highest value.
    saved_flags : tuple of str
        Those of a result that was read from its folder, which lacks what lay under the threshold.
    """

    task = "nuclei"

    diameter: float | None
    diameter_is_estimated: bool
    candidates: tuple[Candidates, ...]
    options: DetectOptions = field(default_factory=DetectOptions)
    link_settings: dict[str, Any] = field(default_factory=dict)
    saturated: float = 0
    saved_flags: tuple[str, ...] = ()
    measuring: MeasureOptions = field(default_factory=MeasureOptions)
    scheme: Scheme = field(default_factory=Scheme)

    @cached_property
    def flags(self) -> tuple[str, ...]:
        given = None if self.diameter_is_estimated else self.diameter
        return self.saved_flags or flags_of(self.source, self.candidates, self.threshold, given, self.saturated)

    @cached_property
    def frames(self) -> list[Candidates]:
        """The candidates of each time point, with its corrections."""
        by_time = defaultdict(list)
        for correction in self.corrections:
            if correction.kind in OF_SHAPES:
                by_time[int(correction.points[0][0])].append(correction)
        return [
            corrected(frame, self.threshold, by_time[t], self.source) if t in by_time else frame
            for t, frame in enumerate(self.candidates)
        ]

    @property
    def radius(self) -> float:
        """Of a usual nucleus, in the stack's unit."""
        return (self.diameter or _ANY_PIXELS * self.source.spacing[2]) / 2

    def checked_point(self, point: Sequence[float]) -> np.ndarray:
        """Return (t, z, y, x) in voxels. A stack without time also takes (z, y, x)."""
        coords = np.r_[[0] * (len(point) == 3 and not self.source.has_time), point].astype(float)
        shape = (self.source.frame_count, *self.source.shape)
        if len(coords) != 4 or coords[0] % 1 or not ((coords >= -0.5) & (coords <= np.subtract(shape, 0.5))).all():
            raise RootsegError(f"{self.source.source}: {point} is no t, z, y, x in its {shape} voxels, counted from 0.")
        return coords

    def settled_at(self, t: int) -> Candidates:
        """Return the nuclei that count at a time point, and no others."""
        if (frame := self.frames[t]) is self.candidates[t]:
            return corrected(frame, self.threshold, (), self.source)
        return frame

    def row_at(self, point: Sequence[float], reach: float = 0) -> int | None:
        """Return the row of `points` whose label holds (t, z, y, x), or else that is centred within `reach`."""
        t, *coords = self.checked_point(point)
        row = int(rows_at(self.settled_at(int(t)), np.array([coords]), reach, self.source)[0])
        return None if row < 0 else sum(self.counts[: int(t)]) + row

    def rows_of(self, points: Sequence[Sequence[float]] | np.ndarray) -> np.ndarray:
        """Like `row_at`, for points that must each be on a nucleus."""
        coords = np.reshape([self.checked_point(point) for point in points], (-1, 4))
        rows = np.empty(len(coords), int)
        for t in np.unique(coords[:, 0]).astype(int).tolist():
            own = rows_at(self.settled_at(t), coords[coords[:, 0] == t, 1:], self.radius, self.source)
            if (own < 0).any():
                point = coords[coords[:, 0] == t][own.argmin()].tolist()
                raise RootsegError(
                    f"{self.source.source}: there is no nucleus at {point}, which is t, z, y, x in voxels."
                )
            rows[coords[:, 0] == t] = sum(self.counts[:t]) + own
        return rows

    @property
    def counts(self) -> list[int]:
        """The number of nuclei at each time point."""
        return [frame.count(self.threshold) for frame in self.frames]

    @property
    def points(self) -> np.ndarray:
        """The centroids of the labels, as (n, 4) rows of t, z, y, x, in voxels counted from 0."""
        centres = np.vstack([frame.centres(self.threshold) for frame in self.frames])
        return np.column_stack([np.repeat(np.arange(len(self.frames)), self.counts), centres])

    @property
    def scores(self) -> np.ndarray:
        return np.concatenate([frame.scores[frame.kept(self.threshold)] for frame in self.frames])

    @property
    def marks(self) -> np.ndarray:
        """The nuclei as annotations, each a sphere of its label's volume."""
        added = [frame.added()[frame.kept(self.threshold)] for frame in self.frames]
        return new_marks(self.points, sphere_diameter(self.volumes) / 2, self.scores, ~np.concatenate(added))

    @property
    def label_values(self) -> np.ndarray:
        """The value of each nucleus in `labels`. They start from 1 at each time point."""
        return np.concatenate([np.arange(1, count + 1) for count in self.counts])

    @property
    def volumes(self) -> np.ndarray:
        """The volume of each label, in the stack's unit cubed."""
        sizes = np.concatenate([frame.voxel_counts(self.threshold) for frame in self.frames])
        return sizes * math.prod(self.source.spacing)

    @property
    def intensities(self) -> dict[int, np.ndarray]:
        """The mean value of each label in each channel, by the channel's number."""
        means = np.vstack([frame.means(self.threshold)[:, 3:] for frame in self.frames])
        return dict(zip(self.source.channels_at(0), means.T, strict=True))

    @property
    def labels(self) -> np.ndarray:
        """The label image, in the shape of the stack, as a new array."""
        return np.asarray(self.lazy_labels)

    @property
    def lazy_labels(self) -> LazyArray:
        """The label image, which is unpacked only where it is read."""
        frames = [frame.labels(self.threshold) for frame in self.frames]
        return stacked(frames) if self.source.has_time else frames[0]

    @property
    def debris(self) -> np.ndarray:
        """Like `points`, for what would count if it lay in the tissue."""
        left = [each.moments[(each.scores >= self.threshold) & ~each.in_tissue] for each in self.candidates]
        return np.vstack([np.insert(each[:, 1:4] / each[:, :1], 0, t, 1) for t, each in enumerate(left)])

    @cached_property
    def timeline(self) -> Timeline:
        """The nuclei as events, with their places in the root."""
        return find_events(self.points, self.source, 2 * self.radius, **self.link_settings)

    @cached_property
    def census(self) -> Census:
        """The measures and the classes of each nucleus, and any lineages."""
        return self.take_census(silent)

    def take_census(self, progress: Progress) -> Census:
        frames = [self.settled_at(t) for t in range(len(self.candidates))]
        return Census.of(self.timeline, frames, self.measuring, progress).under(self.scheme, self.corrections)

    def measured(self, scheme: Scheme | None = None, **options: Any) -> Self:
        """Return this result with other classes and zones, or other options: `shell`, `fading` and `lineages`."""
        measuring = MeasureOptions.checked(**dict(self.measuring) | options)
        return replace(self, scheme=scheme or self.scheme, measuring=measuring)

    def linked(self, **settings: Any) -> Self:
        """Return this result with other settings for its `timeline`. They are those of `find_events`."""
        LinkOptions.checked(**{name: value for name, value in settings.items() if name != "edits"})
        return replace(self, link_settings=settings)

    @property
    def shows_tissue(self) -> bool:
        return any(frame.outline is not None for frame in self.candidates)

    @property
    def outline(self) -> Volume:
        """The tissue, in voxels of about half a diameter. Where the stack shows none, it is everywhere."""
        shapes = (frame.outline.shape for frame in self.candidates if frame.outline is not None)
        stack = self.source
        shape = next(shapes, outline_shape(grid_shape(stack.shape, stack.spacing, self.diameter or np.inf)))
        frames = np.stack([np.ones(shape, bool) if each.outline is None else each.outline for each in self.candidates])
        return stack.covered_by(frames if stack.has_time else frames[0])

    def with_outline(self, outline: np.ndarray) -> Self:
        """Keep only the nuclei inside `outline`, a ([t,] z, y, x) mask of any size that covers the stack."""
        frames = np.asarray(outline) != 0
        if frames.ndim not in (3, 4) or (frames.ndim == 4 and len(frames) != len(self.candidates)):
            raise RootsegError(f"An outline of the shape {frames.shape} doesn't fit {self.source.source}.")
        frames = np.broadcast_to(frames, (len(self.candidates), *frames.shape[-3:]))
        pairs = zip(self.candidates, frames, strict=True)
        outlined = (replace(each, outline=None if own.all() else own, seen_tissue=None) for each, own in pairs)
        return replace(self, candidates=tuple(outlined))


@dataclass(frozen=True, eq=False)
class LinkedMarks(Result):
    """Annotations, or another program's points, linked and measured."""

    task = "nuclei"

    marks: np.ndarray
    census: Census

    @classmethod
    def of(
        cls,
        marks: np.ndarray,
        volume: Volume,
        diameter: float | None,
        measuring: MeasureOptions,
        scheme: Scheme,
        corrections: Sequence[Correction] = (),
        progress: Progress = silent,
        **settings: Any,
    ) -> Self:
        """Each is measured as a sphere. By default the diameter is that of the marks' spheres."""
        if diameter is None and not np.isfinite(marks["radius"]).any():
            raise RootsegError(
                f"{volume.source}: its points have no radius. Enter the nuclei's diameter, or give --diameter."
            )
        started = time.perf_counter()
        diameter = 2 * float(np.nanmedian(marks["radius"])) if diameter is None else diameter
        timeline = find_events(marks["place"], volume, diameter, progress=portion(progress, 0, 0.5), **settings)
        radii = np.nan_to_num(marks["radius"], nan=diameter / 2)
        empty = Candidates.none(volume.shape, len(volume.channels_at(0)))
        frames = [
            with_spheres(empty, marks["place"][rows, 1:], radii[rows], volume, t)
            for t, rows in enumerate(timeline.rows_by_time)
        ]
        own = tuple(each for each in corrections if each.kind not in OF_SHAPES)
        census = Census.of(timeline, frames, measuring, portion(progress, 0.5, 1)).under(scheme, own)
        run = Run("none", "", "cpu", None, time.perf_counter() - started)
        return cls(volume, run, 0, marks, census, corrections=own)

    @property
    def timeline(self) -> Timeline:
        return self.census.timeline

    def take_census(self, _progress: Progress) -> Census:
        return self.census
