"""What is found in one block, and joining the blocks of a time point."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from napari_rootseg.io.lazy import Box
from napari_rootseg.io.volume import Shape
from napari_rootseg.nuclei.detect.candidates import Candidates, Slab
from napari_rootseg.nuclei.detect.noise import Noise
from napari_rootseg.nuclei.detect.outline import is_debris, outline_from, outline_shape
from napari_rootseg.nuclei.grid import VOXEL_SIZE

_SURE = 0.5
_SPECK, _SPECK_WEIGHT = 0.3, 0.5  # A share of the usual volume, and the logits lost for each e-fold under it.
_AT_BORDER = 0.2  # In diameters.


@dataclass(frozen=True, eq=False)
class BlockDetections:
    """A nucleus that crosses a border between blocks is seen by both, with the same key. It is the `own` one of one.

    The other attributes are those of `Candidates`, for the voxels in the block's core. Scores that are `local` know
    nothing of the rest of the frame.
    """

    keys: np.ndarray
    own: np.ndarray
    scores: np.ndarray
    coords: np.ndarray
    moments: np.ndarray
    slabs: Sequence[Slab]
    tissue: tuple[Box, np.ndarray] | None = None
    is_noise: bool = False
    local: bool = False


def judged(part: BlockDetections, frame: Any, voxel: np.ndarray, noise: Noise | None) -> BlockDetections:
    """Return `part`, saying whether the `noise` of its frame is all that it found."""
    best = part.moments[np.argsort(-part.scores)]
    centres = best[best[:, 0] > 0, 1:4] / best[best[:, 0] > 0, :1]
    return replace(part, is_noise=noise is not None and noise.explains(frame, centres, part.scores, voxel))


def joined(parts: Sequence[BlockDetections], shape: Shape, grid: Shape, channels: int) -> Candidates:
    if all(part.is_noise for part in parts):
        return Candidates.none(shape, channels)
    keys, scores, coords = (
        np.concatenate([getattr(part, name)[part.own] for part in parts]) for name in ("keys", "scores", "coords")
    )
    order = np.argsort(keys)
    keys, moments, slabs = keys[order], np.zeros((len(keys) + 1, 4 + channels)), []
    for part in parts:
        at = np.searchsorted(keys, part.keys)
        numbers = np.r_[0, (at + 1) * (np.r_[keys, -1][at] == part.keys)]
        np.add.at(moments, numbers[1:], part.moments)
        slabs += [replace(slab, numbers=numbers) for slab in part.slabs]
    found = Candidates(shape, scores[order], coords[order], moments[1:], slabs).ranked()
    if parts[0].local:
        found = _compared(found, grid)
    tissue = np.zeros(outline_shape(grid), np.float16)
    for box, values in (part.tissue for part in parts if part.tissue):
        tissue[box] = values
    outlined = replace(found, outline=outline_from(tissue))
    return outlined if is_debris(found.coords[~outlined.in_tissue & (found.scores >= _SURE)]) else found


def _compared(found: Candidates, grid: Shape) -> Candidates:
    """Trust a body less if it is far smaller than the frame's sure nuclei, unless the border has cut it."""
    volumes = found.moments[:, 0]
    is_sure = found.scores >= _SURE
    if not is_sure.any():
        return found
    shortfalls = np.log(np.maximum(_SPECK * np.median(volumes[is_sure]) / volumes, 1))
    from_first = found.coords + np.divide(VOXEL_SIZE, 2)
    is_inner = np.minimum(from_first, np.multiply(grid, VOXEL_SIZE) - from_first).min(1) > _AT_BORDER
    return replace(found, scores=expit(logit(found.scores) - _SPECK_WEIGHT * shortfalls * is_inner)).ranked()
