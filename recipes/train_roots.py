"""Train the bundled root model on virtual roots in real and synthetic soil."""

import argparse
import itertools
from collections.abc import Sequence

import numpy as np
from common import parse_options, save_calibrated, train, usable

from napari_rootseg.roots.examples import RootExamples
from napari_rootseg.roots.loss import root_loss
from napari_rootseg.roots.normalise import NORMALISATION
from napari_rootseg.roots.scores import f1_from, tolerant_counts
from napari_rootseg.roots.segment import segment_roots
from napari_rootseg.roots.simulate import simulate_roots
from napari_rootseg.roots.tracings.scores import centreline_scores
from napari_rootseg.stacks.reading import read_stack
from napari_rootseg.textures import random_window
from napari_rootseg.unet.architecture import Architecture
from napari_rootseg.unet.model import THRESHOLDS, Description, load_model
from napari_rootseg.unet.training import TrainingSettings

SPACING = (1.0, 0.2734, 0.2734)
VALIDATION_SHAPE = (64, 160, 160)
TRAINING_SHARE = 0.85  # The last slices of each soil are kept for picking the threshold.


def main() -> None:
    options = parse_options(argparse.ArgumentParser(description=__doc__), steps=11000)
    soil_files, air_files = (
        usable((options.data / "soil" / folder).glob("*.raw"), options) for folder in ("train", "air")
    )
    soils, airs = ([np.array(read_stack(path).data, np.float32) for path in files] for files in (soil_files, air_files))
    training_soils = [soil[: int(TRAINING_SHARE * len(soil))] for soil in soils]
    held_out_soils = [soil[int(TRAINING_SHARE * len(soil)) :] for soil in soils]
    if not options.calibrate_only:
        description = Description(
            job="roots",
            network=Architecture(out_channels=1, upscale=2),
            voxel_size=SPACING,
            voxel_unit="mm",
            normalisation=NORMALISATION,
            training_data=("simulated roots and soil", *(path.name for path in soil_files + air_files)),
        )
        settings = TrainingSettings(16, 60)
        train(description, RootExamples(settings.crop, training_soils, airs), root_loss, settings, options)
    calibrate(held_out_soils, options)


def calibrate(soils: Sequence[np.ndarray], options: argparse.Namespace) -> None:
    """Pick the threshold on new virtual plants in the slices of soil that training has not seen."""
    model, rng, scores = load_model("roots", options.out), np.random.default_rng(1), []
    for seed, (soil, contrast) in enumerate(itertools.product(soils or [None] * 2, (6, 8, 10, 12, 15, 25)), 1000):
        ground = None if soil is None else soil[random_window(rng, soil.shape, VALIDATION_SHAPE)]
        plant = simulate_roots(seed, shape=VALIDATION_SHAPE, spacing=SPACING, contrast=contrast, soil=ground)
        result = segment_roots(plant.scan, model=model, device=options.device)
        trees = (result.at_threshold(threshold).traced().tracing for threshold in THRESHOLDS)
        by_length = [centreline_scores(tree, plant.tracing)[2] for tree in trees]
        scores += [f1_from(tolerant_counts(result.percent, plant.mask.data, THRESHOLDS)), by_length]
    name = f"mean of tolerant and centreline F1, simulated roots in {'held-out real' if soils else 'synthetic'} soil"
    save_calibrated(model, np.mean(scores, 0), name, options.out)


if __name__ == "__main__":
    main()
