"""Score the tracer on the lupines' true masks, whole and damaged, and time it beside segmenting and beside skan.

The exit status is 1 if a goal in docs/benchmarks.md is missed. skan is timed where it is installed.
"""

import argparse
import importlib.util
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from hybrids import add_data_options, hybrid_scans
from skimage.morphology import skeletonize

from napari_rootseg import Tracing, Volume, root_traits, segment_roots, simulate_roots, trace_roots
from napari_rootseg.polylines import arc_lengths, points_at, unit
from napari_rootseg.random_fields import offsets_near
from napari_rootseg.roots.tree.scores import centreline_scores

GAP_MM, EVERY_MM, SPECKS = 3, 20, 500


def damaged(mask: Volume, truth: Tracing) -> Volume:
    data, spacing, rng = mask.data.astype(bool), np.array(mask.spacing), np.random.default_rng(0)

    def around(centre: np.ndarray, reach: float) -> tuple[tuple[slice, ...], np.ndarray]:
        box, offsets = offsets_near(centre, reach / spacing, data.shape)
        return box, np.stack(np.broadcast_arrays(*offsets), -1) * spacing

    for root in truth.polylines():
        arc = arc_lengths(root.points)
        for at in np.arange(EVERY_MM, arc[-1], EVERY_MM):
            start, end = points_at(root.points, at + np.array([-GAP_MM, GAP_MM]) / 2)
            width = 1.3 * np.interp(at, arc, root.radii) + 0.5
            box, offsets = around(((start + end) / 2 - mask.origin) / spacing, width + GAP_MM)
            along = offsets @ unit(end - start)
            data[box] &= (np.abs(along) > GAP_MM / 2) | ((offsets**2).sum(-1) - along**2 > width**2)
    for centre, radius in zip(rng.uniform(0, data.shape, (SPECKS, 3)), rng.uniform(0.25, 0.7, SPECKS), strict=True):
        box, offsets = around(centre, radius)
        data[box] |= (offsets**2).sum(-1) <= radius**2
    return replace(mask, data=data)


def score(options: argparse.Namespace) -> bool:
    print(
        "| Lupine | F1 | Length | Roots | Damaged: precision | recall | From the scan: F1 | length |\n"
        + "|---" * 8
        + "|"
    )
    passed = True
    for hybrid in hybrid_scans(options, 10):
        true, found = root_traits(hybrid.tracing), trace_roots(hybrid.mask)
        f1, traits = centreline_scores(found, hybrid.tracing)[2], root_traits(found)
        length, count = (traits[name] / true[name] - 1 for name in ("total_length_mm", "root_count"))
        precision, recall, _ = centreline_scores(trace_roots(damaged(hybrid.mask, hybrid.tracing)), hybrid.tracing)
        seen = segment_roots(hybrid.scan).traced().tracing
        seen_length = root_traits(seen)["total_length_mm"] / true["total_length_mm"] - 1
        whole = f"{f1:.3f} | {length:+.1%} | {traits['root_count']} of {true['root_count']}"
        from_scan = f"{centreline_scores(seen, hybrid.tracing)[2]:.3f} | {seen_length:+.1%}"
        print(f"| {hybrid.name} | {whole} | {precision:.3f} | {recall:.3f} | {from_scan} |", flush=True)
        passed &= f1 >= 0.98 and abs(length) <= 0.03 and abs(count) <= 0.15 and precision >= 0.97 and recall >= 0.95
    return passed


def measure_speed() -> bool:
    scan, seconds = simulate_roots(7, shape=(192, 256, 256)).scan, {}

    def timed(name: str, work: Callable[[], Any]) -> Any:
        start = time.perf_counter()
        outcome = work()
        seconds[name] = time.perf_counter() - start
        return outcome

    result = timed("segmenting", lambda: segment_roots(scan))
    traits = timed("tracing, with traits", lambda: root_traits(result.traced().tracing))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    if importlib.util.find_spec("skan"):
        import skan

        skan.summarize(skan.Skeleton(np.eye(4, dtype=bool)[None]), separator="_")  # Compiles its code.
        timed("scikit-image and skan", lambda: skan.summarize(skan.Skeleton(skeletonize(result.mask)), separator="_"))
    print(f"{int(result.mask.sum()):,} root voxels, {traits['root_count']} roots. Our peak memory: {peak:.2f} GB")
    print(*(f"{name}: {value:.2f} s" for name, value in seconds.items()), sep="\n")
    return seconds["tracing, with traits"] <= seconds["segmenting"] and peak <= 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    parser.add_argument("--only", choices=("scores", "speed"))
    options = parser.parse_args()
    is_fast = options.only == "scores" or measure_speed()
    sys.exit(not ((options.only == "speed" or score(options)) and is_fast))


if __name__ == "__main__":
    main()
