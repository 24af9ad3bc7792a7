"""Fine-tune through the command line as a user would, and score each model before and after on data it has not seen.

The base models that lack something are trained first, unless --work holds them. The exit status is 1 if a case
misses its goal. A control gets the same minutes with simulated data alone, and has no goal.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from clicks import Sample, annotate, root_with_plastids
from hybrids import add_data_options, hybrid_scans

from napari_rootseg import segment_roots
from napari_rootseg.io.reading import read_stack
from napari_rootseg.roots.scores import tolerant_f1
from napari_rootseg.roots.simulation.soils import synthetic_soil
from napari_rootseg.scoring import f1_of_counts

BASES = {
    "embryos": ("nuclei", "--without", "organoid", "--real-only", "--steps", "1000"),
    "nuclei": ("nuclei", "--without", "organoid", "--steps", "1500"),
    "roots": ("roots", "--without", "", "--steps", "1200"),
}


@dataclass(frozen=True)
class Case:
    """`goal` takes the score before to the least one after."""

    arguments: list[object]
    base: Path | None
    clicks: int
    score: Callable[[Path | None], float]
    goal: Callable[[float], float]


def base_model(name: str, options: argparse.Namespace) -> Path:
    folder, (job, *flags) = options.work / f"base_{name}", BASES[name]
    if not folder.exists():
        recipe = Path(__file__).parents[1] / f"recipes/train_{job}.py"
        subprocess.run(
            [sys.executable, recipe, "--data", options.data, "--out", folder, *flags], check=True, stdout=sys.stderr
        )
    return folder


def pooled_f1(samples: list[Sample]) -> Callable[[Path | None], float]:
    def score(model: Path | None) -> float:
        right, errors = np.sum(
            [(len(each.pairs), each.errors) for _, each in (sample.match(model) for sample in samples)], 0
        )
        return f1_of_counts(right, errors)

    return score


def halved(before: float) -> float:
    return (1 + before) / 2


def make_case(name: str, options: argparse.Namespace, folder: Path) -> Case:
    def real(pattern: str, diameter: float) -> list[Sample]:
        paths = sorted((options.data / "nuclei").glob(f"{pattern}.tif"))
        return [Sample.read(path, diameter) for path in paths if "." not in path.stem]

    kind, _, state = name.partition("-")
    base, fraction, goal = None, 0.5 if state == "half" else 1, halved
    if kind == "soil":
        return soil_case(options, folder, state == "control")
    if kind == "organoids":
        base, taught, score = (
            base_model("nuclei" if state == "broad" else "embryos", options),
            real("train/organoid*", 11.5),
            pooled_f1(real("test/organoid*", 11.5)),
        )
    elif kind == "plastids":
        taught, score = (
            [root_with_plastids(seed) for seed in range(3)],
            pooled_f1([root_with_plastids(seed) for seed in range(100, 110)]),
        )
    elif kind == "embryos":
        taught, score, goal = (
            real("train/embryo0[24]*", 15),
            pooled_f1(real("test/embryo*", 15)),
            lambda before: before - 0.01,
        )
    else:
        taught, fraction, goal = [root_with_plastids(5, (20, 150, 330), 0)], 0.2, lambda before: before - 0.01

        def score(model: Path | None) -> float:
            return len(taught[0].match(model)[1].pairs) / len(taught[0].centres)

    files, clicks = annotate(taught, fraction, base, folder)
    unaided = ["--simulated-share", 1] * (state == "control")
    return Case(["nuclei", *files, "--minutes", 2, *unaided], base, clicks, score, (lambda _: 0) if unaided else goal)


def soil_case(options: argparse.Namespace, folder: Path, is_control: bool) -> Case:
    sand = read_stack(options.data / "soil/train/sand_129x111x140.raw").data
    taught, other = folder / "upper_129x111x70.raw", folder / "lower_129x111x70.raw"
    synthetic = 1000 * synthetic_soil(np.random.default_rng(0), (70, 111, 129), 3.7)
    (synthetic.astype("<i2") if is_control else sand[:70]).tofile(taught)
    sand[70:].tofile(other)
    hybrids = list(hybrid_scans(options, 10, other))

    def score(model: Path | None) -> float:
        return float(
            np.mean([tolerant_f1(segment_roots(each.scan, model=model).mask, each.mask.data) for each in hybrids])
        )

    arguments = ["roots", taught, "--soil", "--spacing", 1, 0.2734, 0.2734, "--minutes", 5]
    return Case(
        arguments, base_model("roots", options), 0, score, lambda before: (1 + 2 * before) / 3 * (not is_control)
    )


def main() -> None:
    cases = [
        "organoids-complete",
        "organoids-half",
        "organoids-control",
        "organoids-broad",
        "plastids-complete",
        "plastids-half",
    ]
    cases += ["embryos-complete", "recall-tenth", "soil", "soil-control"]
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    options, more_flags = parser.parse_known_args()
    print("| Case | Clicks | Seconds | Before | After | Goal | What the job said |\n" + "|---" * 7 + "|")
    passed = True
    with tempfile.TemporaryDirectory() as temporary:
        options.work = options.work or Path(temporary)
        for name in options.cases:
            (folder := Path(temporary, name)).mkdir()
            case = make_case(name, options, folder)
            arguments = [
                *case.arguments,
                "-o",
                folder / "model",
                *["--model", case.base] * bool(case.base),
                *more_flags,
            ]
            start = time.perf_counter()
            said = subprocess.check_output(
                [sys.executable, "-m", "napari_rootseg", "train", *map(str, arguments)], text=True
            )
            seconds, before, after = time.perf_counter() - start, case.score(case.base), case.score(folder / "model")
            cells = f"{case.clicks} | {seconds:.0f} | {before:.3f} | {after:.3f} | {case.goal(before):.3f}"
            print(f"| {name} | {cells} | {said.partition(' Saved')[0]} |", flush=True)
            passed &= after >= case.goal(before)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
