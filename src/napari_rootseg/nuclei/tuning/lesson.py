"""From annotated stacks to a lesson."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.nuclei.detect import check_size
from napari_rootseg.nuclei.diameter.estimate import estimate_diameter
from napari_rootseg.nuclei.grid import VOXEL_SIZE
from napari_rootseg.nuclei.inputs import scaling_for
from napari_rootseg.nuclei.marks import Annotations, Region
from napari_rootseg.nuclei.targets import MAP_COUNT
from napari_rootseg.nuclei.training.loss import nuclei_loss
from napari_rootseg.nuclei.tuning.examples import CROP, PointExamples
from napari_rootseg.nuclei.tuning.options import NucleiOptions
from napari_rootseg.nuclei.tuning.scenes import Scene, make_scene
from napari_rootseg.nuclei.tuning.validation import ENOUGH_MARKS, HeldOut, yardstick
from napari_rootseg.progress import silent
from napari_rootseg.stacks.volume import MILLIMETRES, Volume
from napari_rootseg.unet.architecture import KHAN
from napari_rootseg.unet.engine import Engine
from napari_rootseg.unet.holdout import Part, cut_between, held_out_parts, within_budget
from napari_rootseg.unet.lesson import Lesson
from napari_rootseg.unet.options import Start
from napari_rootseg.unet.training import TrainingSettings

_FEWEST_TO_CUT = 8  # With fewer marks in a single volume, training needs them all.


def nuclei_lesson(
    data: Sequence[tuple[Volume, Annotations]], options: NucleiOptions, engine: Engine, check: Callable[[], None]
) -> Lesson:
    """`engine` runs the starting model. `check` is called now and then, and may raise to stop the work."""
    data = [(stack, _completed(annotations) if options.complete else annotations) for stack, annotations in data]
    diameter_mm = _diameter_mm(data, options, engine)
    parts = []
    for file, (stack, annotations) in enumerate(data):
        check_size(stack, diameter_mm / MILLIMETRES[stack.unit])
        amounts = Counter(annotations.marks["place"][:, 0].astype(int).tolist())
        amounts.update({region.t: 0 for region in annotations.regions})
        parts += [Part(file, t, amount) for t, amount in sorted(amounts.items())]

    def scene_of(part: Part) -> tuple[Scene, int]:
        check()
        stack, annotations = data[part.file]
        scene = make_scene(stack, part.t, annotations, diameter_mm / MILLIMETRES[stack.unit], engine)
        return scene, scene.inside.size

    set_aside, where = held_out_parts(parts, ENOUGH_MARKS)
    scenes, checked, remarks = within_budget(parts, set_aside, scene_of, options)
    held_out = [HeldOut(scene) for scene in checked]
    fullest = max(scenes, key=lambda scene: len(scene.marks))
    if not held_out and len(fullest.marks) >= _FEWEST_TO_CUT:
        axis, cut = cut_between(fullest.marks, VOXEL_SIZE)
        held_out, scenes[scenes.index(fullest)] = [HeldOut(fullest, axis, cut - 0.5)], fullest.up_to(axis, cut)
    unit, paper = data[0][0].unit, replace(KHAN, in_channels=engine.architecture.in_channels, out_channels=MAP_COUNT)
    return Lesson(
        PointExamples(scenes, options, scaling_for(engine.architecture)),
        functools.partial(nuclei_loss, options=options),
        TrainingSettings(*CROP[:2], batch_size=4),
        paper if options.start is Start.PAPER else engine.architecture,
        yardstick(held_out, where),
        facts={"diameter": float(f"{diameter_mm / MILLIMETRES[unit]:.6g}"), "unit": unit},
        remarks=remarks,
    )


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
