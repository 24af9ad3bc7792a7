"""Every nucleus that some threshold would keep in one time point, so that moving the threshold is only a look-up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any, Self

import imagecodecs
import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, logit

from napari_rootseg.io.lazy import Box, LazyArray, box_shape, box_start, within
from napari_rootseg.io.volume import Shape, as_shape

_MERGE_DISTANCE = 0.5  # Diameters. A rejected centre this near a kept one is a part of the same nucleus.
_MOST_HOSTS = 6
_OPEN_SLABS = 16


@dataclass(frozen=True, eq=False)
class Slab:
    """The labels in a `box`, compressed, as a time-lapse has thousands. A value stands for its entry in `numbers`."""

    box: Box
    packed: bytes
    numbers: np.ndarray

    @classmethod
    def pack(cls, box: Box, labels: np.ndarray, numbers: np.ndarray) -> Self:
        stored: Any = labels.astype(label_type(len(numbers)), copy=False)
        return cls(box, bytes(imagecodecs.zstd_encode(stored, level=1)), numbers)

    def unpacked(self) -> np.ndarray:
        stored = np.frombuffer(_decoded(self.packed), label_type(len(self.numbers)))
        return stored.reshape(box_shape(self.box))


@lru_cache(_OPEN_SLABS)
def _decoded(packed: bytes) -> bytes:
    """Corrections and side views read the same few slabs again and again."""
    return bytes(imagecodecs.zstd_decode(packed))


@dataclass(frozen=True, eq=False)
class Candidates:
    """Candidates in order of falling score. Those that are kept are labelled in that order.

    Attributes
    ----------
    places : (n, 3) array
        Where each one's peak lies, in diameters.
    moments : (n, 4 + channels) array
        The number of voxels of each, and the sums of their z, y and x and of their values in each channel.
    outline : boolean array, optional
        The tissue, on a coarse grid with the stack's extent. Candidates outside it are debris.
    seen_tissue : boolean array, optional
        Like `outline`, but it leaves nothing out. It gives the root's axis, and a warning.
    is_added : boolean array, optional
        Which a user has added.
    """

    shape: Shape
    scores: np.ndarray
    coords: np.ndarray
    moments: np.ndarray
    slabs: Sequence[Slab] = ()
    outline: np.ndarray | None = None
    seen_tissue: np.ndarray | None = None
    is_added: np.ndarray | None = None

    @classmethod
    def none(cls, shape: Shape, channels: int = 1) -> Self:
        return cls(shape, np.empty(0), np.empty((0, 3)), np.empty((0, 4 + channels)))

    def ranked(self) -> Self:
        """Put candidates in any order into ours, and drop those that got no voxel."""
        order = np.argsort(-self.scores, kind="stable")
        return self._taken(order[self.moments[order, 0] > 0])

    def shifted(self, shifts: np.ndarray) -> Self:
        """Add to the log-odds of the scores. A second peak of one nucleus never gains, nor outlasts the first."""
        if not len(shifts):
            return self
        shifts = np.where(self.is_second_peak, np.minimum(shifts[self.first_peaks], 0), shifts)
        return replace(self, scores=expit(logit(self.scores) + shifts)).ranked()

    def turned(self, order: Sequence[int]) -> Self:
        """Return them with their axes in another `order`."""
        if list(order) == [0, 1, 2]:
            return self
        slabs = [
            Slab.pack(tuple(slab.box[axis] for axis in order), slab.unpacked().transpose(order).copy(), slab.numbers)
            for slab in self.slabs
        ]
        moments = np.c_[self.moments[:, :1], self.moments[:, np.add(order, 1)], self.moments[:, 4:]]
        outline, seen = (None if each is None else each.transpose(order) for each in (self.outline, self.seen_tissue))
        shape = as_shape(np.take(self.shape, order))
        coords = self.coords[:, list(order)]
        return replace(
            self, shape=shape, coords=coords, moments=moments, slabs=slabs, outline=outline, seen_tissue=seen
        )

    @cached_property
    def in_tissue(self) -> np.ndarray:
        if self.outline is None:
            return np.ones(len(self.scores), bool)
        fractions = (self.moments[:, 1:4] / self.moments[:, :1] + 0.5) / self.shape
        return self.outline[*(fractions * self.outline.shape).astype(int).T]

    @property
    def tissue(self) -> np.ndarray | None:
        return self.seen_tissue if self.outline is None else self.outline

    def kept(self, threshold: float) -> np.ndarray:
        return (self.scores >= threshold) & self.in_tissue

    def stray_count(self, threshold: float) -> int:
        """How many count, though they lie outside the tissue that was seen."""
        return self.count(threshold) - replace(self, outline=self.tissue).count(threshold)

    def count(self, threshold: float) -> int:
        return int(self.kept(threshold).sum())

    def voxel_counts(self, threshold: float) -> np.ndarray:
        """The size of each nucleus that is kept."""
        return self._merged_moments(threshold)[:, 0]

    def means(self, threshold: float) -> np.ndarray:
        """For each nucleus that is kept: its centroid in voxels, then its mean in each channel."""
        moments = self._merged_moments(threshold)
        return moments[:, 1:] / moments[:, :1]

    def centres(self, threshold: float) -> np.ndarray:
        return self.means(threshold)[:, :3]

    def all_centres(self) -> np.ndarray:
        return self.moments[:, 1:4] / np.maximum(self.moments[:, :1], 1)

    def added(self) -> np.ndarray:
        return np.zeros(len(self.scores), bool) if self.is_added is None else self.is_added

    def remembered[Value](self, name: str, key: object, make: Callable[[], Value]) -> Value:
        """Return what `make` gave last time under this `name`, if the `key` is the same."""
        known = self._memory.get(name)
        if known is None or known[0] != key:
            known = self._memory[name] = key, make()
        return known[1]

    @cached_property
    def _memory(self) -> dict[str, tuple[object, Any]]:
        return {}

    def labels(self, threshold: float) -> LazyArray:
        return labels_of(self.slabs, self._final_labels(threshold), self.shape)

    def settled(self, threshold: float) -> Self:
        """Return only those that count at `threshold`, each with all the voxels that it has then."""
        kept = self.kept(threshold)
        slabs = _renumbered(self.slabs, self._final_labels(threshold))
        return type(self)(self.shape, self.scores[kept], self.coords[kept], self._merged_moments(threshold), slabs)

    def without(self, rows: np.ndarray) -> Self:
        """Their voxels become background."""
        return self._taken(np.delete(np.arange(len(self.scores)), rows))

    def merged(self, rows: np.ndarray) -> Self:
        """The first of the `rows` takes the voxels of the others."""
        numbers = np.arange(len(self.scores) + 1)
        numbers[rows + 1] = rows[0] + 1
        moments = self.moments.copy()
        moments[rows[0]] = moments[rows].sum(0)
        return replace(self, moments=moments, slabs=_renumbered(self.slabs, numbers)).without(rows[1:])

    def _taken(self, rows: np.ndarray) -> Self:
        numbers = np.zeros(len(self.scores) + 1, int)
        numbers[rows + 1] = np.arange(len(rows)) + 1
        return replace(
            self,
            scores=self.scores[rows],
            coords=self.coords[rows],
            moments=self.moments[rows],
            slabs=_renumbered(self.slabs, numbers),
            is_added=None if self.is_added is None else self.is_added[rows],
        )

    @property
    def first_peaks(self) -> np.ndarray:
        """For each, the best candidate that is so near as to be the same nucleus."""
        return self._hosts.min(1, initial=len(self.scores))

    @property
    def is_second_peak(self) -> np.ndarray:
        return self.first_peaks < np.arange(len(self.scores))

    @cached_property
    def _hosts(self) -> np.ndarray:
        """For each candidate, itself and then those that may take over its voxels, nearest first. Padded with n."""
        return KDTree(self.coords).query(self.coords, k=_MOST_HOSTS, distance_upper_bound=_MERGE_DISTANCE)[1]

    def _merged_moments(self, threshold: float) -> np.ndarray:
        def merge() -> np.ndarray:
            owners = self._final_labels(threshold)[1:]
            count = self.count(threshold) + 1
            return np.column_stack([np.bincount(owners, column, count)[1:] for column in self.moments.T])

        return self.remembered("moments", threshold, merge)

    def _final_labels(self, threshold: float) -> np.ndarray:
        """Return the label that each candidate's voxels end up with, after a 0 for the background."""
        kept = self.kept(threshold)
        own = kept.cumsum() * kept
        if kept.all():
            return np.arange(len(kept) + 1, dtype=label_type(len(kept)))
        offered = np.r_[own, 0][self._hosts]
        taken = np.where(kept, own, offered[np.arange(len(kept)), (offered > 0).argmax(1)])
        return np.r_[0, taken].astype(label_type(len(self.scores)))


def labels_of(slabs: Sequence[Slab], final: np.ndarray, shape: Shape) -> LazyArray:
    """`final` has the label for each of the slabs' numbers. Where slabs overlap, the later one shows."""
    starts = np.reshape([box_start(slab.box) for slab in slabs], (-1, 3)).astype(int)
    stops = starts + np.reshape([box_shape(slab.box) for slab in slabs], (-1, 3)).astype(int)
    numbers = {id(slab.numbers): slab.numbers for slab in slabs}
    table_of = cache(lambda key: final[numbers[key]])

    def read(box: Box) -> np.ndarray:
        labels = np.zeros(box_shape(box), final.dtype)
        lows = np.maximum(starts, box_start(box))
        highs = np.minimum(stops, box_start(box) + labels.shape)
        for index in np.flatnonzero((lows < highs).all(1)).tolist():
            slab = slabs[index]
            shared = tuple(map(slice, lows[index], highs[index]))
            labels[within(shared, box)] = table_of(id(slab.numbers)).take(slab.unpacked()[within(shared, slab.box)])
        return labels

    return LazyArray(shape, final.dtype, read)


def _renumbered(slabs: Sequence[Slab], numbers: np.ndarray) -> list[Slab]:
    """The slabs of one block share their table."""
    tables = {id(slab.numbers): slab.numbers for slab in slabs}
    tables = {key: numbers[table] for key, table in tables.items()}
    return [replace(slab, numbers=tables[id(slab.numbers)]) for slab in slabs]


def label_type(count: int) -> type[np.unsignedinteger]:
    return np.uint16 if count < 1 << 16 else np.uint32


def moments_of(labels: np.ndarray, box: Box, count: int, channels: Sequence[Any]) -> np.ndarray:
    """Return the moments of the `labels` from 1 to `count`, which fill a `box` of the `channels`."""
    flat = np.flatnonzero(labels != 0)
    if not len(flat):
        return np.zeros((count, 4 + len(channels)))
    coords = (axis + side.start for axis, side in zip(np.unravel_index(flat, labels.shape), box, strict=True))
    values = (np.nan_to_num(np.ravel(channel[box])[flat], posinf=0, neginf=0) for channel in channels)
    owners = labels.ravel()[flat].astype(np.intp)
    return np.column_stack([np.bincount(owners, weights, count + 1)[1:] for weights in (None, *coords, *values)])
