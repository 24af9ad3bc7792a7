"""The root that a stack shows. It is taken from the image alone, so it is the same for all points on that image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from napari_rootseg.io.volume import MILLIMETRES, Volume
from napari_rootseg.nuclei.events.axis import Axis, find_axis
from napari_rootseg.nuclei.events.thumbnails import Thumbnails
from napari_rootseg.progress import Progress

_CELL_MM = 0.007  # A root's tissue is seen at the size of a meristem's cell, or of so many pixels.
_CELL_PIXELS = 4
_STEADY_FRAMES = 7
_TISSUE_SAMPLES = 10_000

_known: WeakKeyDictionary[Volume, list["RootFrame"]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class RootFrame:
    """One time point. Lengths are in the stack's unit.

    Attributes
    ----------
    axis
        Or why there is none.
    tissue : (n, 3) array
        Points that fill the tissue evenly. Each stands for the `sample_volume`.
    step
        How far the image has moved since the time point before, where it shows that.
    """

    axis: Axis | str
    tissue: np.ndarray
    sample_volume: float
    step: np.ndarray | None


def root_frames(volume: Volume, outlines: Sequence[np.ndarray | None], progress: Progress) -> list[RootFrame]:
    """Any `outlines` stand in for the tissue that the image shows."""
    if not outlines and volume in _known:
        return _known[volume]
    cell = max(_CELL_MM / MILLIMETRES[volume.unit], _CELL_PIXELS * min(volume.spacing))
    thumbnails = Thumbnails(volume, np.empty((0, 4)), cell)
    extent = np.multiply(volume.shape, volume.spacing)
    corner = -np.divide(volume.spacing, 2)
    rng = np.random.default_rng(0)
    frames = []
    for t in range(volume.frame_count):
        step = thumbnails.shift(t) if t else None
        tissue = outlines[t] if outlines and outlines[t] is not None else thumbnails.tissue(t)
        voxel = extent / (1 if tissue is None else tissue.shape)
        axis = find_axis(tissue, voxel, cell)
        filled = np.empty((0, 3)) if tissue is None else np.argwhere(tissue)
        chosen = filled[np.linspace(0, len(filled) - 1, _TISSUE_SAMPLES if len(filled) else 0).astype(int)]
        frames.append(
            RootFrame(
                axis if isinstance(axis, str) else axis.moved(corner),
                ((chosen + rng.random(chosen.shape)) * voxel + corner).astype(np.float32),
                len(filled) * voxel.prod() / _TISSUE_SAMPLES,
                None if step is None else step * cell,
            )
        )
        progress((t + 1) / volume.frame_count)
    frames = _steadied(frames, cell)
    if not outlines:
        _known[volume] = frames
    return frames


def _steadied(frames: list[RootFrame], cell: float) -> list[RootFrame]:
    """The tip is seen only to a coarse voxel, and its jumps would pass for velocities. A larger jump is a real one."""
    axes = {t: frame.axis for t, frame in enumerate(frames) if isinstance(frame.axis, Axis)}
    if len(axes) < 4:
        return frames
    times = np.array(list(axes))
    drift = np.cumsum([np.zeros(3) if frame.step is None else frame.step for frame in frames], 0)
    tips = np.array([axis.points[0] for axis in axes.values()]) - drift[times]
    steadied = list(frames)
    for t, tip in zip(times.tolist(), tips, strict=True):
        near = np.argsort(np.abs(times - t), kind="stable")[:_STEADY_FRAMES]
        first, second = near[np.array(np.triu_indices(len(near), 1))]
        slope = np.median((tips[first] - tips[second]) / (times[first] - times[second])[:, None], axis=0)
        shift = np.median(tips[near] + np.outer(t - times[near], slope), axis=0) - tip
        if np.linalg.norm(shift) < 0.7 * cell:
            steadied[t] = replace(frames[t], axis=axes[t].moved(shift))
    return steadied
