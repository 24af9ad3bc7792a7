"""How far a result can be trusted: the scan's contrast, the thinnest root that shows in it, and what is unusual."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import ndimage

from napari_rootseg.io.intensity import sampled_rows
from napari_rootseg.io.lazy import values_at
from napari_rootseg.io.volume import Triple, Volume
from napari_rootseg.polylines import unit
from napari_rootseg.random_fields import offsets_near
from napari_rootseg.roots.grid import Grid
from napari_rootseg.roots.inputs import Survey
from napari_rootseg.roots.tree.tracing import LEFT_OUT, SURE, Tracing

_VOXEL_NOISE = 0.85  # The spread of the voxels of coarse-grained soil, over the noise that a scan is scaled by.
_SAMPLE_MM, _LOCAL_MM = 9, 1.05
_NORMAL_DEVIATION = 0.6745  # The median one, in standard deviations.
_FEWEST_NODES, _FULLEST_FRACTION = 8, 0.04
_SOIL_MM = 1.0
_AROUND = unit(np.argwhere(np.arange(27).reshape(3, 3, 3) != 13) - 1.0)
# A root shows by its brightness summed along it, which goes with contrast * diameter² / sqrt(voxel volume).
# The factor is measured by benchmarks/root_visibility.py.
_VISIBLE = 1.75
_WIDEST_MM, _THICKEST_MM = 1.2, 3.0
_LEAST_CONTRAST, _PLAIN_CONTRAST = 3.5, 6
_FINEST_MRI_MM, _COARSEST_CT_MM = 0.1, 0.35
_HOUNSFIELD_AIR = (-1100, -800)
_LEAST_BRIGHTWARD = 0.3
_MOST_DOUBTFUL, _MOST_LOOSE_MM = 0.5, 100

_UNLIKE = "This scan is unlike those that the model knows"


@dataclass(frozen=True)
class Quality:
    """`contrast` and `smallest_diameter_mm` are None where no sure root gives them.

    Attributes
    ----------
    contrast
        How far a voxel that is all root stands above the soil, in units of the soil's noise.
    smallest_diameter_mm
        Of roots this thick, half of the length is found at that contrast.
    flags
        A sentence for each reason not to trust the result.
    """

    contrast: float | None
    smallest_diameter_mm: float | None
    flags: tuple[str, ...] = ()

    @classmethod
    def of(cls, scan: Volume, frame: Any, survey: Survey, tracing: Tracing) -> Self:
        if (measured := _height_and_noise(scan, frame, survey.grid, tracing)) is None:
            return cls(None, None, tuple(_flags(scan, frame, survey, None)))
        # Noise at the scale of a root hides it. That of single voxels may be far higher, if it is fine-grained.
        root_noise = _VOXEL_NOISE * survey.scale.noise
        height = max(measured[0], 0.1 * root_noise)
        voxel_noise = max(measured[1], root_noise)
        smallest = _VISIBLE * math.prod(survey.grid.spacing) ** 0.25 / math.sqrt(height / root_noise)
        contrast = round(height / voxel_noise, 1)
        return cls(contrast, round(smallest, 2), tuple(_flags(scan, frame, survey, contrast)))

    def with_tree(self, tracing: Tracing) -> Self:
        """Add what depends on the threshold and the pot."""
        is_traced = tracing.plants >= 0
        loose = tracing.lengths @ (tracing.plants == LEFT_OUT)
        unsure = loose + tracing.lengths @ (is_traced & tracing.is_doubtful)
        if unsure <= max(_MOST_DOUBTFUL * (loose + tracing.lengths @ is_traced), _MOST_LOOSE_MM):
            return self
        flag = "Most of what looks like root is doubtful, or joins no plant. Check the tree before you use it."
        return replace(self, flags=tuple(dict.fromkeys([*self.flags, flag])))


def _height_and_noise(scan: Volume, frame: Any, grid: Grid, tracing: Tracing) -> tuple[float, float] | None:
    """Return how far the sure roots that fill their voxels best stand above the soil, and the noise of its voxels."""
    nodes = np.flatnonzero(
        (tracing.plants >= 0) & (tracing.confidence >= SURE) & ~tracing.bridged & (tracing.lengths > 0)
    )
    if len(nodes) < _FEWEST_NODES:
        return None
    fills = _fills(tracing, nodes, np.maximum(scan.spacing_mm, np.abs(grid.steps).sum(0)))
    fullest = np.argsort(-fills * tracing.radii[nodes])[: max(_FEWEST_NODES, int(_FULLEST_FRACTION * len(nodes)))]
    chosen = nodes[fullest]
    # Soil is wetter in some places than in others, so each is compared with the soil around it.
    steps = np.vstack([np.zeros(3), _AROUND])[:, None] * (tracing.radii[chosen, None] + _SOIL_MM)
    voxels = np.rint((tracing.points[chosen] + steps - scan.origin_mm) / scan.spacing_mm).astype(int).reshape(-1, 3)
    on_axis, *around = values_at(frame, voxels.clip(0, np.subtract(scan.shape, 1))).reshape(len(steps), -1)
    height = np.median((on_axis - np.median(around, 0)) / fills[fullest])
    return float(height), _voxel_noise(scan, frame, voxels[len(chosen) // 2])


def _voxel_noise(scan: Volume, frame: Any, middle: np.ndarray) -> float:
    """Return the spread of the voxels around `middle` about their local mean. Few of them are root."""
    soil = np.asarray(frame[offsets_near(middle, np.divide(_SAMPLE_MM, scan.spacing_mm), scan.shape)[0]])
    grain = soil - ndimage.gaussian_filter(soil, np.divide(_LOCAL_MM, scan.spacing_mm))
    return float(np.median(np.abs(grain))) / _NORMAL_DEVIATION


def _fills(tracing: Tracing, nodes: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Return about how much of the voxel at each node its root fills."""
    directions = unit(tracing.points[nodes] - tracing.starts[nodes])
    # Seen along the root, the voxel has this area, and this longest side.
    area = np.abs(directions) @ (spacing.prod() / spacing)
    longest = (spacing * np.sqrt(1 - np.minimum(directions**2, 1))).max(1)
    radii = tracing.radii[nodes]
    return np.minimum(np.minimum(np.pi * radii**2 / area, 2 * radii / longest), 1)


def _flags(scan: Volume, frame: Any, survey: Survey, contrast: float | None) -> list[str]:
    flags = []
    if np.median(scan.spacing_mm) > _WIDEST_MM or max(scan.spacing_mm) > _THICKEST_MM:
        flags.append(f"{_UNLIKE}: its voxels are coarser. Check the voxel size.")
    if _looks_like_ct(frame, survey, scan.spacing_mm, contrast):
        flags.append(
            f"{_UNLIKE}: it looks like X-ray CT. The model is for MRI, in which roots are brighter than soil. "
            "If it is MRI, check the voxel size."
        )
    if contrast is not None and contrast < _LEAST_CONTRAST:
        flags.append(f"{_UNLIKE}: what was traced is hardly brighter than the soil. Check that it is root.")
    return flags


def _looks_like_ct(frame: Any, survey: Survey, spacing: Triple, contrast: float | None) -> bool:
    """CT has small cubes for voxels, air at -1000 if it is calibrated, and dark pores among bright grains."""
    darkest = np.percentile(sampled_rows(frame), 1)
    if max(spacing) < _FINEST_MRI_MM or _HOUNSFIELD_AIR[0] < darkest < _HOUNSFIELD_AIR[1]:
        return True
    if contrast and contrast >= _PLAIN_CONTRAST:
        return False
    return max(survey.grid.spacing) <= _COARSEST_CT_MM or survey.scale.brightward < _LEAST_BRIGHTWARD
