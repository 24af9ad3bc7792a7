"""Writing a simulated stack with its truth."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from napari_rootseg.batch.jobs import Job
from napari_rootseg.batch.reports import Writers
from napari_rootseg.batch.results import staged
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.files import sha256, write_text
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.volume import Volume
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.points.export import points_csv
from napari_rootseg.nuclei.simulation.time_lapse import simulate_nuclei
from napari_rootseg.roots.simulation.scan import simulate_roots
from napari_rootseg.roots.tree.export import rsml_text

_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)  # One seed always gives the same bytes.


def write_simulation(job: Job, seed: int, directory: Path, **options: Any) -> list[Path]:
    """Return the files written, the stack first. A file that exists with other contents is not overwritten."""
    with staged((_roots if job is Job.ROOTS else _nuclei)(seed, **options), directory) as (hashes, drafts):
        for name, new_hash in hashes.items():
            if (directory / name).exists() and sha256(directory / name) != new_hash:
                raise RootsegError(f"{directory / name}: exists with other contents. Choose another folder or seed.")
        return [(drafts / name).replace(directory / name) for name in hashes]


def _roots(seed: int, soil: Path | None = None, **options: Any) -> Writers:
    plant = simulate_roots(seed, soil=np.asarray(read_stack(soil).channel_data(0)) if soil else None, **options)
    return {
        f"{plant.scan.name}.tif": lambda path: write_tiff(path, plant.scan),
        f"{plant.scan.name}.mask.tif": lambda path: write_tiff(path, plant.mask, brightest=1),
        f"{plant.scan.name}.rsml": lambda path: write_text(path, rsml_text(plant.tracing, plant.scan.name, _EPOCH)),
    }


def _nuclei(seed: int, rgb: bool = False, **options: Any) -> Writers:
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


def _in_eight_bits(stack: Volume) -> Volume:
    return replace(stack, data=(stack.data * (255 / stack.data.max())).astype(np.uint8))
