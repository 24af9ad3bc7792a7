"""Score events, distances from the tip and the alignment of scans, on simulated data."""

import sys
from dataclasses import replace

import numpy as np
from scipy import ndimage

from napari_rootseg import Timeline, detect_nuclei, find_events, find_motion, simulate_nuclei, simulate_roots
from napari_rootseg.nuclei.scores import match_points
from napari_rootseg.nuclei.simulation.time_lapse import SimulatedStack
from napari_rootseg.nuclei.simulation.tissue import Tissue
from napari_rootseg.scoring import f1_score

DROPPED = 0.1
MOST_COUNT_ERROR, LEAST_LINK_F1, MOST_TIP_ERROR = 0.05, 0.95, 0.05
TISSUE = Tissue(gap=1.8, marked_fraction=0.15, lifetime=4, bleeding=0.2, walls=1.5, debris=0.01)


def links(times: np.ndarray, events: np.ndarray) -> set[tuple[int, int]]:
    order = np.lexsort((times, events))
    is_linked = events[order[1:]] == events[order[:-1]]
    return set(zip(order[:-1][is_linked].tolist(), order[1:][is_linked].tolist(), strict=True))


def tally(timeline: Timeline, truth: SimulatedStack) -> list[float]:
    """Return the events found and true, the links right, found and true, and the tip's errors and distances."""
    apart = (1e6, *truth.stack.spacing)
    found, true = match_points(timeline.points * apart, truth.points * apart, truth.diameter / 2).pairs.T
    identities = -1 - np.arange(len(timeline.points))
    identities[found] = truth.identities[true]
    ours, right = (links(timeline.times, each) for each in (timeline.events, identities))
    errors = np.abs(timeline.distances[found, 0] - truth.tip_distances[true])
    return [
        len(timeline.spans),
        len(set(truth.identities)),
        len(ours & right),
        len(ours),
        len(right),
        errors.sum(),
        truth.tip_distances[true].sum(),
    ]


def alignment_error(seed: int) -> float:
    """Return the largest error, in voxels, at the corners of the pot."""
    rng, shape = np.random.default_rng(seed), (60, 128, 128)
    early, late = (simulate_roots(seed, shape=shape, age=age).scan for age in (0.8, 1))
    degrees, shift = rng.uniform(-180, 180), rng.uniform(-1, 1, 3) * (4, 8, 8)
    moved = ndimage.shift(
        ndimage.rotate(late.frame(0), degrees, (1, 2), False, order=1), shift, order=1, mode="nearest"
    )
    motion = find_motion(early, replace(late, data=moved + rng.normal(0, 200, shape)))
    middle, turn = np.subtract(shape, 1) / 2, np.radians(degrees)
    z, y, x = (corners := (np.argwhere(np.ones((2, 2, 2))) * 2 - 1) * middle * (1, 0.7, 0.7)).T
    expected = np.column_stack([z, np.cos(turn) * y - np.sin(turn) * x, np.sin(turn) * y + np.cos(turn) * x]) + shift
    return float(np.abs(motion.forward((corners + middle) * early.spacing) / early.spacing - middle - expected).max())


def main() -> None:
    rng, passed = np.random.default_rng(0), True
    tallies: dict[str, list[list[float]]] = {"True centres": [], "Detections": [], "With --tissue-only": []}
    for seed in range(4):
        truth = simulate_nuclei(seed, shape=(24, 150, 400), frames=12, drift=0.8, tissue=TISSUE)
        detected, inside = (detect_nuclei(truth.stack, diameter=truth.diameter, tissue_only=on) for on in (None, True))
        for name, points, outlines in (
            ("True centres", truth.points, ()),
            ("Detections", detected.points, [frame.tissue for frame in detected.candidates]),
            ("With --tissue-only", inside.points, [frame.tissue for frame in inside.candidates]),
        ):
            kept = points[rng.random(len(points)) >= DROPPED]
            tallies[name].append(tally(find_events(kept, truth.stack, truth.diameter, outlines=list(outlines)), truth))
    print(
        "| Points, a tenth dropped | Events | True | Link F1 | Error of the distance from the tip |\n"
        + "|---" * 5
        + "|"
    )
    for name, rows in tallies.items():
        found, true, right, linked, true_links, error, distance = np.sum(rows, 0)
        f1 = f1_score(right, linked, right, true_links)
        print(
            f"| {name} | {found:.0f} ({found / true - 1:+.1%}) | {true:.0f} | {f1:.3f} | {error / distance:.1%} |",
            flush=True,
        )
        passed &= (
            abs(found / true - 1) <= MOST_COUNT_ERROR and f1 >= LEAST_LINK_F1 and error / distance <= MOST_TIP_ERROR
        )
    errors = [alignment_error(seed) for seed in range(5)]
    print(f"\nAlignment of five pots: at most {max(errors):.2f} voxels off.")
    sys.exit(not passed or max(errors) > 1)


if __name__ == "__main__":
    main()
