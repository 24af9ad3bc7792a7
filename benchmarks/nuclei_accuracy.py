"""Score the bundled nuclei model, with its default settings, on stacks that it has never seen."""

import argparse
import sys
from pathlib import Path

import numpy as np
from clicks import Sample
from nuclei_sets import markers, real

from napari_rootseg import Volume, detect_nuclei, read_volume
from napari_rootseg.nuclei.voxels import members, sphere_diameter

GOALS = {"Real embryos": 0.95, "Real organoids": 0.93, "Simulated markers": 0.95}
MOST_DIAMETER_ERROR = 0.25


def mean_f1(samples: list[Sample], factor: float | None) -> float:
    found = (detect_nuclei(each.stack, diameter=factor and factor * each.diameter) for each in samples)
    return float(np.mean([sample.matched(result).f1 for sample, result in zip(samples, found, strict=True)]))


def true_diameter(sample: Sample) -> float:
    """That of a sphere of the median label's volume, if the stack has labels."""
    if sample.stack.path is None:
        return sample.diameter
    sizes = members(read_volume(sample.stack.path.with_suffix(".labels.tif")).frame(0))[2]
    return float(sphere_diameter(np.median(sizes) * np.prod(sample.stack.spacing)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds nuclei/")
    data, passed = parser.parse_args().data, True
    print(
        "| Stacks | Nuclei | F1 | Diameter 30% too small | 30% too large | Estimated | Its largest error |\n"
        + "|---" * 7
        + "|"
    )
    sets = (real(data, "test", "embryo"), real(data, "test", "organoid"), markers(range(8)))
    for (name, goal), samples in zip(GOALS.items(), sets, strict=True):
        scores, estimated = (
            [mean_f1(samples, factor) for factor in (1, 0.7, 1.3)],
            [detect_nuclei(each.stack) for each in samples],
        )
        pairs = list(zip(samples, estimated, strict=True))
        scores.append(np.mean([sample.matched(result).f1 for sample, result in pairs]))
        error = max(((result.diameter or 0) / true_diameter(sample) - 1 for sample, result in pairs), key=abs)
        count = sum(len(each.centres) for each in samples)
        print(f"| {name} | {count} | {' | '.join(f'{each:.3f}' for each in scores)} | {error:+.0%} |", flush=True)
        passed &= scores[0] >= goal and abs(error) <= MOST_DIAMETER_ERROR
    rng = np.random.default_rng(0)
    noise = [Volume(rng.poisson(photons, (20, 150, 150)), (2, 0.6, 0.6), "um") for photons in (0.05, 1, 20, 400)]
    walls = [each.stack for each in markers(range(10, 14), marked_share=0, debris=0)]
    false = [sum(detect_nuclei(stack, diameter=7).counts[0] for stack in stacks) for stacks in (noise, walls)]
    print(f"\nFound in four simulated frames of noise: {false[0]}. Of walls alone: {false[1]}.")
    sys.exit(not passed or any(false))


if __name__ == "__main__":
    main()
