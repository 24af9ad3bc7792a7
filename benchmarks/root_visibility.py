"""Check what a result says of itself: its contrast, the thinnest root that shows, and which lengths are doubtful.

A simulated plant whose laterals each have another diameter is drawn into real soil.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_rootseg import Tracing, Volume, read_volume, segment_roots
from napari_rootseg.polylines import Root
from napari_rootseg.roots.drawing import draw_roots
from napari_rootseg.roots.simulation import habits, scanner, soils
from napari_rootseg.roots.simulation.growth import Pot, grow_plant
from napari_rootseg.roots.tree.scores import compare_centrelines

SPACING = (1, 0.2734, 0.2734)
DIAMETERS = np.geomspace(0.18, 0.8, 12)


def plant_in(soil: np.ndarray, contrast: float, seed: int) -> tuple[Volume, list[Root]]:
    rng, extent = np.random.default_rng(seed), np.multiply(soil.shape, SPACING)
    habit = replace(habits.SMALL_LUPINE, gap=1.6, length=22, next_gap=1e9)
    tap, *laterals = grow_plant(rng, Pot(extent[0] - 1, 0.47 * extent[1:].min()), habit)
    sized = [replace(root, radii=np.full(len(root.radii), rng.choice(DIAMETERS) / 2)) for root in laterals]
    roots = [replace(root, points=root.points + extent * (0, 0.5, 0.5)) for root in (tap, *sized)]
    fraction = draw_roots(roots, soil.shape, SPACING).fraction
    return Volume(scanner.mixed(fraction, soil, soil, np.float32(contrast), np.float32(0)), SPACING, "mm"), roots


def row(soil: np.ndarray, contrast: float, plants: int) -> list[str]:
    found_lengths, true_lengths, stated = np.zeros(len(DIAMETERS)), np.zeros(len(DIAMETERS)), []
    right, traced = np.zeros(2), np.zeros(2)  # Of the sure length, and of the doubtful.
    for seed in range(plants):
        scan, roots = plant_in(soil, contrast, seed)
        result, truth = segment_roots(scan).traced(), Tracing.of_polylines(roots)
        ours, true = compare_centrelines(result.tracing, truth)
        is_lateral = truth.orders[truth.root_of[true.nodes]] > 0
        classes = np.abs(2 * truth.radii[true.nodes, None] - DIAMETERS).argmin(1)
        true_lengths += np.bincount(classes, true.lengths * is_lateral, len(DIAMETERS))
        found_lengths += np.bincount(classes, true.lengths * is_lateral * (true.distances <= 1), len(DIAMETERS))
        is_doubtful = result.tracing.attached().is_doubtful[ours.nodes]
        traced += np.bincount(is_doubtful, ours.lengths, 2)
        right += np.bincount(is_doubtful, ours.lengths * (ours.distances <= 1), 2)
        stated.append((result.quality.contrast, result.quality.smallest_diameter_mm))
    half_found = np.interp(0.5, np.sort(found_lengths / true_lengths), DIAMETERS)
    said_contrast, said_diameter = np.mean(stated, 0)
    fractions = (f"{each:.0%}" for each in right / traced)
    return [f"{contrast:g}", f"{said_contrast:.1f}", f"{half_found:.2f}", f"{said_diameter:.2f}", *fractions]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("soil", type=Path, help="a raw scan of soil without roots")
    parser.add_argument("--plants", type=int, default=10)
    options = parser.parse_args()
    soil = soils.in_noise_units(read_volume(options.soil, spacing=SPACING, unit="mm").frame(0)[:50])
    print("| Contrast | Stated | Diameter at which half is found, mm | Stated | Sure length that is true | Doubtful |")
    print("|---" * 6 + "|")
    for contrast in (4, 6, 10, 16):
        print(f"| {' | '.join(row(soil, contrast, options.plants))} |", flush=True)


if __name__ == "__main__":
    main()
