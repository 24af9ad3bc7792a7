"""From annotated scans and root-free soil to a training plan."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from napari_rootseg.engine.architecture import ZHAO
from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.model import THRESHOLDS
from napari_rootseg.io.lazy import blank, whole_box
from napari_rootseg.io.volume import Volume
from napari_rootseg.reporting.picture import Picture
from napari_rootseg.roots.grid import Grid
from napari_rootseg.roots.inputs import AXIS, DEPTH, LATER, Survey
from napari_rootseg.roots.normalise import noise_units
from napari_rootseg.roots.segment import check_size
from napari_rootseg.roots.simulation.soils import soil_noise
from napari_rootseg.roots.training.examples import RootExamples
from napari_rootseg.roots.training.loss import anchor_loss, root_loss_for
from napari_rootseg.roots.training.targets import ROOT, UNKNOWN
from napari_rootseg.roots.tuning.examples import CROP, ScanExamples, TrainingVolume
from napari_rootseg.roots.tuning.options import RootOptions
from napari_rootseg.roots.tuning.sources import LabelledScan
from napari_rootseg.roots.tuning.validation import ENOUGH_ROOT_VOXELS, HeldOut, validator
from napari_rootseg.training.holdout import (
    HELD_OUT_FRACTION,
    AnnotatedFrame,
    cut_between,
    held_out_frames,
    within_budget,
)
from napari_rootseg.training.loop import TrainingSettings
from napari_rootseg.training.options import Start
from napari_rootseg.training.plan import TrainingPlan
from napari_rootseg.training.sampling import crop_sums

_LARGEST_CHECKED = (64, 128, 128)
_SIMULATED_CHECKS = 24
_GENERAL_CHECKS = 4
_SIMULATED_SHAPE = (24, 56, 56)
_SIMULATED_SPACING = (1.0, 0.27, 0.27)
_MOST_SOILS = 4
_USUAL_CONTRAST, _CONTRASTS = 8, (2, 30)
_AROUND_ROOTS = (3, 7, 7)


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

    set_aside, where = held_out_frames(parts, ENOUGH_ROOT_VOXELS)
    volumes, held_out, remarks = within_budget(parts, set_aside, volume_of, options)
    soils = [_on_grid(each.scan, t) for each in root_free for t in range(each.scan.frame_count)]
    shown = _fullest_window(volumes[0] if volumes else _unlabelled(root_free[0].scan, extra_inputs))
    if volumes and not held_out and len(coords := np.argwhere(volumes[0].marked())) > 1:
        # A score needs roots, however far the strokes on the soil reach.
        coords = roots if len(roots := np.argwhere(volumes[0].coarse(ROOT))) > 1 else coords
        volumes[0], rest = _split(volumes[0], *cut_between(coords, volumes[0].spacing))
        held_out = [rest]
    contrast = None
    # Judging a job of a few steps must not take many times as long as they do.
    checks = (
        int(np.clip(options.steps // 10, _GENERAL_CHECKS, _SIMULATED_CHECKS)) if options.steps else _SIMULATED_CHECKS
    )
    held_out = list(map(_fullest_window, held_out))
    if volumes:
        # Virtual roots in the user's own soil teach what strokes on roots can't: what is no root there.
        own, contrasts = zip(*(_soil_of(_fullest_window(each), engine) for each in volumes[:_MOST_SOILS]), strict=True)
        soils += own
        contrast = float(np.median(contrasts))
        is_whole = bool(held_out) and all((volume.truth != UNKNOWN).all() for volume in held_out)
        spare = [_soil_of(volume, engine)[0] for volume in held_out] or soils
        virtual = [] if is_whole else _virtual(spare, extra_inputs, checks // 2, contrast)
    else:
        soils, spare, where = _split_soils(soils, len(root_free) > 1)
        virtual = _virtual(spare, extra_inputs, checks)

    # At low thresholds a whole pot has long false paths, for which small crops have no room.
    lowest = min(engine.threshold, max(THRESHOLDS)) if virtual else 0
    return TrainingPlan(
        ScanExamples(volumes, soils, options, extra_inputs, contrast=contrast),
        root_loss_for(options),
        TrainingSettings(*CROP[:2], batch_size=4, learning_rate=2e-4, uses=3),
        replace(ZHAO if options.start is Start.PAPER else engine.architecture, in_channels=1 + len(extra_inputs)),
        replace(validator(held_out, virtual, where), lowest=lowest),
        anchor_loss,
        validator([], _virtual([], extra_inputs, min(checks // 2, _GENERAL_CHECKS)), "virtual soil"),
        functools.partial(_picture, shown),
        extra_inputs,
        remarks=remarks,
    )


def _virtual(
    soils: list[np.ndarray], extra_inputs: Sequence[str], count: int, contrast: float | None = None
) -> list[HeldOut]:
    examples = RootExamples(_SIMULATED_SHAPE, soils, extra_inputs=extra_inputs, contrast=contrast)
    rng = np.random.default_rng(1000)
    crops = (examples(rng, _SIMULATED_SHAPE) for _ in range(count))
    return [HeldOut(TrainingVolume(crop.image, crop.truth, _SIMULATED_SPACING), crop.cells) for crop in crops]


def _unlabelled(scan: Volume, extra_inputs: Sequence[str]) -> TrainingVolume:
    return TrainingVolume.of(scan, 0, np.zeros(np.multiply(scan.shape, 2), np.uint8), extra_inputs, scan)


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


def _percent(volume: TrainingVolume, engine: Engine) -> np.ndarray:
    return np.asarray(volume.searched(engine).percent.lazy()[whole_box(volume.truth.shape)])


def _soil_of(volume: TrainingVolume, parent: Engine) -> tuple[np.ndarray, float]:
    """Return a scan's soil, with other soil in place of all roots that are marked or found, and their contrast."""
    is_root = (volume.truth == ROOT) | (_percent(volume, parent) >= 100 * parent.threshold)
    is_root = replace(volume, truth=ROOT * is_root).coarse(ROOT)
    scan = noise_units(volume.image[0])
    soil = np.where(ndimage.maximum_filter(is_root, _AROUND_ROOTS), np.nan, scan)
    for axis in (0, 1, 2):
        soil = np.where(np.isnan(soil), np.roll(soil, soil.shape[axis] // 3, axis), soil)
    soil = np.nan_to_num(soil)
    # Only the brighter voxels of roots are wholly root.
    height = np.percentile(scan[is_root], 85) if is_root.any() else _USUAL_CONTRAST
    return soil - np.percentile(soil, 0.5), float(np.clip(height / soil_noise(soil), *_CONTRASTS))


def _picture(volume: TrainingVolume, engine: Engine, name: str) -> Picture:
    scan = replace(Grid.as_it_is(volume.image.shape[1:], volume.spacing).scan, name=f"{name}: {volume.name}")
    padding = np.c_[np.zeros(3, int), np.subtract(scan.shape, volume.image.shape[1:])]
    picture = Picture(replace(scan, data=np.pad(volume.image[0], padding)), 0)
    voxels = np.argwhere(_percent(volume, engine) >= 100 * engine.threshold)
    picture.tint(scan.covered_by(blank(np.multiply(scan.shape, 2).tolist())), voxels)
    picture.notes.append(f"{len(voxels) * np.prod(volume.spacing) / 8:,.0f} cubic mm of root in this part")
    return picture
