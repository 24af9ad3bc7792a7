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
from napari_rootseg.roots.tracings.scores import centreline_scores, radius_ratio
from napari_rootseg.stacks.reading import read_stack
from napari_rootseg.unet.architecture import Architecture
from napari_rootseg.unet.model import Description, load_model
from napari_rootseg.unet.training import TrainingSettings

SPACING = (1.0, 0.2734, 0.2734)
VALIDATION_SHAPE = (63, 160, 160)
TRAINING_SHARE = 0.85  # The last slices of each soil are kept for picking the threshold.


def main() -> None:
    options = parse_options(argparse.ArgumentParser(description=__doc__), steps=21500)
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
    """Pick the threshold on new virtual plants in the slices of soil that training has not seen.

    A threshold at which the traced radii are more than a tenth off is ruled out.
    """
    model, scores, radii = load_model("roots", options.out), [], []
    thresholds = [0.3, 0.4, 0.5, 0.6, 0.7]
    for seed, (soil, contrast) in enumerate(itertools.product(soils or [None] * 2, (6, 8, 10, 15)), 1000):
        plant = simulate_roots(seed, shape=VALIDATION_SHAPE, spacing=SPACING, contrast=contrast, soil=soil)
        result = segment_roots(plant.scan, model=model, device=options.device)
        trees = [result.at_threshold(threshold).tracing_at(0) for threshold in thresholds]
        by_length = [centreline_scores(tree, plant.tracing)[2] for tree in trees]
        scores += [f1_from(tolerant_counts(result.percent, plant.mask.data, thresholds)), by_length]
        radii.append([radius_ratio(tree, plant.tracing) for tree in trees])
    is_true_to_size = np.abs(np.nanmean(radii, 0) - 1) <= 0.1
    name = f"mean of tolerant and centreline F1, simulated roots in {'held-out real' if soils else 'synthetic'} soil"
    save_calibrated(
        model,
        dict(zip(thresholds, np.mean(scores, 0) - ~is_true_to_size * is_true_to_size.any(), strict=True)),
        name,
        options.out,
    )


if __name__ == "__main__":
    main()
