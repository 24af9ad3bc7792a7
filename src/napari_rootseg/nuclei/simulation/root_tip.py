"""A root tip: rings of cell files around a bent axis.

A place in it is given by `along` (the axis, from the tip), `out` (from the axis) and `turn` (around it, 0 to 1).
"""

import numpy as np
from numpy.random import Generator

from napari_rootseg.io.volume import Shape
from napari_rootseg.nuclei.simulation.cells import Coords, Section, voxel_coords
from napari_rootseg.nuclei.simulation.tissue import Tissue
from napari_rootseg.random_fields import smooth_noise

_DOME = 1.8  # The length over which the root widens, in its radii.
_ELONGATION = 60  # So far from the tip, cells are twice as long.
_NUCLEUS_RADIUS = 0.5


class RootTip:
    """It lies across a box of the size `extent`. Its axis is an arc in one z plane."""

    def __init__(self, rng: Generator, tissue: Tissue, extent: np.ndarray) -> None:
        depth, height, width = extent
        self._radius = min(height, 2 * depth + 3) * rng.uniform(0.25, 0.4)
        self._bend = (
            float(rng.choice([-1, 1])) * width * (1 + tissue.tip_offset) * rng.uniform(1, 6)
        )  # The arc's radius.
        self._heading = tissue.heading - tissue.tip_offset * width / self._bend
        back = tissue.tip_offset * width * np.array([np.sin(tissue.heading), np.cos(tissue.heading)])
        self.tip = np.r_[depth * rng.uniform(0.4, 0.65), extent[1:] / 2 - back]
        self._pivot = self.tip[1:] + self._bend * np.array([np.cos(self._heading), -np.sin(self._heading)])

        rings = max(1, round(self._radius / tissue.gap + 0.2))
        self._ring_width = self._radius / rings
        self._file_counts = np.maximum(
            1, (2 * np.pi * (np.arange(rings) + 0.5) * self._ring_width / tissue.gap).astype(int)
        )
        self._first_files = self._file_counts.cumsum() - self._file_counts
        self._twists = rng.random(rings)
        files = self._file_counts.sum()
        self._lengths = tissue.gap * rng.uniform(0.85, 1.3, files)
        self._phases = rng.random(files)
        self._per_file = int(1.3 * (0.75 + tissue.tip_offset) * width / tissue.gap) + 4
        self._wall_brightness = rng.lognormal(0, rng.uniform(0.1, 0.45), files * self._per_file + 1).astype(np.float32)
        self._wall_width = rng.uniform(0.04, 0.14)
        self._junctions = rng.uniform(0, 1.2)
        self._wobble = rng.uniform(0, 0.1)
        self._skin = rng.uniform(0.7, 2)
        self._flat_walls = rng.uniform(0.2, 1)

        file, step = np.divmod(np.arange(files * self._per_file), self._per_file)
        ring = np.searchsorted(self._first_files, file, "right") - 1
        along = _ELONGATION * np.expm1((step - self._phases[file] + 0.5) * self._lengths[file] / _ELONGATION)
        turn = (file - self._first_files[ring] + 0.5 - self._twists[ring]) / self._file_counts[ring]
        centres = self._to_coords(along, (ring + 0.5) * self._ring_width, turn)
        centres += rng.uniform(-1, 1, centres.shape) * max(0, tissue.gap / 2 - 0.6) * 0.7
        is_kept = self.holds(list(centres.T), -_NUCLEUS_RADIUS)
        self.centres = centres[is_kept]
        self._numbers = np.where(is_kept, is_kept.cumsum() - 1, is_kept.sum())

    def along_and_out(self, coords: Coords) -> tuple[np.ndarray, np.ndarray]:
        along, up, aside = self._to_axis(coords)
        return along, np.hypot(up, aside)

    def holds(self, coords: Coords, margin: float = 0) -> np.ndarray:
        return self._beyond_skin(*self.along_and_out(coords)) < margin

    def section(self, rng: Generator, shape: Shape, voxel: np.ndarray, shift: np.ndarray) -> Section:
        along, up, aside = self._to_axis(voxel_coords(shape, voxel, shift))
        along, aside = (each + self._wobble * smooth_noise(rng, shape, 0.8 / voxel) for each in (along, aside))
        out = np.hypot(up, aside)
        beyond = self._beyond_skin(along, out)
        rings = np.minimum(out / self._ring_width, len(self._twists) - 0.5)
        ring = rings.astype(int)
        counts = self._file_counts[ring]
        files = (np.arctan2(up, aside) / (2 * np.pi) * counts + self._twists[ring]) % counts
        file = self._first_files[ring] + np.minimum(files.astype(int), counts - 1)
        steps = _ELONGATION * np.log1p(np.maximum(along, 0) / _ELONGATION) / self._lengths[file] + self._phases[file]
        cell = file * self._per_file + np.minimum(steps.astype(int), self._per_file - 1)

        def wall(distance: np.ndarray, upward: np.ndarray | float) -> np.ndarray:
            """A wall is spread over the voxel that holds it, and dimmer where it faces the objective."""
            width = np.hypot(max(self._wall_width, 0.6 * voxel[2]), 0.5 * voxel[0] * upward)
            return np.exp(-((distance / width) ** 2)) * (1 - (1 - self._flat_walls) * np.square(upward))

        upward = np.abs(up) / (out + 1e-6)
        between_rings = wall(np.abs(rings - np.maximum(rings.round(), 1)) * self._ring_width, upward)
        between_files = wall(np.abs(files - files.round()) * 2 * np.pi * out / counts, np.abs(aside) / (out + 1e-6))
        across = wall(np.abs(steps - steps.round()) * self._lengths[file], 0.0)
        inner = np.stack([between_rings, between_files, across])
        walls = (inner.max(0) + self._junctions * (inner.sum(0) - inner.max(0))) * self._wall_brightness[cell]
        walls = np.maximum(walls * (beyond < 0), self._skin * wall(beyond, upward))
        return Section(np.where(beyond < 0, self._numbers[cell], -1), walls.astype(np.float32))

    def _beyond_skin(self, along: np.ndarray, out: np.ndarray) -> np.ndarray:
        """About the distance outside the root, whose end is half an ellipsoid."""
        short = np.maximum(_DOME * self._radius - along, 0)
        return np.hypot(out, short / _DOME) - self._radius

    def _to_axis(self, coords: Coords) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        side = float(np.sign(self._bend))
        y = coords[1] - float(self._pivot[0])
        x = coords[2] - float(self._pivot[1])
        angle = (np.arctan2(side * x, -side * y) - self._heading + np.pi) % (2 * np.pi) - np.pi
        return self._bend * angle, coords[0] - float(self.tip[0]), np.hypot(y, x) - abs(self._bend)

    def _to_coords(self, along: np.ndarray, out: np.ndarray, turn: np.ndarray) -> np.ndarray:
        angle = along / self._bend + self._heading
        arm = np.sign(self._bend) * (abs(self._bend) + out * np.cos(2 * np.pi * turn))
        up = self.tip[0] + out * np.sin(2 * np.pi * turn)
        return np.column_stack([up, self._pivot[0] - arm * np.cos(angle), self._pivot[1] + arm * np.sin(angle)])
