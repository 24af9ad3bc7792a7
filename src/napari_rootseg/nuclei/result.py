"""The nuclei found in a stack."""

import math
import uuid
from dataclasses import dataclass, replace

import dask.array
import numpy as np

from napari_rootseg.nuclei.candidates import Candidates, label_type
from napari_rootseg.nuclei.marks import new_marks
from napari_rootseg.nuclei.voxels import sphere_diameter
from napari_rootseg.stacks.volume import Volume
from napari_rootseg.unet.result import Result


@dataclass(frozen=True, eq=False)
class NucleiDetection(Result):
    """Nuclei in the stack `source`, ordered by time and then by falling score.

    Attributes
    ----------
    diameter : float or None
        The diameter that was used, in the stack's unit. None if it was to be estimated and no nucleus was seen.
    """

    diameter: float | None
    diameter_is_estimated: bool
    candidates: tuple[Candidates, ...]

    @property
    def counts(self) -> list[int]:
        """The number of nuclei at each time point."""
        return [frame.count(self.threshold) for frame in self.candidates]

    @property
    def points(self) -> np.ndarray:
        """The centroids of the labels, as (n, 4) rows of t, z, y, x, in voxels counted from 0."""
        centres = np.vstack([frame.centres(self.threshold) for frame in self.candidates])
        return np.column_stack([np.repeat(np.arange(len(self.candidates)), self.counts), centres])

    @property
    def scores(self) -> np.ndarray:
        return np.concatenate([frame.scores[: frame.count(self.threshold)] for frame in self.candidates])

    @property
    def marks(self) -> np.ndarray:
        """The nuclei as annotations, each a sphere of its label's volume."""
        return new_marks(self.points, sphere_diameter(self.volumes) / 2, self.scores, detected=True)

    @property
    def label_values(self) -> np.ndarray:
        """The value of each nucleus in `labels`. They start from 1 at each time point."""
        return np.concatenate([np.arange(1, count + 1) for count in self.counts])

    @property
    def volumes(self) -> np.ndarray:
        """The volume of each label, in the stack's unit cubed."""
        sizes = np.concatenate([frame.voxel_counts(self.threshold) for frame in self.candidates])
        return sizes * math.prod(self.source.spacing)

    @property
    def labels(self) -> np.ndarray:
        """The label image, in the shape of the stack, as a new array."""
        return np.asarray(self.labels_volume.data)

    @property
    def labels_volume(self) -> Volume:
        """The label image with its voxel size. For a time-lapse, each time point is unpacked only when it is read."""
        if not self.source.has_time:
            return replace(self.source, data=self.candidates[0].labels(self.threshold))
        dtype = label_type(max(len(frame.scores) for frame in self.candidates))
        chunks = ((1,) * len(self.candidates), *((size,) for size in self.source.shape))

        def unpack(block_id: tuple[int, ...]) -> np.ndarray:
            return self.candidates[block_id[0]].labels(self.threshold).astype(dtype, copy=False)[None]

        name = f"labels-{uuid.uuid4()}"  # Or dask would hash every candidate to make one.
        return replace(
            self.source, data=dask.array.map_blocks(unpack, chunks=chunks, meta=np.empty((0,) * 4, dtype), name=name)
        )
