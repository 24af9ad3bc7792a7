"""A simulated confocal time-lapse, with its truth."""

from dataclasses import dataclass, replace

import numpy as np

from napari_rootseg.nuclei.microscope import Microscope
from napari_rootseg.nuclei.tissue import Specimen, Tissue
from napari_rootseg.nuclei.voxels import centroids
from napari_rootseg.stacks.volume import Shape, Triple, Volume

_COUNTS_PER_NUCLEUS, _DARK_COUNTS = 1000, 100
_DRIFT = 0.06  # Diameters per time point.


@dataclass(frozen=True, eq=False)
class SimulatedStack:
    """`points` holds (t, z, y, x) for the centroid of each label, in voxels."""

    stack: Volume
    labels: Volume
    points: np.ndarray
    diameter: float


def simulate_nuclei(
    seed: int = 0,
    *,
    shape: Shape = (20, 128, 192),
    spacing: Triple = (2.0, 0.6, 0.6),
    diameter: float = 7.0,
    frames: int = 3,
    tissue: Tissue | None = None,
    microscope: Microscope | None = None,
) -> SimulatedStack:
    """Image the nuclei of a root with faint cell walls. Sizes are in µm. One frame gives a stack with no time axis."""
    rng = np.random.default_rng(seed)
    voxel = np.divide(spacing, diameter)
    specimen = Specimen(rng, tissue or Tissue(), shape, voxel)
    images, labels, points = np.empty((frames, *shape), np.uint16), np.empty((frames, *shape), np.int32), []
    for t in range(frames):
        fluorescence, labels[t] = specimen.draw(rng)
        image = (microscope or Microscope()).image(rng, fluorescence, voxel)
        images[t] = (image * _COUNTS_PER_NUCLEUS + _DARK_COUNTS).clip(0, 65535)
        points.append(np.insert(centroids(labels[t]), 0, t, axis=1))
        specimen.drift(rng, _DRIFT)
    kept = slice(None) if frames > 1 else 0
    stack = Volume(images[kept], spacing, "um", name=f"nuclei_{seed}")
    return SimulatedStack(
        stack, replace(stack, data=labels[kept].astype(np.min_scalar_type(labels.max()))), np.vstack(points), diameter
    )
