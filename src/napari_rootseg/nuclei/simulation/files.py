"""The files of a simulated stack and its truth."""

from dataclasses import replace
from typing import Any

import numpy as np

from napari_rootseg.io.files import write_text
from napari_rootseg.io.volume import Volume
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.points.export import points_csv
from napari_rootseg.nuclei.simulation.time_lapse import simulate_nuclei
from napari_rootseg.reporting.report import Writers


def simulated_files(seed: int, rgb: bool = False, **options: Any) -> Writers:
    tissue = simulate_nuclei(seed, **options)
    truth = {"identity": tissue.identities, "from_tip_um": tissue.tip_distances}
    return {
        f"{tissue.stack.name}.tif": lambda path: write_tiff(
            path, _in_eight_bits(tissue.stack) if rgb else tissue.stack, as_green=rgb
        ),
        f"{tissue.stack.name}.labels.tif": lambda path: write_tiff(path, tissue.labels),
        f"{tissue.stack.name}.points.csv": lambda path: write_text(
            path, points_csv(tissue.points, tissue.stack, truth)
        ),
    }


def _in_eight_bits(volume: Volume) -> Volume:
    return replace(volume, data=(volume.data * (255 / volume.data.max())).astype(np.uint8))
