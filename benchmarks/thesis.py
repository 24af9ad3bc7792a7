"""The experiments of Zhao (2019), chapter 7, each trained from scratch for the same time.

All learn from the same virtual plants in real training soil, and are scored on others in the real test sand.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from budget import trained

from napari_rootseg import Volume, segment_roots, simulate_roots
from napari_rootseg.engine.architecture import ZHAO, Architecture
from napari_rootseg.io.reading import read_stack
from napari_rootseg.roots.inputs import AXIS, DEPTH, LATER
from napari_rootseg.roots.scores import tolerant_counts
from napari_rootseg.roots.training.loss import root_loss_for
from napari_rootseg.roots.training.targets import SOIL
from napari_rootseg.roots.tuning.examples import ScanExamples, TrainingVolume
from napari_rootseg.roots.tuning.options import RootOptions
from napari_rootseg.scoring import f1_score
from napari_rootseg.training.loop import TrainingSettings

SPACING, SHAPE = (1, 0.2734, 0.2734), (40, 96, 96)
PLANTS = ("small-lupine", "between", "lupine-22")
EXTRAS = (LATER, DEPTH, AXIS)
CONTROL = {"loss": "bce", "sampling": "uniform", "simulated_share": 0, "shot_noise": False, "fading": False}
EXPERIMENTS: dict[str, dict[str, Any]] = {
    "Control, seed 0": {},
    "Control, seed 1": {"seed": 1},
    "Control, seed 2": {"seed": 2},
    "Synthetic soil": {"synthetic": True},
    "Importance sampling": {"sampling": "importance"},
    "Don't-care band": {"dont_care": 1},
    "Later scan": {"extra": LATER},
    "Distance to the axis": {"extra": AXIS},
    "Depth": {"extra": DEPTH},
    "Root weight 10": {"loss": "weighted", "foreground_weight": 10},
    "The thesis's network": {"network": ZHAO},
}


def grown(seed: int, soil: np.ndarray | None) -> tuple[Volume, Volume, np.ndarray]:
    """Return a scan, the same pot a little later, and the first one's mask."""
    settings = {
        "shape": SHAPE,
        "spacing": SPACING,
        "soil": soil,
        "plant": PLANTS[seed % 3],
        "contrast": (8, 12)[seed % 2],
    }
    early, late = (simulate_roots(seed, age=age, **settings) for age in (0.85, 1))
    return early.scan, late.scan, early.mask.data


def scenes(soils: list[Any]) -> list[TrainingVolume]:
    plants = (grown(seed, soils[seed // 2 % len(soils)]) for seed in range(12))
    return [TrainingVolume.of(scan, 0, SOIL - mask.view(np.uint8), EXTRAS, later) for scan, later, mask in plants]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds soil/")
    parser.add_argument("--seconds", type=float, default=100, help="for each experiment, on one core")
    chosen = parser.parse_args()
    real, sand = (
        [read_stack(path).data for path in sorted((chosen.data / "soil" / each).glob("*.raw"))]
        for each in ("train", "test")
    )
    training, tests = {False: scenes(real), True: scenes([None])}, [grown(seed, sand[0]) for seed in range(100, 106)]
    print("| Experiment | Steps | F1 at 2 steps | Precision | Recall | Volume over the true one |\n" + "|---" * 6 + "|")
    for name, changes in EXPERIMENTS.items():
        changes = dict(changes)
        extras = (changes.pop("extra"),) if "extra" in changes else ()
        channels = [0, *(1 + EXTRAS.index(each) for each in extras)]
        own = [replace(each, image=each.image[channels]) for each in training[changes.pop("synthetic", False)]]
        network = replace(changes.pop("network", Architecture(1, 2)), in_channels=len(channels))
        options = RootOptions(**CONTROL | changes)
        settings = TrainingSettings(12, 32, seed=options.seed)
        examples = ScanExamples(own, [], options, extras, settings.crop)
        model, steps = trained(
            "roots", network, examples, root_loss_for(options), settings, chosen.seconds, extra_inputs=extras
        )
        found = (segment_roots(scan, later=later, model=model).percent for scan, later, _ in tests)
        counts = sum(tolerant_counts(percent, mask, [0.5]) for percent, (*_, mask) in zip(found, tests, strict=True))
        right, voxels, recalled, true = counts[:, 0]
        cells = (f1_score(*counts)[0], right / max(voxels, 1), recalled / true)
        print(
            f"| {name} | {steps:,} | {' | '.join(f'{each:.3f}' for each in cells)} | {voxels / true:.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
