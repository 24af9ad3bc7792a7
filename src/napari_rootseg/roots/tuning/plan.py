"""From annotated scans and root-free soil to a training plan."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from napari_rootseg.engine.architecture import ZHAO
from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.model import THRESHOLDS
from napari_rootseg.io.lazy import whole_box
from napari_rootseg.io.volume import Volume
from napari_rootseg.roots.grid import Grid
from napari_rootseg.roots.inputs import AXIS, DEPTH, LATER, Survey
from napari_rootseg.roots.pot import Pot
from napari_rootseg.roots.scores import tolerant_counts
from napari_rootseg.roots.segment import check_size, finding_from, predicted
from napari_rootseg.roots.training.examples import RootExamples
from napari_rootseg.roots.training.loss import root_loss_for
from napari_rootseg.roots.training.targets import ROOT, SOIL, UNKNOWN
from napari_rootseg.roots.tuning.examples import CROP, ScanExamples, TrainingVolume
from napari_rootseg.roots.tuning.options import RootOptions
from napari_rootseg.roots.tuning.sources import LabelledScan
from napari_rootseg.scoring import f1_score
from napari_rootseg.training.holdout import (
    HELD_OUT_FRACTION,
    AnnotatedFrame,
    cut_between,
    held_out_frames,
    within_budget,
)
from napari_rootseg.training.loop import TrainingSettings
from napari_rootseg.training.options import Start
from napari_rootseg.training.plan import TrainingPlan, Validator
from napari_rootseg.training.sampling import crop_sums

_ENOUGH_ROOT_VOXELS = 500
_LARGEST_CHECKED = (64, 128, 128)
_SIMULATED_CHECKS = 24
_SIMULATED_SHAPE = (24, 56, 56)
_SIMULATED_SPACING = (1.0, 0.27, 0.27)
_NOISE = 0.005


def root_plan(
    data: Sequence[LabelledScan],
    options: RootOptions,
    engine: Engine,
    check: Callable[[], None],
) -> TrainingPlan:
    """`engine` runs the starting model. `check` may raise to stop the work."""
    wanted = {LATER: options.later_scan, DEPTH: options.depth, AXIS: options.axis_distance}
    extra_inputs = tuple(dict.fromkeys([*engine.extra_inputs, *(name for name in wanted if wanted[name])]))
    for labelled in data:
        check_size(labelled.scan)
    annotated, root_free = ([each for each in data if (each.truths is None) == is_soil] for is_soil in (False, True))
    parts = [
        AnnotatedFrame(file, t, int(np.count_nonzero(truth == ROOT)))
        for file, labelled in enumerate(annotated)
        for t, truth in enumerate(labelled.truths or ())
    ]

    def volume_of(part: AnnotatedFrame) -> tuple[TrainingVolume, int]:
        check()
        labelled = annotated[part.file]
        volume = TrainingVolume.of(labelled.scan, part.t, (labelled.truths or ())[part.t], extra_inputs)
        return volume, volume.image.size

    set_aside, where = held_out_frames(parts, _ENOUGH_ROOT_VOXELS)
    volumes, held_out, remarks = within_budget(parts, set_aside, volume_of, options)
    soils = [_on_grid(each.scan, t) for each in root_free for t in range(each.scan.frame_count)]
    if volumes and not held_out and len(coords := np.argwhere(volumes[0].marked())) > 1:
        # A score needs roots, however far the strokes on the soil reach.
        coords = roots if len(roots := np.argwhere(volumes[0].coarse(ROOT))) > 1 else coords
        volumes[0], rest = _split(volumes[0], *cut_between(coords, volumes[0].spacing))
        held_out = [rest]
    if not volumes:
        soils, spare, where = _split_soils(soils, len(root_free) > 1)
        virtual = RootExamples(_SIMULATED_SHAPE, spare, extra_inputs=extra_inputs)
        rng = np.random.default_rng(1000)
        crops = (virtual(rng, _SIMULATED_SHAPE) for _ in range(_SIMULATED_CHECKS))
        held_out = [TrainingVolume(crop.image, crop.truth, _SIMULATED_SPACING) for crop in crops]

    return TrainingPlan(
        ScanExamples(volumes, soils, options, extra_inputs),
        root_loss_for(options),
        TrainingSettings(*CROP[:2], batch_size=4),
        replace(ZHAO if options.start is Start.PAPER else engine.architecture, in_channels=1 + len(extra_inputs)),
        _validator([_fullest_window(volume) for volume in held_out], where, is_simulated=not volumes),
        extra_inputs,
        remarks=remarks,
    )


def _on_grid(scan: Volume, t: int) -> np.ndarray:
    frame = scan.view(t)
    return np.ascontiguousarray(Survey.of(scan, frame).view(frame))


def _split(volume: TrainingVolume, axis: int, cut: int) -> tuple[TrainingVolume, TrainingVolume]:
    shape = volume.image.shape[1:]
    cut = int(np.clip(cut, 1, shape[axis] - 1))
    first, second = (
        tuple(side if index == axis else slice(0, size) for index, size in enumerate(shape))
        for side in (slice(0, cut), slice(cut, shape[axis]))
    )
    return volume.cut(first), volume.cut(second)


def _split_soils(soils: list[np.ndarray], by_file: bool) -> tuple[list[np.ndarray], list[np.ndarray], str]:
    if by_file:
        return soils[:-1], soils[-1:], "the last soil scan"
    cut = max(1, int((1 - HELD_OUT_FRACTION) * len(soils[0])))
    return [soil[:cut] for soil in soils], [soil[cut:] for soil in soils], "the soil's last slices"


def _fullest_window(volume: TrainingVolume) -> TrainingVolume:
    """Validation runs many times, so of a large scan it sees the part with the most marks."""
    sums = crop_sums(volume.marked(), _LARGEST_CHECKED)
    start = np.array(np.unravel_index(sums.argmax(), sums.shape))
    return volume.cut(tuple(map(slice, start, start + _LARGEST_CHECKED)))


def _validator(held_out: Sequence[TrainingVolume], where: str, is_simulated: bool) -> Validator:
    def score(engine: Engine) -> np.ndarray:
        counts = np.zeros((4, len(THRESHOLDS)))
        for volume in held_out:
            image = np.ascontiguousarray(volume.image[: engine.architecture.in_channels])
            grid = Grid.as_it_is(image.shape[1:], volume.spacing)
            finding = finding_from(predicted(engine, image), grid, Pot.everything(grid.scan), engine.architecture)
            percent = np.asarray(finding.percent.lazy()[whole_box(volume.truth.shape)])
            counts += tolerant_counts(percent, volume.truth == ROOT, THRESHOLDS, known=volume.truth != UNKNOWN)
        return f1_score(*counts)

    voxels = sum(int(np.count_nonzero(volume.truth == ROOT)) for volume in held_out)
    what = "virtual roots" if is_simulated else f"{voxels:,} root voxels"
    sees_false = any((volume.truth == SOIL).any() for volume in held_out)
    return Validator(score, f"{what} in {where}", _NOISE, voxels >= _ENOUGH_ROOT_VOXELS, sees_false)
