"""Every nucleus that some threshold would keep in one time point, so that moving the threshold is only a look-up."""

from dataclasses import dataclass
from typing import Self

import imagecodecs
import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.stacks.volume import Shape, whole

_MERGE_DISTANCE = 0.5  # Diameters. A rejected centre this near a kept one is a part of the same nucleus.
_MOST_HOSTS = 6


@dataclass(frozen=True, eq=False)
class Candidates:
    """Candidates in order of falling score, so that any threshold keeps the first few, and labels never change.

    Attributes
    ----------
    moments : (n, 4) array
        The number of voxels of each, and the sums of their z, y and x.
    hosts : (n, k) array
        For each candidate, itself and then those that may take over its voxels, nearest first. Padded with n.
    packed_labels : bytes
        The label image, compressed, because a time-lapse holds hundreds of them.
    """

    shape: Shape
    scores: np.ndarray
    moments: np.ndarray
    hosts: np.ndarray
    packed_labels: bytes

    @classmethod
    def pack(cls, scores: np.ndarray, places: np.ndarray, moments: np.ndarray, labels: np.ndarray) -> Self:
        """`places` says where each candidate's peak lies, in diameters."""
        _, hosts = KDTree(places).query(places, k=_MOST_HOSTS, distance_upper_bound=_MERGE_DISTANCE)
        packed = imagecodecs.zstd_encode(labels.astype(label_type(len(scores)), copy=False), level=1)  # type: ignore[arg-type]
        return cls(whole(labels.shape), scores, moments, hosts, bytes(packed))

    @classmethod
    def none(cls, shape: Shape) -> Self:
        return cls.pack(np.empty(0), np.empty((0, 3)), np.empty((0, 4)), np.zeros(shape, label_type(0)))

    def count(self, threshold: float) -> int:
        return int((self.scores >= threshold).sum())

    def voxel_counts(self, threshold: float) -> np.ndarray:
        """The size of each nucleus that is kept."""
        return self._merged_moments(threshold)[:, 0]

    def centres(self, threshold: float) -> np.ndarray:
        """The centroid of each nucleus that is kept, in voxels."""
        moments = self._merged_moments(threshold)
        return moments[:, 1:] / moments[:, :1]

    def labels(self, threshold: float) -> np.ndarray:
        stored = np.frombuffer(imagecodecs.zstd_decode(self.packed_labels), label_type(len(self.scores)))
        return self._final_labels(threshold)[stored.reshape(self.shape)]

    def _merged_moments(self, threshold: float) -> np.ndarray:
        merged = np.zeros((self.count(threshold) + 1, 4))
        np.add.at(merged, self._final_labels(threshold)[1:], self.moments)
        return merged[1:]

    def _final_labels(self, threshold: float) -> np.ndarray:
        """Return the label that each candidate's voxels end up with, after a 0 for the background."""
        kept = self.hosts < self.count(threshold)
        nearest = self.hosts[np.arange(len(kept)), kept.argmax(1)]
        return np.r_[0, np.where(kept.any(1), nearest + 1, 0)].astype(label_type(len(self.scores)))


def label_type(count: int) -> type[np.unsignedinteger]:
    return np.uint16 if count < 1 << 16 else np.uint32
