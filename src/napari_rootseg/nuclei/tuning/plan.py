"""From annotated stacks to a training plan."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from napari_rootseg.engine.architecture import KHAN
from napari_rootseg.engine.engine import Engine
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.volume import MILLIMETRES, Unit, Volume, triple
from napari_rootseg.nuclei.detect.diameter.estimate import estimate_diameter
from napari_rootseg.nuclei.detect.inputs import scaling_for
from napari_rootseg.nuclei.detect.noise import GRAINY, Noise
from napari_rootseg.nuclei.detect.upright import upright
from napari_rootseg.nuclei.finding import check_size
from napari_rootseg.nuclei.grid import VOXEL_SIZE
from napari_rootseg.nuclei.marks import Annotations, Region, new_marks
from napari_rootseg.nuclei.simulation.options import Sample
from napari_rootseg.nuclei.simulation.time_lapse import simulate_nuclei
from napari_rootseg.nuclei.targets import MAP_COUNT
from napari_rootseg.nuclei.training.loss import anchor_loss, nuclei_loss
from napari_rootseg.nuclei.tuning.examples import CROP, PointExamples
from napari_rootseg.nuclei.tuning.options import NucleiOptions
from napari_rootseg.nuclei.tuning.passed_over import with_passed_over
from napari_rootseg.nuclei.tuning.validation import ENOUGH_MARKS, HeldOut, validator
from napari_rootseg.nuclei.tuning.volumes import TrainingVolume, make_volume
from napari_rootseg.progress import silent
from napari_rootseg.reporting.picture import BLUE, ORANGE, Picture
from napari_rootseg.training.holdout import AnnotatedFrame, cut_between, held_out_frames, within_budget
from napari_rootseg.training.loop import TrainingSettings
from napari_rootseg.training.options import Start
from napari_rootseg.training.plan import TrainingPlan

_FEWEST_TO_CUT = 8  # With fewer marks in a single volume, training needs them all.
_MOST_SURVEYED = 5
_PASSED_OVER = "{} finds of a kind that you never clicked were taken as false. If they are nuclei, mark some."


def nuclei_plan(
    data: Sequence[tuple[Volume, Annotations]], options: NucleiOptions, engine: Engine, check: Callable[[], None]
) -> TrainingPlan:
    """`engine` runs the starting model. `check` is called now and then, and may raise to stop the work."""
    data = [(stack, _completed(annotations) if options.complete else annotations) for stack, annotations in data]
    diameter_mm = _diameter_mm(data, options, engine)
    parts = []
    for file, (stack, annotations) in enumerate(data):
        check_size(stack, diameter_mm / MILLIMETRES[stack.unit])
        amounts = Counter(annotations.marks["place"][:, 0].astype(int).tolist())
        amounts.update({region.t: 0 for region in annotations.regions})
        parts += [AnnotatedFrame(file, t, amount) for t, amount in sorted(amounts.items())]

    def volume_of(part: AnnotatedFrame) -> tuple[TrainingVolume, int]:
        check()
        stack, annotations = data[part.file]
        volume = make_volume(stack, part.t, annotations, diameter_mm / MILLIMETRES[stack.unit], engine)
        return volume, volume.inside.size

    set_aside, where = held_out_frames(parts, ENOUGH_MARKS)
    volumes, checked, remarks = within_budget(parts, set_aside, volume_of, options)
    completed = with_passed_over([*volumes, *checked], engine)
    if added := sum(len(each.artefacts) for each in completed) - sum(len(each.artefacts) for each in volumes + checked):
        remarks += (_PASSED_OVER.format(added),)
    volumes, checked = completed[: len(volumes)], completed[len(volumes) :]
    held_out = [HeldOut(volume) for volume in checked]
    fullest = max(volumes, key=lambda volume: len(volume.marks))
    if not held_out and len(fullest.marks) >= _FEWEST_TO_CUT:
        axis, cut = cut_between(fullest.marks, VOXEL_SIZE)
        held_out, volumes[volumes.index(fullest)] = [HeldOut(fullest, axis, cut - 0.5)], fullest.up_to(axis, cut)
    unit = data[0][0].unit
    noises = (Noise.of(upright(data[part.file][0]).view(part.t)) for part in parts[:_MOST_SURVEYED])
    is_grainy = any(noise and not noise.is_white for noise in noises)
    paper = replace(KHAN, in_channels=engine.architecture.in_channels, out_channels=MAP_COUNT)
    return TrainingPlan(
        PointExamples(volumes, options, scaling_for(engine.architecture)),
        functools.partial(nuclei_loss, options=options),
        TrainingSettings(*CROP[:2], batch_size=4, learning_rate=1e-3, uses=3),
        paper if options.start is Start.PAPER else engine.architecture,
        validator(held_out or [HeldOut(fullest, start=np.inf)], where),
        anchor_loss,
        validator([HeldOut(_virtual(sample, engine)) for sample in (Sample.ROOT, Sample.CROWDED)], "virtual tissue"),
        functools.partial(_picture, fullest, diameter_mm / MILLIMETRES[unit], unit),
        facts={"diameter": float(f"{diameter_mm / MILLIMETRES[unit]:.6g}"), "unit": unit, GRAINY: is_grainy},
        remarks=remarks,
    )


def _picture(volume: TrainingVolume, diameter: float, unit: Unit, engine: Engine, name: str) -> Picture:
    spacing = np.multiply(VOXEL_SIZE, diameter)
    picture = Picture(Volume(volume.image[-1], triple(spacing), unit, name=f"{name}: {volume.name}"), 0)
    found = volume.searched(engine).centres(engine.threshold)
    picture.rings(found * spacing, diameter / 2, ORANGE)
    picture.rings(volume.nuclei * spacing, diameter / 10, BLUE)
    picture.legend |= {"Found": ORANGE, "Your nuclei": BLUE}
    picture.notes.append(f"{len(found):,} found in this part")
    return picture


def _virtual(sample: Sample, engine: Engine) -> TrainingVolume:
    made = simulate_nuclei(1000, shape=(14, 72, 96), sample=sample, frames=1)
    return make_volume(made.stack, 0, _completed(Annotations(new_marks(made.points))), made.diameter, engine)


def _completed(annotations: Annotations) -> Annotations:
    times = np.unique(annotations.marks["place"][:, 0]).astype(int).tolist()
    return replace(annotations, regions=(*annotations.regions, *map(Region, times)))


def _diameter_mm(data: Sequence[tuple[Volume, Annotations]], options: NucleiOptions, engine: Engine) -> float:
    first = data[0][0]
    if options.diameter:
        return options.diameter * MILLIMETRES[first.unit]
    radii = np.concatenate([annotations.nuclei["radius"] * MILLIMETRES[stack.unit] for stack, annotations in data])
    if len(radii) and np.isfinite(radii).mean() >= 0.5:
        return 2 * float(np.nanmedian(radii))
    if (estimate := estimate_diameter(first, engine, silent)) is None:
        raise RootsegError(
            f"{first.source}: the diameter of its nuclei can't be estimated. Enter it, or give --diameter."
        )
    return estimate * MILLIMETRES[first.unit]
