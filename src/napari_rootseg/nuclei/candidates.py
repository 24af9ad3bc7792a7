"""Every nucleus that some threshold would keep in one time point, so that moving the threshold is only a look-up."""

from dataclasses import dataclass
from typing import Self

import imagecodecs
import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.stacks.volume import Shape, whole

_MERGE_DISTANCE = 0.5  # Diameters. A rejected centre this near a kept one is a part of the same nucleus.


@dataclass(frozen=True, eq=False)
class Candidates:
    """Candidates in order of falling score, so that any threshold keeps the first few, and labels never change.

    Attributes
    ----------
    centres : (n, 3) array
        In voxels.
    sizes : (n,) array
        The number of voxels of each.
    hosts : (n, k) array
        For each candidate, itself and then those that may take over its voxels, nearest first. Padded with n.
    """

    shape: Shape
    centres: np.ndarray
    scores: np.ndarray
    sizes: np.ndarray
    hosts: np.ndarray
    packed_labels: bytes

    @classmethod
    def pack(
        cls, centres: np.ndarray, scores: np.ndarray, sizes: np.ndarray, labels: np.ndarray, voxel: np.ndarray
    ) -> Self:
        """`voxel` is the voxel size in diameters. Labels are compressed, as a time-lapse holds hundreds of them."""
        _, hosts = KDTree(centres * voxel).query(centres * voxel, k=6, distance_upper_bound=_MERGE_DISTANCE)
        labels = labels.astype(_label_type(len(scores)), copy=False)
        return cls(whole(labels.shape), centres, scores, sizes, hosts, bytes(imagecodecs.zstd_encode(labels, level=1)))

    @classmethod
    def none(cls, shape: Shape) -> Self:
        return cls.pack(np.empty((0, 3)), np.empty(0), np.empty(0), np.zeros(shape, np.uint16), np.ones(3))

    @property
    def label_type(self) -> type[np.unsignedinteger]:
        return _label_type(len(self.scores))

    def count(self, threshold: float) -> int:
        return int((self.scores >= threshold).sum())

    def voxel_counts(self, threshold: float) -> np.ndarray:
        """The size of each nucleus that is kept."""
        return np.bincount(self._final_labels(threshold)[1:], self.sizes, self.count(threshold) + 1)[1:]

    def labels(self, threshold: float) -> np.ndarray:
        stored = np.frombuffer(imagecodecs.zstd_decode(self.packed_labels), self.label_type)
        return self._final_labels(threshold)[stored.reshape(self.shape)]

    def _final_labels(self, threshold: float) -> np.ndarray:
        """Return the label that each candidate's voxels end up with, after a 0 for the background."""
        kept = self.hosts < self.count(threshold)
        nearest = self.hosts[np.arange(len(kept)), kept.argmax(1)]
        return np.r_[0, np.where(kept.any(1), nearest + 1, 0)].astype(self.label_type)


def _label_type(count: int) -> type[np.unsignedinteger]:
    return np.uint16 if count < 1 << 16 else np.uint32
