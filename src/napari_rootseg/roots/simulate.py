"""A whole simulated scan of a potted plant, with its truth."""

from dataclasses import dataclass, replace

import numpy as np

from napari_rootseg.roots import scanner
from napari_rootseg.roots.drawing import draw_roots
from napari_rootseg.roots.growth import Pot, Root, grow_plant
from napari_rootseg.roots.normalise import soil_statistics
from napari_rootseg.roots.result import on_fine_grid
from napari_rootseg.roots.tracings.tree import Tracing
from napari_rootseg.stacks.volume import Shape, Triple, Volume

_COUNTS_PER_NOISE = 300


@dataclass(frozen=True, eq=False)
class SimulatedScan:
    """`mask` has twice the resolution of `scan`. `roots` are in mm, in the scan's frame."""

    scan: Volume
    mask: Volume
    roots: list[Root]

    @property
    def tracing(self) -> Tracing:
        return Tracing.of_polylines(self.roots)


def simulate_roots(
    seed: int = 0,
    *,
    shape: Shape = (64, 128, 128),
    spacing: Triple = (1.0, 0.27, 0.27),
    contrast: float = 12,
    soil: np.ndarray | None = None,
) -> SimulatedScan:
    """Grow a plant in a pot that fills the scan.

    Parameters
    ----------
    spacing : (z, y, x)
        The voxel size in mm.
    contrast : float
        How far a voxel that is all root stands above the soil, in units of the soil's noise.
    soil : array of `shape`, optional
        A real scan without roots. By default the soil is synthetic.
    """
    rng = np.random.default_rng(seed)
    axis, radius = (np.array(shape[1:]) - 1) / 2, 0.48 * min(shape[1:])
    plant = grow_plant(rng, Pot(depth=(shape[0] - 1) * spacing[0], radius=0.95 * radius * min(spacing[1:])))
    roots = [replace(root, points=root.points + np.r_[0, axis] * spacing) for root in plant]
    share, mask, _ = draw_roots(roots, shape, spacing)
    anisotropy = spacing[0] / spacing[2]
    soil = scanner.synthetic_soil(rng, shape, anisotropy) if soil is None else soil.astype(np.float32)
    level, noise = soil_statistics(soil)
    soil /= noise
    scanner.scatter_specks(rng, soil, anisotropy, 0.7 * contrast)
    ground = scanner.surround(rng, soil, scanner.wall_distance(shape, axis, radius), scanner.air_noise(rng, shape, 0.4))
    image = scanner.embed_roots(rng, share, ground, level / noise + contrast) * scanner.slab_seams(rng, shape[0])
    scan = Volume((image * _COUNTS_PER_NOISE).clip(0, 65535).astype(np.uint16), spacing, "mm", name=f"roots_{seed}")
    return SimulatedScan(scan, on_fine_grid(scan, mask), roots)
