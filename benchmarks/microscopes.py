"""Store real stacks as other microscopes and programs would, and see what that changes. Then check the flags.

The exit status is 1 if a count or a median volume moves by a tenth, or if a stack without nuclei gives any.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from blobs import pooled_f1
from clicks import Sample
from nuclei_sets import markers, markers_in, real, real_walls
from scipy import ndimage

from napari_rootseg import Volume, detect_nuclei, read_volume, simulate_nuclei

MOST_CHANGE = 0.1
CONFOCAL = (2, 0.6, 0.6)


def changed(stack: Volume, diameter: float) -> Iterator[tuple[str, Volume]]:
    data = stack.frame(0)
    coords = (index * step for index, step in zip(np.ogrid[tuple(map(slice, data.shape))], stack.spacing, strict=True))
    corner = np.array([len(data) * stack.spacing[0] / 2, diameter / 2, diameter / 2])
    is_bead = sum((point - at) ** 2 for point, at in zip(coords, corner, strict=True)) <= (diameter / 2) ** 2
    bead = ndimage.gaussian_filter(is_bead.astype(np.float32), 0.7) * (np.percentile(data, 99.9) - np.median(data))
    stuck = data.copy()
    stuck[:, 5, 5] = 65535
    changes = {
        "A black border": np.pad(data, ((0, 0), (16, 16), (16, 16))),
        "Turned by 30 degrees": ndimage.rotate(data, 30, (1, 2), order=1),
        "A bead 100 times as bright": data + 100 * bead,
        "A stuck pixel": stuck,
        "Smoothed by 1 pixel": ndimage.gaussian_filter(data, (0, 1, 1)),
        "A median of 3 x 3": ndimage.median_filter(data, (1, 3, 3)),
    }
    yield from ((name, replace(stack, data=values, path=None)) for name, values in changes.items())
    yield "z and x swapped", Volume(data.T, stack.spacing[::-1], stack.unit)


def figures(stack: Volume, model: Path | None) -> np.ndarray:
    result = detect_nuclei(stack, model=model)
    return np.array([result.counts[0], np.median(result.volumes) if result.counts[0] else 0])


def worst_change(data: Path, model: Path | None) -> float:
    samples = [real(data, "test", kind)[0] for kind in ("embryo", "organoid", "cultured")]
    stacks = [(each.stack, each.diameter) for each in samples]
    stacks.append((read_volume(data / "nuclei/unlabelled/sparse_marker_organoid.tif"), 9))
    changes: dict[str, list[np.ndarray]] = {}
    for stack, diameter in stacks:
        usual = figures(stack, model)
        for name, other in changed(stack, diameter):
            changes.setdefault(name, []).append(figures(other, model) / usual - 1)
    print("| Change | Largest change of a count | Of a median volume |\n|---|---|---|")
    for name, rows in changes.items():
        print(f"| {name} | {' | '.join(f'{max(column, key=abs):+.0%}' for column in np.transpose(rows))} |")
    return float(np.abs(list(changes.values())).max())


def found_in_nothing(data: Path, model: Path | None) -> int:
    rng = np.random.default_rng(0)
    noise = [rng.poisson(photons, (20, 150, 150)).astype(np.float32) for photons in (0.05, 1, 20, 400)]
    filtered = [ndimage.gaussian_filter(each, sigma) for each in noise for sigma in ((0, 1, 1), (1, 2, 2))]
    empty = {
        "Noise": [Volume(each, CONFOCAL, "um") for each in noise],
        "Filtered noise": [Volume(each, CONFOCAL, "um") for each in filtered],
        "Simulated walls": [each.stack for each in markers(range(10, 14), marked_fraction=0, debris=0)],
        "Real walls, with a few bodies like nuclei": [real_walls(data)],
    }
    counts = {name: [int(figures(each, model)[0]) for each in stacks] for name, stacks in empty.items()}
    print("", *(f"{name}: {each}" for name, each in counts.items()), sep="\n")
    return sum(map(sum, list(counts.values())[:-1]))


def print_tissue_filter(data: Path, model: Path | None) -> None:
    samples = [markers_in(real_walls(data), seed) for seed in range(5)]
    for tissue_only in (None, True):
        results = (detect_nuclei(each.stack, model=model, tissue_only=tissue_only) for each in samples)
        _, false, missed = sum(each.counts(result.points[:, 1:]) for each, result in zip(samples, results, strict=True))
        print(f"Markers in real walls, with tissue_only={tissue_only}: {missed} missed, {false} false")


def print_flags(data: Path, model: Path | None) -> None:
    made = (simulate_nuclei(seed, shape=(16, 100, 100), sample="any", frames=1) for seed in range(1000, 1080))
    simulated = [Sample(each.stack, each.points[:, 1:], each.diameter) for each in made if len(each.points) >= 10]
    print("\n| Stacks | Flagged | Their median F1 | Not flagged | Their median F1 |\n" + "|---" * 5 + "|")
    kinds = ("embryo", "organoid", "cultured")
    for name, samples in {"Simulated": simulated, "Real": [s for k in kinds for s in real(data, "test", k)]}.items():
        results = [detect_nuclei(each.stack, model=model) for each in samples]
        scores = np.array([pooled_f1(s.counts(r.points[:, 1:])) for s, r in zip(samples, results, strict=True)])
        is_flagged = np.array([bool(each.flags) for each in results])
        groups = (scores[is_flagged], scores[~is_flagged])
        print(f"| {name} | {' | '.join(f'{len(g)} | {np.median(g):.2f}' if len(g) else '0 | ' for g in groups)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds nuclei/")
    parser.add_argument("--model", type=Path, help="by default the bundled one")
    options = parser.parse_args()
    change, invented = worst_change(options.data, options.model), found_in_nothing(options.data, options.model)
    print_tissue_filter(options.data, options.model)
    print_flags(options.data, options.model)
    sys.exit(change >= MOST_CHANGE or invented > 0)


if __name__ == "__main__":
    main()
