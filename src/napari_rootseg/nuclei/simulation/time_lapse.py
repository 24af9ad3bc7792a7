"""A simulated confocal time-lapse, with its truth."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_rootseg.io.volume import Shape, Triple, Volume
from napari_rootseg.nuclei.simulation.microscope import Microscope
from napari_rootseg.nuclei.simulation.options import Sample, StackOptions
from napari_rootseg.nuclei.simulation.root_tip import RootTip
from napari_rootseg.nuclei.simulation.specimen import Specimen
from napari_rootseg.nuclei.simulation.tissue import Tissue
from napari_rootseg.nuclei.simulation.variety import random_microscope, random_tissue
from napari_rootseg.nuclei.voxels import centroids

_COUNTS_PER_NUCLEUS, _DARK_COUNTS = 1000, 100
_JITTER = 0.04  # Diameters per time point.
_MINUTES = 10


_TISSUES = {
    Sample.ROOT: Tissue(),
    Sample.MARKERS: Tissue(gap=2, marked_fraction=0.15, lifetime=4, bleeding=0.2, walls=1.5, debris=0.01, rim=-0.4),
    Sample.WALLS: Tissue(gap=2, marked_fraction=0, walls=1.5),
    Sample.CROWDED: Tissue(outline="cluster", gap=1, marked_fraction=1, brightness_spread=0.4, walls=0),
}


@dataclass(frozen=True, eq=False)
class SimulatedStack:
    """`points` holds (t, z, y, x) for the centroid of each label, in voxels.

    Attributes
    ----------
    identities
        The label of each point. A nucleus keeps it from one time point to the next.
    tip_distances
        Along the root's axis, in µm, or NaN where the tissue is no root.
    """

    stack: Volume
    labels: Volume
    points: np.ndarray
    diameter: float
    identities: np.ndarray
    tip_distances: np.ndarray


def simulate_nuclei(
    seed: int = 0,
    *,
    shape: Shape = (20, 128, 192),
    spacing: Triple = (2.0, 0.6, 0.6),
    diameter: float = 7.0,
    tissue: Tissue | None = None,
    microscope: Microscope | None = None,
    **options: Any,
) -> SimulatedStack:
    """Image the nuclei of a root tip. Sizes are in µm. One frame gives a stack with no time axis.

    The options are `sample`, `frames`, `z_step` and `drift`, as for `rootseg simulate nuclei`.
    """
    chosen = StackOptions.checked(**options)
    rng = np.random.default_rng(seed)
    if chosen.z_step:
        step = max(1, chosen.z_step) * spacing[2]
        shape = (max(2, round(shape[0] * spacing[0] / step)), *shape[1:])
        spacing = (step, *spacing[1:])
    tissue = tissue or _TISSUES.get(chosen.sample) or random_tissue(rng)
    microscope = microscope or (random_microscope(rng, tissue) if chosen.sample is Sample.ANY else Microscope())
    voxel = np.divide(spacing, diameter)
    frames = chosen.frames
    specimen = Specimen(rng, tissue, shape, voxel, frames)
    images = np.empty((frames, *shape), np.uint16)
    labels = np.empty((frames, *shape), np.int32)
    points = []
    identities = []
    distances = []
    for t in range(frames):
        light, labels[t], *_ = specimen.draw(rng, t)
        images[t] = (microscope.image(rng, light, voxel) * _COUNTS_PER_NUCLEUS + _DARK_COUNTS).clip(0, 65535)
        points.append(np.insert(centres := centroids(labels[t]), 0, t, axis=1))
        identities.append(np.unique(labels[t][labels[t] > 0]))
        cells = specimen.cells
        coords = list((centres * voxel - specimen.shift).T)
        distances.append(
            diameter * cells.along_and_out(coords)[0] if isinstance(cells, RootTip) else coords[0] * np.nan
        )
        # The root is pulled back towards the middle, as by a stage that follows it.
        specimen.drift(rng, chosen.drift * rng.normal(0, [0.25, 0.7, 0.7]) - 0.2 * specimen.shift, _JITTER)
    kept, interval = (slice(None), _MINUTES) if frames > 1 else (0, None)
    stack = Volume(images[kept], spacing, "um", name=f"nuclei_{seed}", interval=interval)
    return SimulatedStack(
        stack,
        replace(stack, data=labels[kept].astype(np.min_scalar_type(labels.max()))),
        np.vstack(points),
        diameter,
        np.concatenate(identities),
        np.concatenate(distances),
    )
