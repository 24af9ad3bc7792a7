"""Virtual tissue: nuclei and cell walls, before a microscope sees them. Lengths are in nucleus diameters."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from napari_rootseg.stacks.volume import Shape
from napari_rootseg.textures import chance, log_uniform, offsets_near, smooth_noise

Outline = Literal["everywhere", "cluster", "root"]
_OUTLINES: tuple[Outline, ...] = ("everywhere", "cluster", "root")


@dataclass(frozen=True)
class Tissue:
    """What kind of tissue to grow. The defaults are a root with faint walls; brightness is that of a nucleus."""

    outline: Outline = "root"
    gap: float = 1.7
    marked_share: float = 0.7
    size_spread: float = 0.1
    elongation: float = 1.35
    z_stretch: float = 1.1
    brightness_spread: float = 0.25
    roughness: float = 0.04
    chromatin: float = 0.15
    nucleolus: float = 0.3
    rim: float = 0.0
    cytoplasm: float = 0.04
    walls: float = 0.2

    @classmethod
    def random(cls, rng: Generator) -> Self:
        walled = chance(rng, 0.3)
        return cls(
            outline=_OUTLINES[rng.integers(3)],
            gap=rng.uniform(1.4, 3)
            if walled
            else rng.uniform(0.8, 1.25)
            if chance(rng, 0.65)
            else log_uniform(rng, 1.2, 4),
            marked_share=log_uniform(rng, 0.08, 1) if chance(rng, 0.6 if walled else 0.15) else 1,
            size_spread=rng.uniform(0.04, 0.22),
            elongation=log_uniform(rng, 1.1, 2.3),
            z_stretch=log_uniform(rng, 0.75, 1.6),
            brightness_spread=rng.uniform(0.05, 0.65),
            roughness=rng.uniform(0, 0.12),
            chromatin=rng.uniform(0.03, 0.45),
            nucleolus=rng.uniform(-1, 0.95) if chance(rng, 0.5) else 0,
            rim=rng.uniform(-0.7, 0.6),
            cytoplasm=log_uniform(rng, 0.01, 0.3),
            walls=log_uniform(rng, 0.15, 4) if walled else 0,
        )


class Specimen:
    """The cells of one piece of `tissue` that fills a stack of `shape`, with voxels of the size `voxel`."""

    def __init__(self, rng: Generator, tissue: Tissue, shape: Shape, voxel: np.ndarray) -> None:
        self._tissue, self._shape, self._voxel = tissue, shape, voxel
        self._inside = _outline(rng, tissue.outline, shape, voxel)
        cells = _pack(rng, np.multiply(shape, voxel), tissue.gap, tissue.z_stretch) / voxel
        self._cells = cells[self._inside[tuple(self._nearest_voxels(cells).T)]]
        self._marked = np.flatnonzero(rng.random(len(self._cells)) < tissue.marked_share)
        count = len(self._marked)
        axes = tissue.elongation ** rng.uniform(-0.6, 0.6, (count, 3))
        axes *= rng.lognormal(0, tissue.size_spread, (count, 1)) / (
            2 * np.cbrt(axes.prod(1, keepdims=True) * tissue.z_stretch)
        )
        turns = Rotation.from_quat(rng.normal(size=(count + 1, 4))).as_matrix()[:count]
        # Each matrix takes an offset in voxels to the ball of radius 1.
        self._to_ball = turns * (voxel / [tissue.z_stretch, 1, 1]) / axes[:, :, None]
        self._brightness = np.exp(tissue.brightness_spread * rng.normal(size=count).clip(-2.2, 2.2))

    def drift(self, rng: Generator, distance: float) -> None:
        self._cells = (
            self._cells + (rng.normal(0, distance, self._cells.shape) + rng.normal(0, distance, 3)) / self._voxel
        )

    def draw(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the fluorescence of each voxel, and a label for each nucleus."""
        tissue, shape = self._tissue, self._shape
        bumps = tissue.roughness * smooth_noise(rng, shape, 0.2 / self._voxel)
        nearest, glow = np.full(shape, 9, np.float32), np.zeros(shape, np.float32)
        labels = np.zeros(shape, np.int32)
        seam = rng.uniform(0.02, 0.25)
        for index, (centre, to_ball) in enumerate(zip(self._cells[self._marked], self._to_ball, strict=True)):
            box, offsets = offsets_near(centre, 1.3 * np.linalg.norm(np.linalg.inv(to_ball), axis=1), shape)
            ball = [
                sum(weight * offset for weight, offset in zip(row, offsets, strict=True)) for row in to_ball.tolist()
            ]
            radius = np.sqrt(sum(axis**2 for axis in ball)) + bumps[box]
            spot = sum((axis - at) ** 2 for axis, at in zip(ball, rng.normal(0, 0.2, 3).tolist(), strict=True))
            profile = np.clip((1 - radius) / 0.25 + 0.5, 0, 1) * (1 + tissue.rim * (np.minimum(radius, 1) ** 2 - 0.6))
            profile *= self._brightness[index] * (
                1 - tissue.nucleolus * np.exp(-((spot / rng.uniform(0.08, 0.25)) ** 2))
            )
            # Nuclei that would overlap are pressed flat against each other, with a dim seam.
            contact = np.clip(0.4 + np.abs(nearest[box] - radius) / seam, 0, 1)
            own = radius < nearest[box]
            glow[box] = np.where(own, profile, glow[box]) * contact
            labels[box][own & (radius < 1)] = index + 1
            nearest[box][own] = radius[own]
        glow *= np.exp(tissue.chromatin * smooth_noise(rng, shape, rng.uniform(0.04, 0.12) / self._voxel))
        around = np.full(shape, tissue.cytoplasm, np.float32)
        if tissue.walls and len(self._cells):
            around += tissue.walls * self._walls(rng) * (labels == 0)
        return glow + around * self._inside * np.exp(
            0.3 * smooth_noise(rng, shape, rng.uniform(0.5, 2) / self._voxel)
        ), labels

    def _walls(self, rng: Generator) -> np.ndarray:
        """Walls lie halfway between cells. Those that face the objective are dimmer."""
        elsewhere = np.ones(self._shape, bool)
        elsewhere[tuple(self._nearest_voxels(self._cells).T)] = False
        owners = ndimage.distance_transform_edt(elsewhere, self._voxel, return_distances=False, return_indices=True)
        cell = np.where(self._inside, np.ravel_multi_index(owners, self._shape), -1)
        walls = np.zeros(self._shape, np.float32)
        for axis, strength in enumerate((rng.uniform(0.1, 0.6), 1, 1)):
            changes = (np.diff(cell, axis=axis, append=cell.take([-1], axis)) != 0) | (
                np.diff(cell, axis=axis, prepend=cell.take([0], axis)) != 0
            ) * (axis > 0)
            np.maximum(walls, np.float32(strength) * changes, out=walls)
        return walls

    def _nearest_voxels(self, points: np.ndarray) -> np.ndarray:
        return np.clip(points.round(), 0, np.subtract(self._shape, 1)).astype(int)


def _pack(rng: Generator, extent: np.ndarray, gap: float, z_stretch: float) -> np.ndarray:
    """Scatter points at least `gap` apart through a box, and a little beyond it."""
    stretch = np.array([z_stretch, 1, 1]) / np.cbrt(z_stretch)
    high = extent / stretch + 0.3
    points = rng.uniform(-0.3, high, (int(8 * np.prod(high + 0.3) / gap**3) + 1, 3))
    tree, free = KDTree(points), np.ones(len(points), bool)
    kept = []
    for index, point in enumerate(points):
        if free[index]:
            kept.append(point)
            free[tree.query_ball_point(point, gap)] = False
    return np.array(kept) * stretch


def _outline(rng: Generator, outline: Outline, shape: Shape, voxel: np.ndarray) -> np.ndarray:
    if outline == "everywhere":
        return np.ones(shape, bool)
    half = np.multiply(shape, voxel) / 2
    z, y, x = (
        grid * step - middle for grid, step, middle in zip(np.ogrid[tuple(map(slice, shape))], voxel, half, strict=True)
    )
    if outline == "cluster":
        depth, height, width = half * rng.uniform(0.5, 1.1, 3)
        return (z / depth) ** 2 + (y / height) ** 2 + (x / width) ** 2 < 1
    across = y - x * rng.uniform(-0.25, 0.25)
    return np.broadcast_to((z / half[0]) ** 2 + (across / (half[1] * rng.uniform(0.6, 0.85))) ** 2 < 1, shape)
