"""Drawing on the labels of one time point, without unpacking more of them than is drawn on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from napari_rootseg.io.lazy import Box, box_shape, box_start, within
from napari_rootseg.nuclei.detect.candidates import Candidates, Slab, labels_of, moments_of


class Canvas:
    """All of the `nuclei` count. There is room for `more` labels. `centres` are in voxels, by label less one."""

    def __init__(self, nuclei: Candidates, more: int, channels: Sequence[Any]) -> None:
        self._nuclei = nuclei
        self._channels = channels
        self.count = len(nuclei.scores)
        self._base = labels_of(nuclei.slabs, np.arange(self.count + 1, dtype=np.uint32), nuclei.shape)
        self._moments = np.pad(nuclei.moments, ((0, more), (0, 0)))
        self._scores = np.pad(nuclei.scores, (0, more))
        self._is_added = np.pad(nuclei.added(), (0, more))
        self.centres = np.pad(nuclei.all_centres(), ((0, more), (0, 0)))
        self._patches: list[tuple[Box, np.ndarray]] = []
        self._corners = np.empty((0, 2, 3), int)

    def read(self, box: Box) -> np.ndarray:
        labels = self._base[box]
        lows = np.maximum(self._corners[:, 0], box_start(box))
        highs = np.minimum(self._corners[:, 1], box_start(box) + labels.shape)
        for index in np.flatnonzero((lows < highs).all(1)):
            own, patch = self._patches[index]
            shared = tuple(map(slice, lows[index], highs[index]))
            labels[within(shared, box)] = patch[within(shared, own)]
        return labels

    def size(self, label: int) -> float:
        return float(self._moments[label - 1, 0])

    def new_label(self, centre: np.ndarray, part_of: int = 0) -> int:
        """It is the user's own, unless it is a `part_of` another."""
        self.centres[self.count] = centre
        self._scores[self.count] = self._scores[part_of - 1] if part_of else 1
        self._is_added[self.count] = self._is_added[part_of - 1] if part_of else True
        self.count += 1
        return self.count

    def paint(self, box: Box, before: np.ndarray, after: np.ndarray) -> None:
        present = np.union1d(np.union1d(before, after), [0])
        for sign, labels in ((-1, before), (1, after)):
            own = np.searchsorted(present, labels)
            self._moments[present[1:] - 1] += sign * moments_of(own, box, len(present) - 1, self._channels)
        self._patches.append((box, after))
        self._corners = np.vstack([self._corners, [[box_start(box), box_start(box) + box_shape(box)]]])

    def finished(self) -> Candidates:
        """A label may have been left without a voxel."""
        slabs = list(self._nuclei.slabs)
        for box, labels in self._patches:
            numbers = np.unique(labels)
            slabs.append(Slab.pack(box, np.searchsorted(numbers, labels), numbers))
        used = slice(self.count)
        return replace(
            self._nuclei,
            scores=self._scores[used],
            coords=self.centres[used],
            moments=self._moments[used],
            slabs=slabs,
            is_added=self._is_added[used],
        )
