"""The comparison of Khan et al. (2020), on our data: the classical methods, four losses, and two networks.

Each classical method learns from two training stacks of the kind that it is scored on. Each network is trained from
scratch for the same time, on all training stacks and virtual tissue.
"""

import argparse
import functools
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from budget import trained
from clicks import Sample
from nuclei_sets import markers, real
from scipy import stats
from skimage.feature import graycomatrix, graycoprops

from napari_rootseg import detect_nuclei, read_volume
from napari_rootseg.engine.architecture import KHAN, Architecture
from napari_rootseg.nuclei.baselines.haralick import LEVELS, WINDOW, haralick_features
from napari_rootseg.nuclei.detect.contrast import CHANNELS
from napari_rootseg.nuclei.detect.options import Method
from napari_rootseg.nuclei.targets import MAP_COUNT
from napari_rootseg.nuclei.training.examples import NucleiExamples
from napari_rootseg.nuclei.training.loss import nuclei_loss
from napari_rootseg.nuclei.training.stacks import LabelledStack
from napari_rootseg.training.loop import TrainingSettings
from napari_rootseg.training.options import LossName, Options

LEAST_SPEED_UP = 100
SMALL = (20, 130, 220)


def row(name: str, sets: list[tuple[list[Sample], list[Sample]]], **settings: Any) -> None:
    scores, start = [], time.process_time()
    for training, tests in sets:
        taught = [(each.stack, np.insert(each.centres, 0, 0, axis=1)) for each in training]
        found = (detect_nuclei(each.stack, diameter=each.diameter, learn_from=taught, **settings) for each in tests)
        scores.append(np.mean([sample.matched(result).f1 for sample, result in zip(tests, found, strict=True)]))
    seconds = (time.process_time() - start) / sum(len(tests) for _, tests in sets)
    print(f"| {name} | {' | '.join(f'{each:.3f}' for each in scores)} | {seconds:.1f} |", flush=True)


def window_by_window(window: np.ndarray) -> list[float]:
    counts = graycomatrix(window, [1], [0, np.pi / 2], LEVELS, symmetric=True)
    matrix = counts.sum(3, keepdims=True) / counts.sum()
    sums = np.bincount(np.add.outer(*[np.arange(LEVELS)] * 2).ravel(), matrix.ravel())
    mean, names = sums @ np.arange(len(sums)), ("ASM", "contrast", "correlation", "variance", "homogeneity")
    entropies = [stats.entropy(each.ravel(), base=2) for each in (sums, matrix)]
    return [
        *(graycoprops(matrix, name).item() for name in names),
        mean,
        sums @ (np.arange(len(sums)) - mean) ** 2,
        *entropies,
    ]


def time_haralick() -> bool:
    """Noise holds every kind of pair, which is the slowest case."""
    image = np.random.default_rng(0).integers(0, LEVELS, (512, 1024)).astype(np.uint8)
    start, ours = time.process_time(), haralick_features(image)
    middle = time.process_time()
    looped = [window_by_window(image[:WINDOW, x : x + WINDOW]) for x in range(500)]
    speed_up = (time.process_time() - middle) / len(looped) * image.size / (middle - start)
    error = np.abs(ours[WINDOW // 2, WINDOW // 2 :][: len(looped)] - looped).max()
    print(f"\nHaralick: {middle - start:.2f} s, {speed_up:.0f} times a loop's speed, within {error:.0e} of it.")
    return speed_up >= LEAST_SPEED_UP and error < 1e-3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds nuclei/")
    parser.add_argument("--seconds", type=float, default=90, help="for each network, on one core")
    parser.add_argument("--only", choices=("classical", "networks"))
    chosen = parser.parse_args()
    sets = [
        (real(chosen.data, "train", kind)[-3:][:2], real(chosen.data, "test", kind)) for kind in ("embryo", "organoid")
    ]
    sets.append((markers(range(20, 22), SMALL, marked_fraction=0.2), markers(range(3), SMALL, marked_fraction=0.2)))
    print("| Method | Real embryos | Real organoids | Simulated markers | Seconds a stack |\n" + "|---" * 5 + "|")
    for method in Method:
        if chosen.only != ("classical" if method.uses_network else "networks"):
            row(f"`{method}`{', bundled' * method.uses_network}", sets, method=method)
    if chosen.only == "classical":
        return
    paths = [path for path in sorted((chosen.data / "nuclei/train").glob("*.tif")) if "." not in path.stem]
    examples = NucleiExamples(
        [LabelledStack.of(read_volume(path), read_volume(path.with_suffix(".labels.tif")).data) for path in paths]
    )
    ours, papers = (replace(each, in_channels=CHANNELS, out_channels=MAP_COUNT) for each in (Architecture(1), KHAN))
    runs = [("Our network", ours, loss) for loss in LossName]
    runs.append(("The paper's network", papers, LossName.GENERALISED_DICE))
    for name, network, loss in runs:
        objective = functools.partial(nuclei_loss, options=Options(loss=loss))
        model, steps = trained("nuclei", network, examples, objective, TrainingSettings(12, 32), chosen.seconds)
        row(f"{name}, {loss} loss, {steps:,} steps", sets, model=model)
    sys.exit(not time_haralick())


if __name__ == "__main__":
    main()
