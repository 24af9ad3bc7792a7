"""Training examples: virtual roots in real or synthetic soil."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from napari_rootseg.roots import scanner
from napari_rootseg.roots.drawing import draw_roots
from napari_rootseg.roots.growth import Pot, grow_plant, younger
from napari_rootseg.roots.inputs import LATER, place_inputs
from napari_rootseg.roots.loss import CENTRELINE, MASK, WEIGHTS
from napari_rootseg.roots.normalise import normalise, soil_statistics
from napari_rootseg.stacks.volume import Shape, whole
from napari_rootseg.textures import chance, log_uniform, random_turn, random_window, smooth_noise

_VISIBLE = (0.7, 2.0)  # In noise units: from where a root starts to show, to where it must be found.
_POOL_SIZE = 200
_CROPS_PER_PLANT = 4
_USES_PER_CROP = 6  # Drawing roots costs more than imaging them, so each drawing is seen in several soils.


@dataclass(frozen=True, eq=False)
class _Drawing:
    """`extras` holds a map for each extra input; for the later scan, the share of root in it."""

    share: np.ndarray
    mask: np.ndarray
    centreline: np.ndarray
    anisotropy: float
    extras: dict[str, np.ndarray]


class RootExamples:
    """Draws (image, targets) pairs of up to the shape `largest`. `soils` and `airs` are real scans without roots."""

    def __init__(
        self,
        largest: Shape,
        soils: Sequence[np.ndarray] = (),
        airs: Sequence[np.ndarray] = (),
        extra_inputs: Sequence[str] = (),
    ) -> None:
        self._largest, self._extra_inputs = largest, extra_inputs
        self._soils = [soil / soil_statistics(soil)[1] for soil in soils]
        self._airs = [air / soil_statistics(air)[1] for air in airs]
        self._drawings: list[_Drawing] = []

    def __call__(self, rng: Generator, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        drawing = self._roots(rng, shape)
        share, mask, extras = drawing.share, drawing.mask, dict(drawing.extras)
        if chance(rng, 0.03):
            phantom = share if chance(rng, 0.5) else (share > 0.5).astype(np.float32)
            image, contrast = normalise(phantom.copy(), *soil_statistics(phantom)), 100.0
        else:
            if chance(rng, 0.07):
                share, mask = np.zeros_like(share), np.zeros_like(mask)
                extras |= {LATER: share} if LATER in extras else {}
            image, contrast = self._scan(rng, share, drawing.anisotropy)
        if LATER in extras:
            extras[LATER] = self._scan(rng, extras[LATER], drawing.anisotropy)[0]
        targets, line = np.zeros((3, *mask.shape), np.float32), np.nonzero(drawing.centreline)
        targets[MASK], targets[WEIGHTS] = mask, 1
        # Demanding roots that the noise drowns would teach the network to invent them.
        targets[CENTRELINE][line] = np.interp(contrast * share[*np.floor_divide(line, 2)], _VISIBLE, (0, 1))
        return np.stack([image, *(extras[name] for name in self._extra_inputs)]), targets

    def _scan(self, rng: Generator, share: np.ndarray, anisotropy: float) -> tuple[np.ndarray, float]:
        """Return the normalised image, and the contrast of its roots."""
        shape = whole(share.shape)
        soil = self.soil(rng, shape, anisotropy)
        contrast = log_uniform(rng, 4, 18) if chance(rng, 0.75) else log_uniform(rng, 15, 200)
        level, noise = soil_statistics(soil)
        # Where real soil dims at a seam, so do the roots in it.
        slice_signal = np.clip((soil.mean((1, 2), keepdims=True) + 1) / (soil.mean() + 1), 0.3, 1.1)
        if chance(rng, 0.5):
            scanner.scatter_specks(rng, soil, anisotropy, log_uniform(rng, 4, 1.5 * min(contrast, 40)))
        ground = self._potted(rng, soil, contrast) if chance(rng, 0.3) else soil
        scan = scanner.embed_roots(rng, share, ground, (level + contrast) * slice_signal)
        if chance(rng, 0.3):
            scan *= scanner.slab_seams(rng, shape[0])
        scan *= np.exp(rng.uniform(0, 0.15) * smooth_noise(rng, shape, (10, 30, 30)))
        if chance(rng, 0.1):
            scan.flat[rng.integers(scan.size, size=3)] = log_uniform(rng, 10, 1000)
        if chance(rng, 0.3):
            level, noise = soil_statistics(scan)
        return normalise(scan, level + rng.normal(0, 0.5), noise * rng.lognormal(0, 0.2)), contrast

    def soil(self, rng: Generator, shape: Shape, anisotropy: float) -> np.ndarray:
        if not self._soils or chance(rng, 0.3):
            return scanner.synthetic_soil(rng, shape, anisotropy)
        soil = _cut(rng, self._soils, shape)
        if chance(rng, 0.25):
            angle = rng.uniform(0, 0.8)
            soil = float(np.cos(angle)) * soil + float(np.sin(angle)) * _cut(rng, self._soils, shape)
        return soil

    def _potted(self, rng: Generator, soil: np.ndarray, contrast: float) -> np.ndarray:
        """Let the pot's wall or the soil's surface cross the crop, with air or padding beyond it."""
        shape = soil.shape
        quietness = 0 if chance(rng, 0.15) else log_uniform(rng, 0.08, 1)
        air = quietness * (
            _cut(rng, self._airs, shape) if self._airs and chance(rng, 0.4) else scanner.air_noise(rng, shape, 1)
        )
        if chance(rng, 0.25):
            surface = rng.uniform(0, shape[0]) + rng.uniform(0, 1.5) * smooth_noise(rng, shape[1:], 8)
            height = (np.arange(shape[0], dtype=np.float32)[:, None, None] - surface) * float(rng.choice([-1, 1]))
            return scanner.surround(rng, soil, height, air)
        radius, angle = log_uniform(rng, 30, 200), rng.uniform(0, 2 * np.pi)
        outwards = np.array([np.cos(angle), np.sin(angle)])
        wall = rng.uniform(0, shape[1:])
        outside = scanner.wall_distance(shape, wall - radius * outwards, radius)
        if chance(rng, 0.25):
            film = np.exp(-(((outside + 1) / rng.uniform(0.7, 2)) ** 2)) * np.exp(0.2 * smooth_noise(rng, shape, 8))
            soil = soil + rng.uniform(1, min(contrast, 12) / 2) * film
        # Beside soil that is as dark as air, a calibration tube can't be told from a tap root.
        if chance(rng, 0.3) and np.median(soil) > 2.5 and quietness < 0.6:
            bore = rng.uniform(7, 20)
            tube = scanner.wall_distance(shape, wall + (bore + rng.uniform(4, 15)) * outwards, bore)
            air = scanner.surround(rng, air + contrast * rng.uniform(0.7, 2), tube, air)
        return scanner.surround(rng, soil, outside, air)

    def _roots(self, rng: Generator, shape: Shape) -> _Drawing:
        if not self._drawings or chance(rng, 1 / (_CROPS_PER_PLANT * _USES_PER_CROP)):
            self._drawings = [*self._draw_plant(rng), *self._drawings][:_POOL_SIZE]
        drawing = self._drawings[rng.integers(len(self._drawings))]
        turn = random_turn(rng, may_swap=self._largest[1] == self._largest[2])
        starts = rng.integers(np.subtract(self._largest, shape) + 1)

        def cut(array: np.ndarray, scale: int = 1) -> np.ndarray:
            return np.ascontiguousarray(turn(array)[tuple(map(slice, scale * starts, scale * (starts + shape)))])

        extras = {name: cut(values) for name, values in drawing.extras.items()}
        return _Drawing(
            cut(drawing.share), cut(drawing.mask, 2), cut(drawing.centreline, 2), drawing.anisotropy, extras
        )

    def _draw_plant(self, rng: Generator) -> list[_Drawing]:
        plant = grow_plant(rng, Pot(depth=rng.uniform(40, 90), radius=rng.uniform(15, 40)))
        drawings = []
        for _ in range(_CROPS_PER_PLANT):
            usual = chance(rng, 0.55)
            width = rng.uniform(0.23, 0.33) if usual else log_uniform(rng, 0.13, 0.6)
            anisotropy = rng.uniform(3, 4.2) if usual else max(1, log_uniform(rng, 0.8, 4.2))
            spacing = (width * anisotropy, width, width)
            turn = Rotation.from_quat(rng.normal(size=4) if chance(rng, 0.35) else [0, 0, 0, 1])
            points = turn.apply(np.vstack([root.points for root in plant[: 1 if chance(rng, 0.3) else None]]))
            place = rng.uniform(-0.2, 1.2, 3).clip(0, 0.98) if chance(rng, 0.2) else rng.uniform(0.1, 0.9, 3)
            corner = rng.choice(points) - place * self._largest * spacing
            placed = [replace(root, points=turn.apply(root.points) - corner) for root in plant]
            extras = {}
            if self._extra_inputs:
                voxels = np.indices(self._largest).reshape(3, -1).T
                in_pot = turn.apply(voxels * spacing + corner, inverse=True).T.reshape(3, *self._largest)
                extras = place_inputs(*in_pot)
            if LATER in self._extra_inputs:
                extras[LATER] = draw_roots(placed, self._largest, spacing)[0]
                placed = younger(placed, rng.uniform(0.7, 0.9))
            drawings.append(_Drawing(*draw_roots(placed, self._largest, spacing), anisotropy, extras))
        return drawings


def _cut(rng: Generator, scans: Sequence[np.ndarray], shape: Shape) -> np.ndarray:
    """Cut a crop from one of `scans`, each voxel being about as likely as any other."""
    sizes = np.array([scan.size for scan in scans])
    scan = scans[rng.choice(len(scans), p=sizes / sizes.sum())]
    scan = scan.transpose(0, 2, 1) if chance(rng, 0.5) else scan
    return scan[random_window(rng, scan.shape, shape)]
