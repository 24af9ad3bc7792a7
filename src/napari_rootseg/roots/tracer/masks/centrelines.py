"""Moving strands from voxel paths to smooth centrelines, and measuring their radii by the volume around them."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from napari_rootseg.polylines import arc_lengths, evenly_spaced, points_at, unit
from napari_rootseg.roots.tracer.balls import best_balls
from napari_rootseg.roots.tracer.masks.strands import Strand
from napari_rootseg.roots.tracer.masks.voxels import Voxels

_PASSES = 2
_SMOOTHING_STEPS, _SMOOTHING_RADII, _RADIUS_STEPS = 1.3, 0.8, 3


def refine(strands: list[Strand], voxels: Voxels, own: np.ndarray) -> None:
    """Change `strands` in place. `own` says which voxels belong to them."""
    step = voxels.step
    points = voxels.points[own]
    trees = {host: KDTree(host.points) for strand in strands for host in strand.hosts if host}
    for strand, (line, radii) in zip(strands, [_trimmed(strand, trees, step) for strand in strands], strict=True):
        strand.points, strand.radii = line, radii
    for index in range(_PASSES):
        for strand in strands:
            _smooth(strand, step)
        _fit(strands, points, voxels.weights[own], float(voxels.spacing.prod()), step, reach_ends=index == _PASSES - 1)


def _trimmed(strand: Strand, trees: dict[Strand, KDTree], step: float) -> tuple[np.ndarray, np.ndarray]:
    """Drop the part inside a host, and a free end's last bit, where the path turns off towards a corner."""
    arc = arc_lengths(strand.points)
    cuts = []
    for host, order in zip(strand.hosts, (slice(None), slice(None, None, -1)), strict=True):
        along = np.abs(arc[order] - arc[order][0])
        if host:
            distances, nearest = trees[host].query(strand.points[order])
            is_clear = distances > host.radii[nearest] + step / 4
            cuts.append(along[is_clear.argmax()] if is_clear.any() else arc[-1])
        else:
            cuts.append(1.6 * strand.radii[order][along <= 6 * step + 2 * strand.radii.max()].max())
    shrink = min(1, max(arc[-1] - min(step, arc[-1] / 2), 0) / max(sum(cuts), 1e-9))
    start = cuts[0] * shrink
    stop = arc[-1] - cuts[1] * shrink
    distances = np.linspace(start, stop, max(2, round(2 * (stop - start) / step) + 1))
    return points_at(strand.points, distances), np.interp(distances, arc, strand.radii)


def _smooth(strand: Strand, step: float) -> None:
    """Mirroring the line through its ends keeps them in place."""
    count = len(strand.points)
    sigma = max(_SMOOTHING_STEPS * step, _SMOOTHING_RADII * float(np.median(strand.radii))) / (step / 2)
    padded = np.pad(strand.points, ((count - 1, count - 1), (0, 0)), "reflect", reflect_type="odd")
    strand.points = ndimage.gaussian_filter1d(padded, min(sigma / _PASSES**0.5, count / 4), 0)[
        count - 1 : 2 * count - 1
    ]


def _fit(
    strands: list[Strand], points: np.ndarray, weights: np.ndarray, voxel_volume: float, step: float, reach_ends: bool
) -> None:
    nodes = np.vstack([each.points for each in strands])
    radii = np.concatenate([each.radii for each in strands])
    tangents = unit(np.vstack([np.gradient(each.points, axis=0) for each in strands]))
    owners = best_balls(points, nodes, radii)
    offsets = points - nodes[owners]
    along = (offsets * tangents[owners]).sum(1)
    offsets -= along[:, None] * tangents[owners]
    sums = np.column_stack([np.bincount(owners, weights * each, len(nodes)) for each in (1, *offsets.T, along)])
    for strand, own in zip(strands, np.split(sums, np.cumsum([len(each.points) for each in strands])), strict=False):
        _fit_strand(strand, own, voxel_volume, step, reach_ends)


def _fit_strand(strand: Strand, sums: np.ndarray, voxel_volume: float, step: float, reach_ends: bool) -> None:
    """`sums` holds for each node the number of its voxels, and the sums of their offsets across and along it."""
    usual = float(np.median(strand.radii))
    sigma = max(_SMOOTHING_STEPS * step, _SMOOTHING_RADII * usual) / (step / 2)
    blurred = ndimage.gaussian_filter1d(sums, sigma, 0, mode="constant")
    strand.points = strand.points + blurred[:, 1:4] / np.maximum(blurred[:, :1], 1e-3)
    # An end node also holds all that lies beyond it, so it says nothing of the radius.
    volumes = sums[:, 0] * voxel_volume
    lengths = np.gradient(arc_lengths(strand.points))
    if lengths[1:-1].sum() > step / 2:
        inner = np.pad(np.c_[volumes, lengths][1:-1], ((1, 1), (0, 0)))
        volume, length = ndimage.gaussian_filter1d(inner, max(sigma, 2 * _RADIUS_STEPS), 0, mode="constant").T
        strand.radii = np.maximum(np.sqrt(volume / np.pi / np.maximum(length, 1e-9)), voxel_volume ** (1 / 3) / 4)
    if not reach_ends:
        return
    line = strand.points
    ends = []
    for end, inward, outward in ((0, min(6, len(line) - 1), -1), (-1, max(-7, -len(line)), 1)):
        # A free end goes on as far as a cylinder of its remaining volume would, around that volume's centre.
        centre = outward * sums[end, 4] / max(sums[end, 0], 1)
        beyond = min(centre + volumes[end] / (2 * np.pi * strand.radii[inward] ** 2), 4 * usual + 2 * step)
        ends.append(line[end] + unit(line[end] - line[inward]) * max(beyond, 0) * (strand.hosts[end] is None))
    line = np.vstack([ends[0], line, ends[1]])
    strand.points, arc = evenly_spaced(line, step), arc_lengths(line)
    strand.radii = np.interp(np.linspace(0, arc[-1], len(strand.points)), arc[1:-1], strand.radii)
