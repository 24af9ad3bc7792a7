"""Score measures, gates, the tip and lineages on simulated roots with known values, with default settings."""

import argparse
import time
from collections.abc import Iterator

import numpy as np

from napari_rootseg import NucleiDetection, detect_nuclei, propose_gate
from napari_rootseg.nuclei.scores import match_points
from napari_rootseg.nuclei.simulation.stained_root import StainedRoot, Staining, stained_root
from napari_rootseg.scoring import f1_score

FRACTIONS = (0.02, 0.05, 0.1, 0.2, 0.4, 0.6)


def true_rows(found: NucleiDetection, truth: StainedRoot) -> np.ndarray:
    """Return for each detection its true row, or -1."""
    scale = np.r_[1000, truth.stack.spacing]
    pairs = match_points(found.points * scale, truth.points * scale, float(truth.semi_axes.mean())).pairs
    rows = np.full(len(found.points), -1)
    rows[pairs[:, 0]] = pairs[:, 1]
    return rows


def random_root(rng: np.random.Generator, staining: Staining, **options: float) -> StainedRoot:
    diameter = rng.uniform(5, 9)
    pixel = diameter / rng.uniform(9, 13)
    spacing = (pixel * rng.uniform(1.5, 3), pixel, pixel)
    return stained_root(int(rng.integers(1 << 30)), staining=staining, diameter=diameter, spacing=spacing, **options)


def gates(rng: np.random.Generator, repeats: int) -> Iterator[str]:
    yield "| True fraction | Error, points: mean | worst | Two populations seen | Worst tip, in nuclei |"
    for fraction in FRACTIONS:
        errors, seen, tips = [], [], []
        for _ in range(repeats):
            truth = random_root(rng, Staining(fraction, 3, rng.uniform(0.3, 0.7), rng.uniform(0.05, 0.3)))
            census = detect_nuclei(truth.stack).census
            scheme, populations = propose_gate([census], "positive", 1)
            errors.append(100 * abs(census.under(scheme, ()).classes["positive"].mean() - truth.is_positive.mean()))
            seen.append(populations.are_two)
            axes = census.timeline.axes
            tips.append(np.linalg.norm(axes[0].points[0] - truth.tip) / 2 / truth.semi_axes.mean() if axes else np.inf)
        gate = f"{np.mean(errors):.1f} | {max(errors):.1f} | {sum(seen)} of {repeats}"
        yield f"| {fraction:.0%} | {gate} | {max(tips):.2f} |"


def measures(rng: np.random.Generator, repeats: int) -> Iterator[str]:
    yield "| Blur, µm | Median error of a nucleus: volume | mean | median | sum | long axis |"
    for blur in (0, 0.3):
        errors = []
        for _ in range(repeats):
            truth = random_root(rng, Staining(blur=blur), count=100)
            found = detect_nuclei(truth.stack)
            rows = true_rows(found, truth)
            volumes = 4 / 3 * np.pi * truth.semi_axes.prod(1)
            level = truth.brightness[:, 1]
            true = {
                "volume_um3": volumes,
                "mean_1": level,
                "median_1": level,
                "sum_1": level * volumes / np.prod(truth.stack.spacing),
                "long_axis_um": 2 * truth.semi_axes.max(1),
            }
            errors.append(
                [np.median((found.census.columns[name] / each[rows])[rows >= 0]) - 1 for name, each in true.items()]
            )
        yield f"| {blur} | {' | '.join(f'{min(each):+.1%} to {max(each):+.1%}' for each in np.transpose(errors))} |"


def lineages(rng: np.random.Generator, repeats: int) -> Iterator[str]:
    yield "| Links | F1 | Divisions | F1 | Seconds to measure and track |"
    totals = np.zeros((2, 3))
    seconds = 0.0
    for _ in range(repeats):
        truth = random_root(rng, Staining(), count=150, frames=12, dividing=rng.uniform(0.01, 0.04))
        found = detect_nuclei(truth.stack).measured(lineages=True)
        started = time.perf_counter()
        parents = found.census.lineage.parents
        seconds += time.perf_counter() - started
        for index, (ours, true) in enumerate(
            zip(links(parents, true_rows(found, truth)), links(truth.parents), strict=True)
        ):
            totals[index] += len(set(ours) & set(true)), len(ours), len(true)
    cells = (f"{true:.0f} | {f1_score(right, ours, right, true):.3f}" for right, ours, true in totals)
    yield f"| {' | '.join(cells)} | {seconds:.1f} |"


def links(parents: np.ndarray, names: np.ndarray | None = None) -> tuple[list[tuple], list[tuple]]:
    """Return the links, and each division as its mother and both daughters."""
    names = np.arange(len(parents)) if names is None else names
    mothers = np.flatnonzero(np.bincount(parents + 1)[1:] > 1)
    pairs = [(names[parent], names[row]) for row, parent in enumerate(parents) if parent >= 0]
    return pairs, [(names[mother], *sorted(names[parents == mother])) for mother in mothers]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (gates, measures, lineages)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(parts))
    parser.add_argument("--seed", type=int, default=300, help="the method was designed on the seeds 0, 1, 100 and 200")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    for name in options.parts or parts:
        for line in parts[name](np.random.default_rng(options.seed), options.repeats):
            print(line, flush=True)
