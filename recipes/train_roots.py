"""Train the bundled root model from scratch, on virtual roots in real and synthetic soil."""

import argparse

import numpy as np
from common import parse_options, train, usable

from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.engine.model import Description
from napari_rootseg.io.reading import read_stack
from napari_rootseg.roots.cells import LINE_CHANNELS
from napari_rootseg.roots.normalise import NORMALISATION
from napari_rootseg.roots.training.examples import RootExamples
from napari_rootseg.roots.training.loss import root_loss
from napari_rootseg.training.loop import TrainingSettings

NETWORK = Architecture(1, 2, widths=(16, 48, 96), decoder_depths=(1, 1), line_channels=LINE_CHANNELS)
SPACING = (1.0, 0.2734, 0.2734)
NORM_FRACTION = 0.01  # BatchNorm only sets the scale of each layer at the start.
MOST_SLICES = 104  # The rest of a deep scan of soil stays unseen, for choosing the tracer's settings.


def main() -> None:
    options = parse_options(argparse.ArgumentParser(description=__doc__), steps=20_000, batch=4, rate=1.2e-3)
    soil_files, air_files = (
        usable((options.data / "soil" / folder).glob("*.raw"), options) for folder in ("train", "air")
    )
    soils, airs = ([np.array(read_stack(path).data, np.float32) for path in files] for files in (soil_files, air_files))
    soils = [soil[:MOST_SLICES] for soil in soils]
    description = Description(
        job="roots",
        network=NETWORK,
        voxel_size=SPACING,
        voxel_unit="mm",
        normalisation=NORMALISATION,
        training_data=("simulated roots and soil", *(path.name for path in soil_files + air_files)),
    )
    settings = TrainingSettings(16, 64, muon=True, bfloat16=True)
    train(description, RootExamples(settings.crop, soils, airs), root_loss, settings, options, NORM_FRACTION)


if __name__ == "__main__":
    main()
