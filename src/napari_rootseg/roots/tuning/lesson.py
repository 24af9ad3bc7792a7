"""From annotated scans and root-free soil to a lesson."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_rootseg.roots.grid import Grid
from napari_rootseg.roots.inputs import AXIS, DEPTH, LATER, Survey
from napari_rootseg.roots.pot import Pot
from napari_rootseg.roots.scores import f1_from, tolerant_counts
from napari_rootseg.roots.segment import check_size, finding_from, predicted
from napari_rootseg.roots.training.examples import RootExamples
from napari_rootseg.roots.training.loss import root_loss_for
from napari_rootseg.roots.training.targets import ROOT, SOIL, UNKNOWN
from napari_rootseg.roots.tuning.examples import CROP, ScanExamples, Scene
from napari_rootseg.roots.tuning.options import RootOptions
from napari_rootseg.stacks.lazy import whole_box
from napari_rootseg.stacks.volume import Volume
from napari_rootseg.unet.architecture import ZHAO
from napari_rootseg.unet.engine import Engine
from napari_rootseg.unet.holdout import HELD_OUT_SHARE, Part, cut_between, held_out_parts, within_budget
from napari_rootseg.unet.lesson import Lesson, Yardstick
from napari_rootseg.unet.model import THRESHOLDS
from napari_rootseg.unet.options import Start
from napari_rootseg.unet.sampling import crop_sums
from napari_rootseg.unet.training import TrainingSettings

_ENOUGH_ROOT_VOXELS = 500
_LARGEST_CHECKED = (64, 128, 128)
_VIRTUAL_CHECKS, _VIRTUAL_SHAPE = 24, (24, 56, 56)
_VIRTUAL_SPACING = (1.0, 0.27, 0.27)
_NOISE = 0.005


@dataclass(frozen=True, eq=False)
class Teaching:
    """A scan, and its truth at each time point. With no truth, it is soil without roots."""

    scan: Volume
    truths: Sequence[np.ndarray] | None


def root_lesson(
    data: Sequence[Teaching],
    options: RootOptions,
    engine: Engine,
    known_inputs: Sequence[str],
    check: Callable[[], None],
) -> Lesson:
    """`engine` runs the starting model, whose extra inputs are `known_inputs`. `check` may raise to stop the work."""
    wanted = {LATER: options.later_scan, DEPTH: options.depth, AXIS: options.axis_distance}
    extra_inputs = tuple(dict.fromkeys([*known_inputs, *(name for name in wanted if wanted[name])]))
    for teaching in data:
        check_size(teaching.scan)
    annotated, root_free = ([each for each in data if (each.truths is None) == is_soil] for is_soil in (False, True))
    parts = [
        Part(file, t, int(np.count_nonzero(truth == ROOT)))
        for file, teaching in enumerate(annotated)
        for t, truth in enumerate(teaching.truths or ())
    ]

    def scene_of(part: Part) -> tuple[Scene, int]:
        check()
        teaching = annotated[part.file]
        scene = Scene.of(teaching.scan, part.t, (teaching.truths or ())[part.t], extra_inputs)
        return scene, scene.image.size

    set_aside, where = held_out_parts(parts, _ENOUGH_ROOT_VOXELS)
    scenes, held_out, remarks = within_budget(parts, set_aside, scene_of, options)
    soils = [_on_grid(each.scan, t) for each in root_free for t in range(each.scan.frame_count)]
    if scenes and not held_out and len(places := np.argwhere(scenes[0].marked())) > 1:
        # A score needs roots, however far the strokes on the soil reach.
        places = roots if len(roots := np.argwhere(scenes[0].coarse(ROOT))) > 1 else places
        scenes[0], rest = _split(scenes[0], *cut_between(places, scenes[0].spacing))
        held_out = [rest]
    if not scenes:
        soils, spare, where = _split_soils(soils, len(root_free) > 1)
        virtual, rng = RootExamples(_VIRTUAL_SHAPE, spare, extra_inputs=extra_inputs), np.random.default_rng(1000)
        crops = (virtual(rng, _VIRTUAL_SHAPE) for _ in range(_VIRTUAL_CHECKS))
        held_out = [Scene(crop.image, crop.truth, _VIRTUAL_SPACING) for crop in crops]

    return Lesson(
        ScanExamples(scenes, soils, options, extra_inputs),
        root_loss_for(options),
        TrainingSettings(*CROP[:2], batch_size=4),
        replace(ZHAO if options.start is Start.PAPER else engine.architecture, in_channels=1 + len(extra_inputs)),
        _yardstick([_fullest_window(scene) for scene in held_out], where, is_virtual=not scenes),
        extra_inputs,
        remarks=remarks,
    )


def _on_grid(scan: Volume, t: int) -> np.ndarray:
    frame = scan.view(t)
    return np.ascontiguousarray(Survey.of(scan, frame).view(frame))


def _split(scene: Scene, axis: int, cut: int) -> tuple[Scene, Scene]:
    shape = scene.image.shape[1:]
    cut = int(np.clip(cut, 1, shape[axis] - 1))
    first, second = (
        tuple(side if index == axis else slice(0, size) for index, size in enumerate(shape))
        for side in (slice(0, cut), slice(cut, shape[axis]))
    )
    return scene.cut(first), scene.cut(second)


def _split_soils(soils: list[np.ndarray], by_file: bool) -> tuple[list[np.ndarray], list[np.ndarray], str]:
    if by_file:
        return soils[:-1], soils[-1:], "the last soil scan"
    cut = max(1, int((1 - HELD_OUT_SHARE) * len(soils[0])))
    return [soil[:cut] for soil in soils], [soil[cut:] for soil in soils], "the soil's last slices"


def _fullest_window(scene: Scene) -> Scene:
    """Validation runs many times, so of a large scan it sees the part with the most marks."""
    sums = crop_sums(scene.marked(), _LARGEST_CHECKED)
    start = np.array(np.unravel_index(sums.argmax(), sums.shape))
    return scene.cut(tuple(map(slice, start, start + _LARGEST_CHECKED)))


def _yardstick(held_out: Sequence[Scene], where: str, is_virtual: bool) -> Yardstick:
    def score(engine: Engine) -> np.ndarray:
        counts = np.zeros((4, len(THRESHOLDS)))
        for scene in held_out:
            image = np.ascontiguousarray(scene.image[: engine.architecture.in_channels])
            grid = Grid.as_it_is(image.shape[1:], scene.spacing)
            finding = finding_from(predicted(engine, image), grid, Pot.everything(grid.scan), engine.architecture)
            percent = np.asarray(finding.percent.lazy()[whole_box(scene.truth.shape)])
            counts += tolerant_counts(percent, scene.truth == ROOT, THRESHOLDS, known=scene.truth != UNKNOWN)
        return f1_from(counts)

    voxels = sum(int(np.count_nonzero(scene.truth == ROOT)) for scene in held_out)
    what = "virtual roots" if is_virtual else f"{voxels:,} root voxels"
    sees_false = any((scene.truth == SOIL).any() for scene in held_out)
    return Yardstick(score, f"{what} in {where}", _NOISE, voxels >= _ENOUGH_ROOT_VOXELS, sees_false)
