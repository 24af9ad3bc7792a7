"""Placing another program's tracing on a scan."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy import ndimage

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.volume import Triple, Volume, triple
from napari_rootseg.roots.normalise import Scale
from napari_rootseg.roots.pot import find_pot
from napari_rootseg.roots.tree.scores import TracingComparison, sample_points
from napari_rootseg.roots.tree.tracing import Frame, Tracing

_COARSE_CELLS = 64  # Along the scan's longest side, in the search over all offsets.
_FINE_CELLS = 256
LEAST_OVERLAP = 0.5
_NEAR_MM = 1.0


@dataclass(frozen=True)
class Fit:
    """A tracing's y and x are `swapped`, then axes are mirrored by `flips`, then `offset` mm are added."""

    offset: Triple = (0.0, 0.0, 0.0)
    flips: tuple[bool, bool, bool] = (False, False, False)
    swapped: bool = False

    def points(self, points: np.ndarray) -> np.ndarray:
        return (points[:, [0, 2, 1]] if self.swapped else points) * np.where(self.flips, -1, 1) + self.offset

    def apply(self, tracing: Tracing, scan: Volume) -> Tracing:
        return replace(tracing, points=self.points(tracing.points), frame=frame_of(scan, -1 if self.flips[0] else 1))


def frame_of(volume: Volume, down: int, axis: int = 0) -> Frame:
    """A mask at twice the resolution starts half a voxel off the grid. Its frame is that of its scan."""
    first = volume.origin_mm[axis]
    step = volume.spacing_mm[axis]
    inset = step / 2 * bool(np.isclose(first / step % 1, 0.5))
    return Frame(round(first + inset if down > 0 else first + (volume.shape[axis] - 1) * step - inset, 9), down, axis)


def placed_on(tracing: Tracing, scan: Volume, found: Tracing | None = None) -> Tracing:
    """Return `tracing` in the frame of `scan`, which may be a mask."""
    if tracing.frame:
        return tracing
    fit, fraction = fit_to(tracing, scan, found)
    if fraction < LEAST_OVERLAP:
        raise RootsegError(
            f"{scan.source}: the tracing doesn't fit it; at best {fraction:.0%} of it lies on roots. "
            "Check that it is of this plant. Opened with the scan in the dock, it can be placed by hand."
        )
    return fit.apply(tracing, scan)


def fit_to(tracing: Tracing, scan: Volume, found: Tracing | None = None) -> tuple[Fit, float]:
    """Return the best fit, and the fraction of the tracing that it puts on roots.

    Bright soil misleads, and faint roots hardly show, so a tree that was `found` in the scan is the better guide.
    """
    if tracing.unit != "mm" or tracing.is_flat or not tracing.attached().lengths.any():
        raise RootsegError(f"{scan.source}: only a 3D tracing with physical lengths can be placed on a scan.")
    if (np.ptp(tracing.attached().points, axis=0) > 3 * np.multiply(scan.spacing_mm, scan.shape).max()).any():
        raise RootsegError(f"{scan.source}: the tracing is far larger than this scan. Check the units of both.")
    if found is None or not found.attached().lengths.any():
        return _best_fit(tracing, _bright_voxels(scan), scan)
    fit, _ = _best_fit(tracing, _near_centrelines(found, scan), scan)
    return fit, overlap(TracingComparison(found, fit.apply(tracing, scan)))


def overlap(comparison: TracingComparison) -> float:
    """Either tracing may be only a part of the other."""
    scores = comparison.scores(_NEAR_MM)
    return float(max(scores["precision"] or 0, scores["recall"] or 0))


def grid_around(tracing: Tracing) -> Volume:
    """An empty scan, for fitting to a `tracing` whose own scan is not at hand."""
    if not len(tracing.points):
        raise RootsegError("Nothing can be fitted to an empty tracing.")
    extent = tracing.points.max(0).clip(0) + 2 * _NEAR_MM
    step = extent.max() / _FINE_CELLS
    shape = np.ceil(extent / step).astype(int)
    return Volume(np.broadcast_to(np.uint8(0), shape), (step, step, step), "mm")


def _bright_voxels(scan: Volume) -> np.ndarray:
    frame = scan.frame(scan.frame_count - 1)
    soil = Scale.of(frame, find_pot(scan, frame)[1])
    return np.clip((frame - soil.level) / soil.noise - 2, 0, 4, out=frame) / 4


def _near_centrelines(tracing: Tracing, scan: Volume) -> np.ndarray:
    points = sample_points(tracing.attached(), min(scan.spacing_mm) / 2)[0]
    voxels = ((points - scan.origin_mm) / scan.spacing_mm).round().astype(int)
    drawn = np.zeros(scan.shape, np.float32)
    np.add.at(drawn, tuple(voxels.clip(0, np.subtract(scan.shape, 1)).T), 1)
    near = ndimage.gaussian_filter(drawn, _NEAR_MM / 2 / np.array(scan.spacing_mm))
    return np.minimum(near / np.median(near[drawn > 0]), 1)


def _best_fit(tracing: Tracing, bright: np.ndarray, scan: Volume) -> tuple[Fit, float]:
    """`bright` is from 0 to 1, on the grid of `scan`. All offsets are tried coarsely, and the best is refined."""
    spacing = np.array(scan.spacing_mm)
    origin = np.array(scan.origin_mm)
    cell = max((spacing * scan.shape).max() / _COARSE_CELLS, spacing.max())
    block = np.maximum(1, (cell / spacing).round().astype(int))
    coarse = bright
    for axis, size in enumerate(block):
        coarse = np.add.reduceat(coarse, np.arange(0, coarse.shape[axis], size), axis)
    coarse = np.sqrt(coarse / block.prod())
    points = sample_points(tracing.attached(), cell / 4)[0]
    trials = []
    for swapped, *flips in itertools.product((False, True), repeat=4):
        fit = Fit(flips=(flips[0], flips[1], flips[2]), swapped=swapped)
        cells = fit.points(points) / (block * spacing)
        drawn = np.zeros(np.ptp(cells, axis=0).astype(int) + 2, np.float32)
        drawn[*(cells - cells.min(0)).round().astype(int).T] = 1
        match = scipy.signal.correlate(coarse - coarse.mean(), drawn, method="fft") / drawn.sum()
        shift = np.array(np.unravel_index(match.argmax(), match.shape)) - drawn.shape + 1 - cells.min(0)
        trials.append((match.max(), replace(fit, offset=triple(origin + (shift * block + (block - 1) / 2) * spacing))))
    fit = max(trials, key=lambda trial: trial[0])[1]

    def light(shift: np.ndarray, moved: np.ndarray) -> np.ndarray:
        return ndimage.map_coordinates(bright, ((moved + shift - origin) / spacing).T, order=1)

    some = fit.points(points[:: 1 + len(points) // 2000])
    nearby = np.array(list(itertools.product(np.linspace(-cell, cell, 7), repeat=3)))
    start = max(nearby, key=lambda shift: light(shift, some).mean())
    simplex = start + np.vstack([np.zeros(3), np.eye(3)]) * cell / 4
    shift = scipy.optimize.minimize(
        lambda shift: -light(shift, some).mean(), start, method="Nelder-Mead", options={"initial_simplex": simplex}
    ).x
    return replace(fit, offset=triple(np.round(fit.offset + shift, 2))), float((light(shift, some) > 0.1).mean())
