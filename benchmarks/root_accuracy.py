"""Score the bundled root model, with its default settings, beside the best filters."""

import argparse
import sys

import numpy as np
from filters import best_f1
from hybrids import Hybrid, add_data_options, hybrid_scans

from napari_rootseg import read_volume, root_traits, segment_roots, simulate_roots
from napari_rootseg.roots.scores import tolerant_f1
from napari_rootseg.roots.tree.scores import centreline_scores, radius_ratio

SPACING = (1, 0.2734, 0.2734)
GOALS = {10: (0.98, 0.98, 0.04, 0.08), 6: (0.93, 0.92, 0.10, 0.18)}
"""The mean F1 of the mask and of the tree, and the mean and the largest error of the length."""
MOST_RADIUS_ERROR = 0.15


def scores(hybrid: Hybrid, with_filters: bool) -> list[float]:
    result = segment_roots(hybrid.scan).traced()
    length = root_traits(result.tracing)["total_length_mm"] / root_traits(hybrid.tracing)["total_length_mm"] - 1
    ours = [tolerant_f1(result.mask, hybrid.mask.data), centreline_scores(result.tracing, hybrid.tracing)[2], length]
    ours.append(radius_ratio(result.tracing, hybrid.tracing) - 1)
    return ours + [
        best_f1(hybrid.scan, hybrid.mask.data > 0, kind) if with_filters else np.nan for kind in (False, True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    parser.add_argument("--no-filters", action="store_true")
    options, passed = parser.parse_args(), True
    print(
        "| Contrast | Lupine | Mask F1 | Centreline F1 | Length | Radius | Best threshold | Best vesselness |\n"
        + "|---" * 8
        + "|"
    )
    for contrast, goals in GOALS.items():
        rows = {each.name: scores(each, not options.no_filters) for each in hybrid_scans(options, contrast)}
        sizes = np.abs(list(rows.values()))
        rows["mean"] = means = sizes.mean(0)
        for name, (mask, tree, length, radius, *filtered) in rows.items():
            cells = [
                f"{mask:.3f}",
                f"{tree:.3f}",
                f"{length:.1%}",
                f"{radius:.0%}",
                *(f"{each:.3f}" for each in filtered),
            ]
            print(f"| {contrast} | {name} | {' | '.join(cells)} |", flush=True)
        passed &= means[0] >= goals[0] and means[1] >= goals[1] and means[2] <= goals[2]
        passed &= sizes[:, 2].max() <= goals[3] and sizes[:, 3].max() <= MOST_RADIUS_ERROR
    sand = read_volume(options.data / "soil/test/sand_142x136x49.raw", spacing=SPACING, unit="mm")
    empty = segment_roots(sand).traced()
    count = root_traits(empty.tracing)["root_count"]
    print(f"\nReal sand without roots: {count} roots, and {empty.mask.mean():.3%} of the voxels.")
    ratios = []
    for seed, contrast in enumerate((6, 10, 10, 15, 30, 100)):
        plant = simulate_roots(seed, shape=(49, 136, 136), spacing=SPACING, soil=sand.data, contrast=contrast)
        ratios.append(radius_ratio(segment_roots(plant.scan).traced().tracing, plant.tracing) - 1)
    print(f"Traced radii of six simulated plants in that sand: {', '.join(f'{each:+.0%}' for each in ratios)}")
    sys.exit(not (passed and count == 0 and abs(np.nanmean(ratios)) <= MOST_RADIUS_ERROR))


if __name__ == "__main__":
    main()
