"""The plants and the scores that the benchmarks of teaching share."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from clicks import Sample
from scipy import ndimage
from scipy.special import expit

from napari_rootseg import NucleiDetection, segment_roots, simulate_roots
from napari_rootseg.io.reading import read_stack
from napari_rootseg.roots.simulation.scan import SimulatedScan
from napari_rootseg.roots.tree.scores import centreline_scores

HEADER = "| Case | Errors before | After: mean | worst | F1 before | After: mean | worst |"
SOILS = ("sand", "stony")


def teaching_plants(data: Path, kind: str, is_design: bool) -> list[SimulatedScan]:
    """The first is to teach on."""
    soil = data / ("soil/train/sand_129x111x140.raw" if is_design else "soil/test/sand_142x136x49.raw")
    return [plant_in(soil, kind, seed + (300 if is_design else 800)) for seed in range(5)]


@functools.cache
def plant_in(soil: Path, kind: str, seed: int) -> SimulatedScan:
    """Faint roots in real sand, or in that sand with dark stones, which make it seem noisier than it is."""
    ground = np.asarray(read_stack(soil).data, np.float32)
    if kind == "stony":
        field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=ground.shape), (0.6, 2.2, 2.2))
        ground += 6 * ground.std() * expit(6 * (0.4 - field / field.std()))
    contrast = {"sand": 5, "stony": 3.5}[kind]
    return simulate_roots(seed, soil=ground, plant="between", contrast=contrast, shape=(48, 112, 112))


def root_scores(plants: Sequence[SimulatedScan], model: Path | None) -> tuple[float, float]:
    """Return the percentage of the length that is missed, and the centreline F1."""
    trees = (segment_roots(plant.scan, model=model).traced().tracing for plant in plants)
    _, recall, f1 = np.mean(
        [centreline_scores(tree, each.tracing) for tree, each in zip(trees, plants, strict=True)], 0
    )
    return 100 * (1 - recall), f1


def errors_and_f1(samples: Sequence[Sample], results: Sequence[NucleiDetection]) -> tuple[int, float]:
    right, false, missed = np.sum(
        [each.counts(own.points[:, 1:]) for each, own in zip(samples, results, strict=True)], 0
    )
    return false + missed, 2 * right / (2 * right + false + missed)


def table_row(case: str, before: tuple[float, float], after: Sequence[tuple[float, float]]) -> str:
    """Each score is the errors and the F1."""
    left, scores = np.transpose(after)
    counts = f"{before[0]:.0f} | {left.mean():.1f} | {left.max():.0f}"
    return f"| {case} | {counts} | {before[1]:.3f} | {scores.mean():.3f} | {scores.min():.3f} |"
