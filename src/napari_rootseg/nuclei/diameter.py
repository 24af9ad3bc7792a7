"""Estimating the nucleus diameter: try the network at many scales, then measure what it finds at the best."""

import math
from typing import Any

import numpy as np
from scipy import ndimage

from napari_rootseg.nuclei.network_parts import find_candidates
from napari_rootseg.nuclei.voxels import sphere_diameter
from napari_rootseg.progress import Progress, nth, portion
from napari_rootseg.stacks.intensity import bright_level
from napari_rootseg.stacks.lazy import mapped
from napari_rootseg.stacks.resample import resample, resampled
from napari_rootseg.stacks.volume import Triple, Volume, triple, whole
from napari_rootseg.unet.engine import Engine
from napari_rootseg.unet.runner import Runner

_FEWEST_VOXELS = (1.2, 4, 4)  # Across a nucleus. In fewer, grains of noise pass for nuclei.
_SCALE_STEP = 1.5
_WINDOW = np.array([5, 11, 11])  # The part of a frame that is looked at, in diameters.
_SURE = 0.5
_PROBED_FRAMES = 3
_MOST_HELD, _THUMBNAIL_VOXELS = 30_000_000, 1_000_000


def estimate_with(runner: Runner, stack: Volume, progress: Progress) -> float | None:
    return runner.all(_as_piece, stack, [None], progress)[0]


def _as_piece(stack: Volume, engine: Engine, _item: None, progress: Progress) -> float | None:
    return estimate_diameter(stack, engine, progress)


def estimate_diameter(stack: Volume, engine: Engine, progress: Progress) -> float | None:
    """Return the median diameter of a sphere of a nucleus's volume, or None if no nucleus is seen at any scale."""
    spread = np.linspace(0, stack.frame_count - 1, _PROBED_FRAMES).round().astype(int).tolist()
    estimates: list[float] = []
    # Further time points are looked at only while nothing has been found.
    for index, t in enumerate(dict.fromkeys([*spread, *range(stack.frame_count)])):
        if estimates and t not in spread:
            break
        share = nth(progress, index, len(set(spread))) if t in spread else portion(progress, 1, 1)
        if (estimate := _Probe(stack.view(t), stack.spacing, engine).diameter(share)) is not None:
            estimates.append(estimate)
    # Rounded as it is shown, so that typing it in repeats the run.
    return float(f"{np.median(estimates):.3g}") if estimates else None


class _Probe:
    """Looks at the brightest part of one frame, at any scale."""

    def __init__(self, frame: Any, spacing: Triple, engine: Engine) -> None:
        self._engine = engine
        self._extent = np.multiply(frame.shape, spacing)
        self._pixel = max(spacing[1:])
        self._smallest = float(np.multiply(_FEWEST_VOXELS, spacing).max())
        bright = bright_level(frame)
        self._pyramid: list[Any] = [mapped(frame, lambda values: np.minimum(values, bright))]
        while min((finer := self._pyramid[-1]).shape[1:]) > 32:
            voxel = 2 * max(self._extent[1:] / finer.shape[1:])
            shape = whole(np.minimum(self._extent / voxel, frame.shape))
            # The fine levels of a huge frame are read only in the window that is looked at.
            source = finer if isinstance(finer, np.ndarray) else self._pyramid[0]
            self._pyramid.append(resampled(source, shape) if math.prod(shape) > _MOST_HELD else resample(source, shape))

    def diameter(self, progress: Progress) -> float | None:
        steps = math.log(min(self._extent[1:]) / 1.5 / self._smallest, _SCALE_STEP)
        scales = self._smallest * _SCALE_STEP ** np.arange(max(0, int(steps)) + 1)
        trials = []
        for index, scale in enumerate(scales):
            trials.append(self._try(scale))
            progress((index + 1) / (len(scales) + 2))
        evidence, diameter = max(trials)
        for _ in range(2):
            if evidence:
                evidence, diameter = self._try(diameter)
        return diameter if evidence else None

    def _try(self, diameter: float) -> tuple[float, float]:
        """Return how strongly the frame shows nuclei of about `diameter`, and how large they measure."""
        level = int(np.clip(math.log2(diameter / self._pixel / 8), 0, len(self._pyramid) - 1))
        image = self._pyramid[level]
        spacing = triple(self._extent / image.shape)
        size = np.minimum(whole(_WINDOW * diameter / spacing), image.shape)
        start = np.clip(self._brightest(diameter) * image.shape - size / 2, 0, image.shape - size).astype(int)
        found = find_candidates(image[tuple(map(slice, start, start + size))], spacing, diameter, self._engine)
        if not found.count(_SURE):
            return 0, diameter
        measured = float(np.median(sphere_diameter(found.voxel_counts(_SURE) * math.prod(spacing))))
        return float((found.scores[found.kept(_SURE)] ** 4).sum()) if measured > 0.8 * self._smallest else 0, measured

    def _brightest(self, diameter: float) -> np.ndarray:
        """Return the middle of the window that holds the most light, as a share of each side."""
        small = (level for level in self._pyramid[2:] if level.size <= _THUMBNAIL_VOXELS)
        thumbnail = np.asarray(next(small, self._pyramid[-1]))
        window = np.minimum(whole(_WINDOW / 2 * diameter * thumbnail.shape / self._extent), thumbnail.shape)
        light = ndimage.uniform_filter(thumbnail - thumbnail.min(), window, mode="constant")
        return (np.array(np.unravel_index(light.argmax(), light.shape)) + 0.5) / light.shape
