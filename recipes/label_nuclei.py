"""Let a large network label the real stacks that have no labels, for train_nuclei.py to learn from.

A body is labelled if it is found however the stack is flipped and scaled. Where the answers differ, the label is -1.
"""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from napari_rootseg import NucleiDetection, Volume, detect_nuclei, read_volume
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.writing import write_tiff

STACKS = ("packed_organoid", "sparse_marker_organoid", "lateral_root_nuclei", "fly_nuclei", "cortex_spots")
GUESSED_SPACINGS = {"fly_nuclei": (2.5, 1, 1), "cortex_spots": (1, 1, 1)}  # These files state none.

ZOOMS = (1, 0.85, 1.15)
SURE, POSSIBLE = 0.45, 0.2
AGREEING_FRACTION, SAME_POINT = 0.75, 0.3  # The latter is in diameters.
BRIGHT = 0.7  # Of the way from the background to the median nucleus.


def read_unlabelled(path: Path) -> Volume:
    if path.stem in GUESSED_SPACINGS:
        return Volume(np.asarray(read_stack(path).data), GUESSED_SPACINGS[path.stem], "um")
    return read_volume(path)


def opinions(stack: Volume, diameter: float, teacher: Path) -> Iterator[tuple[tuple[int, ...], NucleiDetection]]:
    """Yield the axes that were flipped, and what was found then. The first is of the stack as it is."""
    flips = (axes for count in range(4) for axes in itertools.combinations(range(3), count))
    for axes, zoom in zip(flips, itertools.cycle(ZOOMS)):
        flipped = replace(stack, data=np.flip(stack.frame(0), axes), path=None)
        yield axes, detect_nuclei(flipped, diameter=diameter * zoom, threshold=POSSIBLE, model=teacher)


def agreed_labels(stack: Volume, teacher: Path) -> np.ndarray:
    diameter = detect_nuclei(stack, model=teacher).diameter
    found = list(opinions(stack, diameter, teacher))
    first = found[0][1]
    votes = []
    is_possible = np.zeros(stack.shape, bool)
    for axes, result in found:
        sure = result.points[result.scores >= SURE, 1:]
        sure[:, axes] = np.subtract(stack.shape, 1)[list(axes)] - sure[:, axes]
        distances, _ = KDTree(sure * stack.spacing).query(first.points[:, 1:] * stack.spacing)
        votes.append(distances < SAME_POINT * diameter)
        is_possible |= np.flip(result.labels > 0, axes)
    is_agreed = np.r_[False, np.mean(votes, 0) >= AGREEING_FRACTION]
    labels = np.where(is_agreed[first.labels], first.labels, 0).astype(np.int16)
    is_apart = ndimage.distance_transform_edt(labels == 0, stack.spacing) > diameter / 6
    is_disputed = (first.labels > 0) & (labels == 0)
    labels[is_disputed | (is_apart & (is_possible | as_bright_as(labels > 0, stack, diameter)))] = -1
    return labels


def as_bright_as(nuclei: np.ndarray, stack: Volume, diameter: float) -> np.ndarray:
    """Where nuclei are too crowded to be told apart, the teacher sees none. That must not be taught as background."""
    smooth = ndimage.gaussian_filter(stack.frame(0), diameter / 8 / np.array(stack.spacing))
    background = np.percentile(smooth, 10)
    return smooth > background + BRIGHT * (np.median(smooth[nuclei]) - background)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds nuclei/")
    parser.add_argument("--teacher", type=Path, required=True, help="the model of train_nuclei.py --teacher")
    parser.add_argument("--out", type=Path, required=True, help="a new folder, for the stacks and their labels")
    options = parser.parse_args()
    options.out.mkdir(parents=True)
    for name in STACKS:
        stack = replace(read_unlabelled(options.data / "nuclei" / "unlabelled" / f"{name}.tif"), path=None)
        labels = agreed_labels(stack, options.teacher)
        write_tiff(options.out / f"{name}.tif", stack)
        write_tiff(options.out / f"{name}.labels.tif", replace(stack, data=labels))
        print(f"{name}: {len(np.unique(labels[labels > 0]))} nuclei, {np.mean(labels < 0):.0%} in doubt", flush=True)


if __name__ == "__main__":
    main()
