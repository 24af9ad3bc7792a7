"""The files of a simulated scan and its truth."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from napari_rootseg.io.files import write_text
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.reporting.report import Writers
from napari_rootseg.roots.simulation.scan import simulate_roots
from napari_rootseg.roots.tree.export import rsml_text

_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)  # One seed always gives the same bytes.


def simulated_files(seed: int, soil: Path | None = None, **options: Any) -> Writers:
    plant = simulate_roots(seed, soil=np.asarray(read_stack(soil).channel_data(0)) if soil else None, **options)
    return {
        f"{plant.scan.name}.tif": lambda path: write_tiff(path, plant.scan),
        f"{plant.scan.name}.mask.tif": lambda path: write_tiff(path, plant.mask, brightest=1),
        f"{plant.scan.name}.rsml": lambda path: write_text(path, rsml_text(plant.tracing, plant.scan.name, _EPOCH)),
    }
