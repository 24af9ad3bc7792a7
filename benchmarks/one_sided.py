"""Fine-tune for two minutes on few labels, all of one side, and score the model on stacks that it has not seen.

A case is a kind of data and a way of labelling, such as walls-any or sand-strokes.
"""

import argparse
import functools
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from clicks import Sample, clicked, write_marked
from nuclei_sets import teaching_sets
from scipy.spatial import KDTree
from teaching import HEADER, SOILS, errors_and_f1, root_scores, table_row, teaching_plants

from napari_rootseg import detect_nuclei, segment_roots, train_model, write_tracing
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.marks import Annotations
from napari_rootseg.roots.simulation.scan import SimulatedScan
from napari_rootseg.roots.tree.scores import sample_points

CLICKS = 24
STROKES, STROKE_MM = 8, 6


def nuclei_files(samples: Sequence[Sample], way: str, model: Path | None, seed: int, folder: Path) -> list[Path]:
    """The user clicks `any` nuclei, the `bright` ones, the `missed` ones, or the `false` finds."""
    rng = np.random.default_rng(seed)
    files = []
    left = CLICKS
    for number in rng.permutation(len(samples)):
        sample = samples[number]
        found, matching = sample.match(model)
        brightness = sample.stack.data[*sample.centres.round().astype(int).T].astype(float)
        coords = {
            "any": rng.permutation(sample.centres),
            "bright": sample.centres[np.argsort(-brightness)][: len(brightness) // 2],
            "missed": rng.permutation(sample.centres[matching.false_negatives]),
            "false": rng.permutation(found[matching.false_positives]),
        }[way][:left]
        if len(coords):
            left -= len(coords)
            marks = clicked(rng, sample, coords, way == "false")
            files.append(write_marked(sample, Annotations(marks), folder / f"{number}.tif"))
    return files


def nuclei_scores(samples: Sequence[Sample], model: Path | None) -> tuple[float, float]:
    return errors_and_f1(samples, [detect_nuclei(each.stack, diameter=each.diameter, model=model) for each in samples])


def root_files(plant: SimulatedScan, way: str, model: Path | None, seed: int, folder: Path) -> list[Path]:
    """The user paints `strokes` on missed roots, or gives the whole corrected `tree`."""
    write_tiff(folder / "pot.tif", plant.scan)
    if way == "tree":
        write_tracing(folder / "pot.rsml", plant.tracing)
        return [folder / "pot.tif"]
    found = sample_points(segment_roots(plant.scan, model=model).traced().tracing, 0.2)[0]
    true = sample_points(plant.tracing, 0.1)[0]
    missed = true[KDTree(found).query(true)[0] > 1]
    middles = np.random.default_rng(seed).choice(missed, STROKES)
    painted = missed[KDTree(middles).query(missed)[0] < STROKE_MM / 2]
    scribbles = np.zeros(plant.scan.shape, np.uint8)
    scribbles[*np.rint(painted / plant.scan.spacing).astype(int).clip(0, np.subtract(scribbles.shape, 1)).T] = 1
    write_tiff(folder / "pot.scribbles.tif", replace(plant.scan, data=scribbles))
    return [folder / "pot.tif"]


def run_case(case: str, options: argparse.Namespace) -> str:
    kind, way = case.split("-")
    parent = options.model
    make: Any
    if kind in SOILS:
        taught, *scored = teaching_plants(options.data, kind, options.design)
        task, make, score = "roots", root_files, functools.partial(root_scores, scored)
    else:
        taught, scored = teaching_sets(options.data, options.design)[kind]
        task, make, score = "nuclei", nuclei_files, functools.partial(nuclei_scores, scored)
    errors, f1 = score(parent)
    after = []
    for seed in range(options.seeds):
        with tempfile.TemporaryDirectory() as folder:
            files = make(taught, way, parent, seed, Path(folder))
            model = Path(folder, "model")
            outcome = train_model(task, files, model, model=parent, seed=seed, steps=options.steps)
            after.append(score(model))
            if options.verbose:
                print(outcome, after[-1], flush=True)
    return table_row(case, (errors, f1), after)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds nuclei/ and soil/")
    parser.add_argument("--design", action="store_true", help="use the stacks on which the method was designed")
    parser.add_argument("--model", type=Path, help="the parent; by default the bundled model")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=0, help="stop earlier, for trials")
    parser.add_argument("--verbose", action="store_true", help="print what each job said")
    arguments = parser.parse_args()
    print(HEADER)
    for each in arguments.cases:
        print(run_case(each, arguments), flush=True)
