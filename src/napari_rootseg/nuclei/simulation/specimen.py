"""The fluorescence of a piece of tissue at each time point."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from napari_rootseg.io.volume import Shape
from napari_rootseg.nuclei.simulation.cells import PackedCells, scatter, voxel_coords
from napari_rootseg.nuclei.simulation.root_tip import RootTip
from napari_rootseg.nuclei.simulation.tissue import Tissue
from napari_rootseg.random_fields import add_specks, chance, log_uniform, offsets_near, smooth_noise

_DEBRIS_CLEARANCE = 0.9
_PLATE, _CONDENSED = (0.45, 1.05, 1.05), 1.7  # The axes and the brightness of a mitotic figure.


class Exposure(NamedTuple):
    """A nucleus has the same label at every time point. `walled` is the tissue, if it has walls."""

    light: np.ndarray
    labels: np.ndarray
    debris: np.ndarray
    walled: np.ndarray


class Specimen:
    """The cells of one piece of `tissue` in a stack of `shape`, with voxels of the size `voxel`."""

    def __init__(self, rng: Generator, tissue: Tissue, shape: Shape, voxel: np.ndarray, frames: int = 1) -> None:
        self._tissue = tissue
        self._shape = shape
        self._voxel = voxel
        extent = np.multiply(shape, voxel)
        self.cells = (RootTip if tissue.outline == "root" else PackedCells)(rng, tissue, extent)
        # Markers that come and go must start in more cells, for the same share to shine at any time.
        turnover = 1 + (frames - 1) / tissue.lifetime if tissue.lifetime else 1
        self._marked = np.flatnonzero(rng.random(len(self.cells.centres)) < tissue.marked_fraction * turnover)
        debris = scatter(rng, extent, 2) if tissue.debris else np.empty((0, 3))
        debris = debris[
            ~self.cells.holds(list(debris.T), _DEBRIS_CLEARANCE) & (rng.random(len(debris)) < 13 * tissue.debris)
        ]
        self._centres = np.vstack([self.cells.centres[self._marked], debris])
        self.shift = np.zeros(3)
        count = len(self._centres)
        axes = tissue.elongation ** rng.uniform(-0.6, 0.6, (count, 3))
        axes *= rng.lognormal(0, tissue.size_spread, (count, 1)) / (
            2 * np.cbrt(axes.prod(1, keepdims=True) * tissue.z_stretch)
        )
        turns = Rotation.from_quat(rng.normal(size=(count + 1, 4))).as_matrix()[:count]
        if tissue.aligned and count:
            axes = np.sort(axes)
            heading = Rotation.from_rotvec([rng.uniform(0, np.pi), 0, 0] if chance(rng, 0.7) else rng.normal(0, 2, 3))
            turns = (Rotation.from_rotvec(rng.normal(0, 0.2, (count, 3))) * heading).as_matrix()
        self._is_dividing = (
            rng.random(count) < tissue.dividing_fraction if tissue.dividing_fraction else np.zeros(count, bool)
        )
        axes[self._is_dividing] *= _PLATE
        self._is_crowded_out = np.zeros(count, bool)
        if tissue.size_range > 1 and count:
            sizes = _mixed_sizes(rng, count, tissue.size_range)
            axes *= sizes[:, None]
            self._is_crowded_out = _crowded_out(self._centres, sizes * min(tissue.gap, 1.1) / 2)
        # Each matrix takes an offset in voxels to the ball of radius 1.
        self._to_ball = turns * (voxel / [tissue.z_stretch, 1, 1]) / axes[:, :, None]
        self._brightness = np.exp(tissue.brightness_spread * rng.normal(size=count).clip(-2.2, 2.2))
        self._brightness[rng.random(count) < tissue.flaring_fraction] *= log_uniform(rng, 3, 12)
        self._brightness[self._is_dividing] *= _CONDENSED
        self._starts = np.full(count, -np.inf)
        self._ends = np.full(count, np.inf)
        if tissue.lifetime:
            own = slice(len(self._marked))
            self._starts[own] = rng.uniform(-tissue.lifetime, frames - 1, len(self._marked))
            self._ends[own] = self._starts[own] + tissue.lifetime * rng.uniform(0.6, 1.4, len(self._marked))

    def drift(self, rng: Generator, step: np.ndarray, jitter: float) -> None:
        """Move all of it by `step`, and let each nucleus wander in its cell."""
        self.shift = self.shift + step
        self._centres = self._centres + rng.normal(0, jitter, self._centres.shape)

    def draw(self, rng: Generator, t: int = 0) -> Exposure:
        tissue = self._tissue
        shape = self._shape
        voxel = self._voxel
        shining = np.flatnonzero((self._starts <= t) & (t < self._ends) & ~self._is_crowded_out)
        glow, labels = self._nuclei(rng, shining)
        unevenness = 0.3 / (1 + tissue.cytoplasm)
        if tissue.walls or tissue.bleeding:
            owners, walls = self.cells.section(rng, shape, voxel, self.shift)
            # The last entry is for the outside, the one before for cells too small to hold a nucleus.
            cytoplasm = np.r_[tissue.cytoplasm * rng.lognormal(0, unevenness, len(self.cells.centres) + 1), 0]
            own = shining[shining < len(self._marked)]
            cytoplasm[self._marked[own]] += tissue.bleeding * np.minimum(self._brightness[own], 2)
            walls *= np.exp(rng.uniform(0.05, 0.35) * smooth_noise(rng, shape, rng.uniform(0.1, 0.6) / voxel))
            around = cytoplasm.astype(np.float32)[owners] + tissue.walls * walls * np.clip(1 - 0.7 * glow, 0.3, 1)
            walled = (owners >= 0) & bool(tissue.walls)
        else:
            around = np.float32(tissue.cytoplasm) * self.cells.holds(voxel_coords(shape, voxel, self.shift))
            walled = np.zeros(shape, bool)
        around = around * np.exp(unevenness * smooth_noise(rng, shape, rng.uniform(0.5, 2) / voxel))
        if tissue.mottle:
            around *= np.exp(tissue.mottle * smooth_noise(rng, shape, log_uniform(rng, 0.04, 0.3) / voxel))
        if tissue.fibres:
            around += tissue.fibres * _fibres(rng, shape, voxel) * np.clip(1 - glow, 0, 1)
        light = glow + around
        if tissue.plastids:
            plastids = np.zeros(shape, np.float32)
            count = rng.poisson(tissue.plastids * plastids.size * voxel.prod())
            add_specks(rng, plastids, count, rng.uniform(0.08, 0.14) / voxel, log_uniform(rng, 0.7, 3))
            light += plastids * (labels == 0) * self.cells.holds(voxel_coords(shape, voxel, self.shift))
        debris = labels > len(self._marked)
        return Exposure(light, labels * ~debris, debris, walled)

    def _nuclei(self, rng: Generator, shining: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tissue = self._tissue
        shape = self._shape
        bumps = tissue.roughness * smooth_noise(rng, shape, 0.2 / self._voxel)
        clumps = (
            tissue.clumps * smooth_noise(rng, shape, rng.uniform(0.08, 0.16) / self._voxel) if tissue.clumps else None
        )
        nearest = np.full(shape, 9, np.float32)
        glow = np.zeros(shape, np.float32)
        labels = np.zeros(shape, np.int32)
        seam = rng.uniform(0.02, 0.25)
        centres = (self._centres + self.shift) / self._voxel
        reaches = (1.3 + tissue.bend / 2) * np.linalg.norm(np.linalg.inv(self._to_ball), axis=2)
        for index in shining[((centres > -reaches) & (centres < shape + reaches)).all(1)[shining]]:
            box, offsets = offsets_near(centres[index], reaches[index], shape)
            ball = [
                sum(weight * offset for weight, offset in zip(row, offsets, strict=True))
                for row in self._to_ball[index].tolist()
            ]
            if tissue.bend:
                ball = _bent(rng, ball, tissue.bend)
            radius = np.sqrt(sum(axis**2 for axis in ball)) + bumps[box] * (1 + self._is_dividing[index])
            spot = sum((axis - at) ** 2 for axis, at in zip(ball, rng.normal(0, 0.2, 3).tolist(), strict=True))
            profile = np.clip((1 - radius) / 0.25 + 0.5, 0, 1) * (1 + tissue.rim * (np.minimum(radius, 1) ** 2 - 0.6))
            profile *= self._brightness[index] * (
                1 - tissue.nucleolus * np.exp(-((spot / rng.uniform(0.08, tissue.nucleolus_size)) ** 2))
            )
            if clumps is not None:
                profile *= np.exp(rng.uniform(0, 1.5) * clumps[box])
            # Nuclei that would overlap are pressed flat against each other, with a dim seam.
            contact = np.clip(tissue.seam + np.abs(nearest[box] - radius) / seam, 0, 1)
            own = radius < nearest[box]
            glow[box] = np.where(own, profile, glow[box]) * contact
            labels[box][own & (radius < 1)] = index + 1
            nearest[box][own] = radius[own]
        glow *= np.exp(tissue.chromatin * smooth_noise(rng, shape, rng.uniform(0.04, 0.12) / self._voxel))
        if tissue.foci:
            glow *= 1 + tissue.foci * np.maximum(smooth_noise(rng, shape, rng.uniform(0.04, 0.09) / self._voxel) - 1, 0)
        return glow, labels


def _bent(rng: Generator, ball: list[np.ndarray], most: float) -> list[np.ndarray]:
    """Curve a ball along one of its axes, and taper it."""
    first, second, along = (ball[axis] for axis in rng.permutation(3))
    curve, taper = rng.uniform(-most, most, 2).tolist()
    narrowing = np.exp(taper / 2 * np.clip(along, -1, 1))
    return [narrowing * (first + curve * (np.minimum(along**2, 1.5) - 0.2)), narrowing * second, along]


def _fibres(rng: Generator, shape: Shape, voxel: np.ndarray) -> np.ndarray:
    """Vessels, axons or strands of cytoplasm: they run where two smooth fields are both near 0."""
    scale = rng.uniform(0.7, 2)
    squared = sum(smooth_noise(rng, shape, scale / voxel) ** 2 for _ in range(2))
    return np.exp(-np.minimum(squared / np.float32(rng.uniform(0.05, 0.16) / scale) ** 2, 30))


def _mixed_sizes(rng: Generator, count: int, size_range: float) -> np.ndarray:
    """Two kinds, or every size between. Large ones crowd out their neighbours, so few are needed."""
    steps = rng.random(count) < log_uniform(rng, 0.01, 0.2) if chance(rng, 0.6) else rng.random(count) ** 6
    return rng.uniform(size_range**-0.55, 1) * size_range ** steps.astype(float)


def _crowded_out(centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Larger bodies take their room first."""
    is_out = np.zeros(len(radii), bool)
    tree = KDTree(centres)
    for index in np.argsort(-radii):
        if not is_out[index]:
            near = np.setdiff1d(tree.query_ball_point(centres[index], 2 * radii[index]), index)
            is_out[near] |= np.linalg.norm(centres[near] - centres[index], axis=1) < radii[near] + radii[index]
    return is_out
