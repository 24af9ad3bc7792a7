"""What the network sees at each candidate, and the scores that a classifier makes of that."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from napari_rootseg.engine.classifier import Classifier
from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.runner import Runner
from napari_rootseg.engine.tiling import Block
from napari_rootseg.io.lazy import box_start, holds, whole_box, within
from napari_rootseg.io.resample import convert_points
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.detect.candidates import Candidates
from napari_rootseg.nuclei.detect.inputs import compress
from napari_rootseg.nuclei.detect.network import Survey, block_image, surveyed_blocks
from napari_rootseg.nuclei.detect.upright import upright, upright_order
from napari_rootseg.nuclei.grid import VOXEL_SIZE, grid_shape
from napari_rootseg.progress import Progress, portion, silent

# The size and the brightness count as so many of the network's features, which it has learnt to make blind to both.
_SIZE_EMPHASIS, _BRIGHTNESS_EMPHASIS = 160, 80
_BRIGHTNESS = slice(1, 2)  # The input that is scaled by the neighbours.


def features_of(
    runner: Runner, volume: Volume, frames: Sequence[Candidates], diameter: float, most: float, progress: Progress
) -> list[np.ndarray | None]:
    """Return for each time point a row for each candidate, or None. Blocks have up to `most` voxels."""
    turned = upright(volume)
    grid = grid_shape(turned.shape, turned.spacing, diameter)
    order = list(upright_order(volume.spacing))
    points = [
        convert_points(frame.all_centres()[:, order], turned.shape, grid).clip(0, np.subtract(grid, 1))
        for frame in frames
    ]
    times = [t for t, frame in enumerate(frames) if len(frame.scores)]
    blocks = surveyed_blocks(runner, volume, times, diameter, portion(progress, 0, 0.05), most)
    rows = [np.flatnonzero(holds(block.core, np.rint(points[block.t]))) for block, _ in blocks]
    items = [(*block, points[block[0].t][own]) for block, own in zip(blocks, rows, strict=True) if len(own)]
    described = runner.all(functools.partial(_describe, diameter=diameter), volume, items, portion(progress, 0.05, 1))
    features: list[np.ndarray | None] = [None] * len(frames)
    for t in times:
        parts = [
            (own, part)
            for (block, _, _), own, part in zip(items, filter(len, rows), described, strict=True)
            if block.t == t
        ]
        seen = np.vstack([part for _, part in parts])[np.argsort(np.concatenate([own for own, _ in parts]))]
        features[t] = _with_sizes(seen, frames[t], volume.spacing_mm)
    return features


def classified(frame: Candidates, features: np.ndarray | None, classifiers: Sequence[Classifier]) -> Candidates:
    if features is None:
        return frame
    return frame.shifted(np.sum([each.shifts(features) for each in classifiers], axis=0))


def features_on_grid(image: np.ndarray, found: Candidates, diameter_mm: float, engine: Engine) -> np.ndarray | None:
    """`image` is from `to_grid`, and `found` are its candidates."""
    if not len(found.scores):
        return None
    seen = engine.describe(compress(image.copy()), found.all_centres(), silent, whole_box(found.shape))
    return _with_sizes(seen, found, np.multiply(VOXEL_SIZE, diameter_mm))


def classified_on_grid(image: np.ndarray, found: Candidates, diameter_mm: float, engine: Engine) -> Candidates:
    if not engine.classifiers:
        return found
    return classified(found, features_on_grid(image, found, diameter_mm, engine), engine.classifiers)


def _with_sizes(seen: np.ndarray, frame: Candidates, voxel_mm: ArrayLike) -> np.ndarray:
    """Sizes are physical, as the estimate of the diameter moves with the share of false bodies."""
    sizes = np.log(frame.moments[:, :1] * np.prod(voxel_mm))
    brightness = np.repeat(seen[:, _BRIGHTNESS], _BRIGHTNESS_EMPHASIS, 1)
    return np.hstack([seen, np.repeat(sizes, _SIZE_EMPHASIS, 1), brightness], dtype=np.float32)


def _describe(
    volume: Volume, engine: Engine, item: tuple[Block, Survey | None, np.ndarray], progress: Progress, diameter: float
) -> np.ndarray:
    block, known, points = item
    volume = upright(volume)
    image = block_image(volume.view(block.t), grid_shape(volume.shape, volume.spacing, diameter), block, known, engine)
    return engine.describe(
        compress(image), points - box_start(block.window), progress, within(block.around, block.window)
    )
