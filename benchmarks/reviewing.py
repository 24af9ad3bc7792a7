"""A simulated user, who errs once in twenty answers, reviews some stacks. The saved model is scored on others."""

import argparse
import functools
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from clicks import Sample
from nuclei_sets import teaching_sets
from scipy.spatial import KDTree
from teaching import HEADER, SOILS, errors_and_f1, root_scores, table_row, teaching_plants

from napari_rootseg import Analysis, NucleiDetection, Review, detect_nuclei, open_analysis, simulate_nuclei
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.roots.simulation.scan import SimulatedScan
from napari_rootseg.roots.tree.scores import sample_points

ANSWERS, SLIPS = 20, 0.05


@functools.cache
def found(sample: Sample) -> NucleiDetection:
    return detect_nuclei(sample.stack)


def opened(sample: Sample, path: Path) -> Analysis:
    write_tiff(path, sample.stack)
    analysis = open_analysis(path)
    analysis.adopt(found(sample))
    return analysis


def taught(samples: Sequence[Sample], seed: int, folder: Path) -> Path:
    rng = np.random.default_rng(seed)
    truths = {opened(sample, folder / f"{number}.tif"): sample for number, sample in enumerate(samples)}
    review = Review(list(truths))
    for _ in range(ANSWERS):
        if (question := review.question()) is None:
            break
        sample = truths[question[0]]
        gaps = np.linalg.norm((sample.centres - question[1][1:]) * sample.stack.spacing, axis=1)
        review.answer(bool(gaps.min() < sample.diameter / 2) != (rng.random() < SLIPS))
    return review.save(folder / "model")


def taught_branches(plant: SimulatedScan, seed: int, folder: Path) -> Path:
    rng = np.random.default_rng(seed)
    write_tiff(folder / "pot.tif", plant.scan)
    analysis = open_analysis(folder / "pot.tif")
    analysis.run("roots")
    review = Review([analysis])
    true = KDTree(sample_points(plant.tracing, 0.2)[0])
    for _ in range(ANSWERS):
        if (question := review.question()) is None:
            break
        line = review.sight(question).line[1:] * plant.scan.spacing
        review.answer(bool(np.median(true.query(line)[0]) < 1) != (rng.random() < SLIPS))
    return review.save(folder / "model")


def seconds_to_next_question(folder: Path) -> str:
    tile = simulate_nuclei(1, sample="crowded", shape=(32, 128, 128), frames=1).stack
    write_tiff(folder / "large.tif", replace(tile, data=np.tile(tile.data, (1, 8, 8))))
    analysis = open_analysis(folder / "large.tif")
    count = len(analysis.run("nuclei", diameter=7).candidates[0].scores)
    review = Review([analysis])
    times = []
    for number in range(30):
        review.question()
        started = time.perf_counter()
        review.answer(number % 3 > 0)
        review.question()
        times.append(time.perf_counter() - started)
    return (
        f"With {count:,} candidates, the next question takes {np.median(times):.2f} s, and at most {max(times):.2f} s."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds nuclei/")
    parser.add_argument("--design", action="store_true", help="use the stacks on which the method was designed")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    print(HEADER)
    for name, (asked, scored) in teaching_sets(options.data, options.design).items():
        errors, f1 = errors_and_f1(scored, list(map(found, scored)))
        after = []
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                model = taught(asked, seed, Path(folder))
                after.append(errors_and_f1(scored, [detect_nuclei(each.stack, model=model) for each in scored]))
        print(table_row(name, (errors, f1), after), flush=True)
    for soil in SOILS:
        asked_plant, *plants = teaching_plants(options.data, soil, options.design)
        after = []
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                after.append(root_scores(plants, taught_branches(asked_plant, seed, Path(folder))))
        print(table_row(soil, root_scores(plants, None), after), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        print(seconds_to_next_question(Path(folder)))
