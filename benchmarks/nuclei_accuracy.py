"""Score a nuclei model, with no diameter given and default settings, beside the best difference of Gaussians."""

import argparse
import sys
from pathlib import Path

import numpy as np
from blobs import best_blob_f1, pooled_f1
from clicks import Sample
from nuclei_sets import markers, markers_in, packed, real, real_walls

from napari_rootseg import NucleiDetection, detect_nuclei, read_volume
from napari_rootseg.nuclei.voxels import members

MOST_VOLUME_ERROR = 0.2


def volume_error(samples: list[Sample], results: list[NucleiDetection]) -> float:
    """Of the median volume, against that of the labels. NaN where there are none."""
    if samples[0].stack.path is None:
        return np.nan
    labels = (read_volume(each.stack.path.with_suffix(".labels.tif")) for each in samples)
    true = np.concatenate([members(each.frame(0))[2] * np.prod(each.spacing) for each in labels])
    return float(np.median(np.concatenate([each.volumes for each in results])) / np.median(true) - 1)


def is_met(name: str, samples: list[Sample], goal: float | None, model: Path | None) -> bool:
    """Print one row. With no `goal`, that is the filter's score."""
    results = [detect_nuclei(each.stack, model=model) for each in samples]
    counts = np.sum([sample.counts(result.points[:, 1:]) for sample, result in zip(samples, results, strict=True)], 0)
    f1, filtered, volume = pooled_f1(counts), best_blob_f1(samples), volume_error(samples, results)
    cells = [counts[0] + counts[2], f"{f1:.3f}", goal or "", f"{filtered:.3f}", f"{volume:+.0%}".replace("+nan%", "")]
    print(f"| {name} | {' | '.join(map(str, cells))} |", flush=True)
    return bool(f1 >= goal and not abs(volume) > MOST_VOLUME_ERROR if goal else f1 >= filtered)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds nuclei/")
    parser.add_argument("--model", type=Path, help="by default the bundled one")
    parser.add_argument("--left-out", help="score only the stacks of this kind, which --model was trained without")
    options = parser.parse_args()
    data, kind = options.data, options.left_out
    if kind:
        sets = {kind: (real(data, "train", kind) + real(data, "test", kind), None)}
    else:
        sets = {
            "Real embryos": (real(data, "test", "embryo"), 0.93),
            "Real organoids": (real(data, "test", "organoid"), 0.88),
            "Real cultured cells": (real(data, "test", "cultured"), 0.97),
            "Hybrid: markers in real walls": ([markers_in(real_walls(data), seed) for seed in range(5)], 0.92),
            "Simulated markers among walls": (markers(range(8), debris=0), None),
            "Simulated, packed, 4 pixels by 3 slices": ([packed(seed) for seed in range(2)], 0.9),
        }
    print("| Stacks | Nuclei | F1 | Goal | Best filter | Median volume |\n" + "|---" * 6 + "|")
    sys.exit(not all([is_met(name, *each, options.model) for name, each in sets.items()]))  # noqa: C419


if __name__ == "__main__":
    main()
