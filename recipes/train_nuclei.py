"""Train the bundled nuclei model on labelled embryos and organoids, and on virtual tissue."""

import argparse
from pathlib import Path

import numpy as np
from common import parse_options, save_calibrated, train, usable

from napari_rootseg.nuclei.detect import detect_nuclei
from napari_rootseg.nuclei.examples import LabelledStack, NucleiExamples, simulated_stack
from napari_rootseg.nuclei.grid import NORMALISATION, VOXEL_SIZE
from napari_rootseg.nuclei.loss import nuclei_loss
from napari_rootseg.nuclei.scores import match_points
from napari_rootseg.nuclei.targets import MAP_COUNT
from napari_rootseg.nuclei.voxels import centroids
from napari_rootseg.stacks.reading import read_stack, read_volume
from napari_rootseg.stacks.volume import Volume, triple
from napari_rootseg.unet.architecture import Architecture
from napari_rootseg.unet.model import THRESHOLDS, Description, load_model
from napari_rootseg.unet.training import TrainingSettings

HELD_OUT = ("embryo02_t451", "embryo04_t401")


def labelled_stack(path: Path) -> LabelledStack:
    return LabelledStack.of(read_volume(path), read_stack(path.with_suffix(".labels.tif")).data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real-only", action="store_true", help="leave out virtual tissue, to make a test model")
    options = parse_options(parser, steps=18500, batch=6, rate=3e-3)
    files = [
        path for path in usable((options.data / "nuclei" / "train").glob("*.tif"), options) if "." not in path.stem
    ]
    training = [path for path in files if path.stem not in HELD_OUT]
    if not options.calibrate_only:
        description = Description(
            job="nuclei",
            network=Architecture(out_channels=MAP_COUNT),
            voxel_size=VOXEL_SIZE,
            voxel_unit="nucleus diameter",
            normalisation=NORMALISATION,
            training_data=(*["simulated tissue"] * (not options.real_only), *(path.name for path in training)),
        )
        # There are few organoids, so each counts twice.
        stacks = [labelled_stack(path) for path in training for _ in range(1 + path.name.startswith("organoid"))]
        examples = NucleiExamples(stacks, not options.real_only)
        train(description, examples, nuclei_loss, TrainingSettings(20, 48), options)
    calibrate([path for path in files if path.stem in HELD_OUT], options)


def calibrate(files: list[Path], options: argparse.Namespace) -> None:
    """Pick the threshold on the held-out embryos and on new virtual tissue, which weigh the same."""
    model = load_model("nuclei", options.out)

    def scores(stack: LabelledStack) -> list[float]:
        volume = Volume(stack.image, triple(stack.voxel), "um")
        result = detect_nuclei(volume, diameter=1, model=model, device=options.device)
        truth = centroids(stack.labels) * stack.voxel
        return [match_points(result.at_threshold(at).points[:, 1:] * stack.voxel, truth, 0.5).f1 for at in THRESHOLDS]

    rng = np.random.default_rng(1000)
    real = np.mean([scores(labelled_stack(path)) for path in files], 0)
    simulated = np.mean([scores(simulated_stack(rng)) for _ in range(60)], 0)
    save_calibrated(
        model,
        dict(zip(THRESHOLDS, (real + simulated) / 2, strict=True)),
        "F1, mean of held-out real embryos and simulated tissue",
        options.out,
    )


if __name__ == "__main__":
    main()
