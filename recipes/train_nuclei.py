"""Train the bundled nuclei model on labelled real stacks, real cell walls and virtual tissue."""

import argparse
from pathlib import Path

import numpy as np
from common import parse_options, train, usable

from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.engine.model import Description
from napari_rootseg.io.reading import read_stack, read_volume
from napari_rootseg.nuclei.detect.contrast import CHANNELS, NORMALISATION
from napari_rootseg.nuclei.grid import VOXEL_SIZE
from napari_rootseg.nuclei.targets import MAP_COUNT
from napari_rootseg.nuclei.training.examples import NucleiExamples
from napari_rootseg.nuclei.training.loss import nuclei_loss
from napari_rootseg.nuclei.training.stacks import LabelledStack
from napari_rootseg.training.loop import TrainingSettings

NETWORK = Architecture(
    MAP_COUNT, in_channels=CHANNELS, widths=(16, 48, 96), encoder_depths=(0, 1, 2), decoder_depths=(1, 1)
)
TEACHER = Architecture(MAP_COUNT, 1, CHANNELS, (1, 1, 1), (32, 64, 128, 192), (1, 2, 2, 2), (1, 2, 2))
HELD_OUT = ("embryo02_t451", "embryo04_t401")
WALLS = ("lateral_root_walls.tif", "fly_membranes.tif")
NORM_FRACTION = 0.03  # BatchNorm only sets the scale of each layer at the start.


def labelled_stack(path: Path) -> LabelledStack:
    return LabelledStack.of(read_volume(path), read_stack(path.with_suffix(".labels.tif")).data)


def stacks_in(folder: Path, options: argparse.Namespace) -> list[Path]:
    return [path for path in usable(folder.glob("*.tif"), options) if "." not in path.stem]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real-only", action="store_true", help="leave out virtual tissue, to make a test model")
    parser.add_argument("--teacher", action="store_true", help="train the large network that label_nuclei.py uses")
    parser.add_argument("--model-labelled", type=Path, help="the folder that label_nuclei.py has written")
    options = parse_options(parser, steps=45_000, batch=4, rate=2e-3)
    folder = options.data / "nuclei"
    training = [path for path in stacks_in(folder / "train", options) if path.stem not in HELD_OUT]
    taught = stacks_in(options.model_labelled, options) if options.model_labelled else []
    simulated = ("simulated tissue", *WALLS) * (not options.real_only)
    names = [path.name for path in training] + [f"{path.name}, model-labelled" for path in taught]
    description = Description(
        job="nuclei",
        network=TEACHER if options.teacher else NETWORK,
        voxel_size=VOXEL_SIZE,
        voxel_unit="nucleus diameter",
        normalisation=NORMALISATION,
        threshold=0.3,
        training_data=(*simulated, *names),
    )
    # Most stacks are embryos, so each other one counts twice.
    stacks = [labelled_stack(path) for path in training for _ in range(2 - path.name.startswith("embryo"))]
    walls = [np.asarray(read_stack(folder / "unlabelled" / name).data, np.float32) for name in WALLS]
    settings = TrainingSettings(20, 56, muon=True, bfloat16=True)
    examples = NucleiExamples(stacks, walls, not options.real_only, model_labelled=list(map(labelled_stack, taught)))
    train(description, examples, nuclei_loss, settings, options, NORM_FRACTION)


if __name__ == "__main__":
    main()
