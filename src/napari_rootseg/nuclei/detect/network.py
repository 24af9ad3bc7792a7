"""Running the network on a block of a stack, or on a small image."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.runner import Runner
from napari_rootseg.engine.tiling import Block, blocks_of
from napari_rootseg.io.lazy import whole_box, within
from napari_rootseg.io.volume import Shape, Triple, Volume, as_shape
from napari_rootseg.nuclei.detect.blocks import BlockDetections, joined, judged
from napari_rootseg.nuclei.detect.candidates import Candidates
from napari_rootseg.nuclei.detect.decode import Maps, to_fixed_point
from napari_rootseg.nuclei.detect.inputs import Scaling, compress, is_local, scaling_for
from napari_rootseg.nuclei.detect.noise import GRAINY, Noise
from napari_rootseg.nuclei.detect.options import DetectOptions, Method
from napari_rootseg.nuclei.detect.splitting import mean_in, part_of, split
from napari_rootseg.nuclei.detect.upright import upright
from napari_rootseg.nuclei.grid import VOXEL_SIZE, grid_shape
from napari_rootseg.nuclei.targets import INSIDE
from napari_rootseg.progress import Progress, portion, silent

_MARGIN = 2  # Diameters. No voxel belongs to a peak that is farther away.


@dataclass(frozen=True)
class Survey:
    """What the blocks of a time point must know of the whole of it."""

    scaling: Scaling
    noise: Noise | None


def survey(volume: Volume, engine: Engine, t: int, _progress: Progress, diameter: float) -> Survey:
    volume = upright(volume)
    frame = volume.view(t)
    grid = grid_shape(volume.shape, volume.spacing, diameter)
    return Survey(scaling_for(engine.architecture).of(frame, grid), _noise(frame, engine))


def surveyed_blocks(
    runner: Runner, volume: Volume, times: list[int], diameter: float, progress: Progress, most: float
) -> list[tuple[Block, Survey | None]]:
    turned = upright(volume)
    network = runner.model.description.network
    grid = grid_shape(turned.shape, turned.spacing, diameter)
    blocks = [block for t in times for block in blocks_of(t, grid, network, np.divide(_MARGIN, VOXEL_SIZE), most)]
    surveys = {}
    if len(blocks) > len(times):
        work = functools.partial(survey, diameter=diameter)
        surveys = dict(zip(times, runner.all(work, volume, times, progress), strict=True))
    return [(block, surveys.get(block.t)) for block in blocks]


def block_image(frame: Any, grid: Shape, block: Block, known: Survey | None, engine: Engine) -> np.ndarray:
    return known.scaling.read(frame, grid, block.window) if known else to_grid(frame, grid, engine)


def find_in_block(
    volume: Volume,
    engine: Engine,
    item: tuple[Block, Survey | None],
    progress: Progress,
    diameter: float,
    options: DetectOptions,
) -> BlockDetections:
    """A block that is a whole time point needs no survey."""
    volume = upright(volume)
    (block, known), grid = item, grid_shape(volume.shape, volume.spacing, diameter)
    frame = volume.view(block.t)
    voxel = np.divide(volume.spacing, diameter)
    image = block_image(frame, grid, block, known, engine)
    maps = _maps(image, block, grid, volume.shape, engine, portion(progress, 0, 0.9))
    del image
    channels = list((volume.channels_at(block.t) | {volume.channel or 0: frame}).values())
    if options.method is Method.UNET_WATERSHED:
        inside = np.asarray(maps.probability(INSIDE, volume.shape))
        labels = split(inside >= 0.5, voxel, options.smallest)
        part = replace(part_of(labels, mean_in(labels, inside), voxel, channels), tissue=maps.tissue())
    else:
        part = maps.part(channels)
    return judged(part, frame, voxel, known.noise if known else _noise(frame, engine))


def to_grid(frame: Any, grid: Shape, engine: Engine) -> np.ndarray:
    """Return the channels that `engine` takes, before they are compressed."""
    return scaling_for(engine.architecture).scaled(frame, grid)


def find_candidates(frame: np.ndarray, spacing: Triple, diameter: float, engine: Engine) -> Candidates:
    """Search a small float32 image."""
    shape = as_shape(frame.shape)
    grid = grid_shape(shape, spacing, diameter)
    part = judged(
        _whole_part(to_grid(frame, grid, engine), shape, engine),
        frame,
        np.divide(spacing, diameter),
        _noise(frame, engine),
    )
    return joined([part], shape, grid, 0)


def candidates_on_grid(image: np.ndarray, engine: Engine) -> Candidates:
    """Search an `image` from `to_grid`, which is overwritten."""
    grid = as_shape(image.shape[1:])
    return joined([_whole_part(image, grid, engine)], grid, grid, 0)


def _noise(frame: Any, engine: Engine) -> Noise | None:
    noise = Noise.of(frame)
    return None if noise and not noise.is_white and engine.facts.get(GRAINY) else noise


def _whole_part(image: np.ndarray, shape: Shape, engine: Engine) -> BlockDetections:
    box = whole_box(grid := as_shape(image.shape[1:]))
    return _maps(image, Block(0, box, box, box), grid, shape, engine, silent).part(())


def _maps(image: np.ndarray, block: Block, grid: Shape, shape: Shape, engine: Engine, progress: Progress) -> Maps:
    values = engine.predict(compress(image), to_fixed_point, progress, within(block.around, block.window))
    return Maps(values, block, grid, shape, is_local(engine.architecture))
