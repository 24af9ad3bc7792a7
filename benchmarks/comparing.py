"""Time the matching of points beside building their k-d trees, and tolerant mask scores beside repeated dilation.

The exit status is 1 if matching costs 20 times the trees or more, or the scores are less than 10 times as fast.
"""

import sys
import timeit
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from napari_rootseg import Volume
from napari_rootseg.nuclei.scores import match_points
from napari_rootseg.roots.comparison import MOST_STEPS, MaskComparison
from napari_rootseg.roots.drawing import draw_roots
from napari_rootseg.roots.simulation.growth import Pot, grow_plant
from napari_rootseg.roots.simulation.habits import LUPINE_22


def time_matching() -> bool:
    """Nuclei of diameter 1 lie at random, 1.5 apart on average. A tenth of the detections are false."""
    rng, count = np.random.default_rng(0), 100_000
    true = rng.uniform(0, 1.5 * count ** (1 / 3), (count, 3))
    found = np.vstack(
        [
            true[: count * 9 // 10] + rng.normal(0, 0.15, (count * 9 // 10, 3)),
            rng.uniform(0, true.max(), (count // 10, 3)),
        ]
    )
    trees = min(timeit.repeat(lambda: (KDTree(found), KDTree(true)), number=1, repeat=3))
    matching = min(timeit.repeat(lambda: match_points(found, true, 0.5), number=1, repeat=3))
    print(f"100,000 points each: {matching:.2f} s, {matching / trees:.1f} times their k-d trees ({trees:.3f} s)")
    return matching < 20 * trees


def time_masks() -> bool:
    plant = [
        replace(root, points=root.points + np.array([0, 35, 35]))
        for root in grow_plant(np.random.default_rng(7), Pot(190, 32), LUPINE_22)
    ]
    true, found = (
        draw_roots(roots, (192, 256, 256), (1, 0.27, 0.27)).mask for roots in (plant, plant[: len(plant) * 2 // 3])
    )
    found, start = np.roll(found, (1, 2, 3), (0, 1, 2)), timeit.default_timer()
    curve = MaskComparison(*(Volume(mask, (0.5, 0.135, 0.135), "mm") for mask in (found, true))).curve()
    ours, start = timeit.default_timer() - start, timeit.default_timer()
    for name, own, other in (("precision", found, true), ("recall", true, found)):
        for steps in range(MOST_STEPS + 1):
            other = ndimage.binary_dilation(other) if steps else other
            if abs(other[own].mean() - curve[steps][name]) > 1e-6:
                raise SystemExit(f"The {name} at {steps} steps differs from that by dilation.")
    dilating = timeit.default_timer() - start
    print(f"Tolerances 0 to 14 on 384 x 512 x 512: {ours:.2f} s, against {dilating:.0f} s by dilation")
    return dilating >= 10 * ours


if __name__ == "__main__":
    sys.exit(not all([time_matching(), time_masks()]))
