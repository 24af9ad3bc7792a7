"""What is found in one block, and joining the blocks of a time point."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_rootseg.nuclei.candidates import Candidates, Slab
from napari_rootseg.nuclei.noise import Noise
from napari_rootseg.nuclei.outline import is_debris, outline_from, outline_shape
from napari_rootseg.stacks.lazy import Box
from napari_rootseg.stacks.volume import Shape

_SURE = 0.5


@dataclass(frozen=True, eq=False)
class Part:
    """A nucleus that crosses a border between blocks is seen by both, with the same key. It is the `own` one of one.

    The other attributes are those of `Candidates`, for the voxels in the block's core.
    """

    keys: np.ndarray
    own: np.ndarray
    scores: np.ndarray
    places: np.ndarray
    moments: np.ndarray
    slabs: Sequence[Slab]
    tissue: tuple[Box, np.ndarray] | None = None
    is_noise: bool = False


def judged(part: Part, frame: Any, voxel: np.ndarray, noise: Noise | None) -> Part:
    """Return `part`, saying whether the `noise` of its frame is all that it found."""
    best = part.moments[np.argsort(-part.scores)]
    best = best[best[:, 0] > 0]
    return replace(part, is_noise=noise is not None and noise.explains(frame, best[:, 1:4] / best[:, :1], voxel))


def joined(parts: Sequence[Part], shape: Shape, grid: Shape, channels: int) -> Candidates:
    if all(part.is_noise for part in parts):
        return Candidates.none(shape, channels)
    keys, scores, places = (
        np.concatenate([getattr(part, name)[part.own] for part in parts]) for name in ("keys", "scores", "places")
    )
    order = np.argsort(keys)
    keys, moments, slabs = keys[order], np.zeros((len(keys) + 1, 4 + channels)), []
    for part in parts:
        at = np.searchsorted(keys, part.keys)
        numbers = np.r_[0, (at + 1) * (np.r_[keys, -1][at] == part.keys)]
        np.add.at(moments, numbers[1:], part.moments)
        slabs += [replace(slab, numbers=numbers) for slab in part.slabs]
    found = Candidates(shape, scores[order], places[order], moments[1:], slabs).ranked()
    tissue = np.zeros(outline_shape(grid), np.float16)
    for box, values in (part.tissue for part in parts if part.tissue):
        tissue[box] = values
    outlined = replace(found, outline=outline_from(tissue))
    return outlined if is_debris(found.places[~outlined.in_tissue & (found.scores >= _SURE)]) else found
