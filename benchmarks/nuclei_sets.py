"""The stacks on which nuclei are scored."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from clicks import Sample
from scipy import ndimage

from napari_rootseg import Volume, simulate_nuclei
from napari_rootseg.io.reading import read_stack
from napari_rootseg.nuclei.simulation.microscope import Microscope
from napari_rootseg.nuclei.simulation.tissue import Tissue

DIAMETERS = {"embryo": 15.0, "organoid": 11.5, "cultured": 11.4, "ovule": 4.2}

# Training never saw markers this rare, this much bleeding, or this much debris.
HELD_OUT_TISSUE = Tissue(gap=2.1, marked_fraction=0.07, bleeding=0.48, walls=1.8, debris=0.055, brightness_spread=0.3)
HELD_OUT_MICROSCOPE = Microscope(blur=(0.2, 0.07), haze=0.25, light_at_bottom=0.45, specks=0.02, photons=20)


def real(data: Path, folder: str, kind: str) -> list[Sample]:
    paths = (path for path in sorted((data / "nuclei" / folder).glob(f"{kind}*.tif")) if "." not in path.stem)
    return [Sample.read(path, DIAMETERS[kind]) for path in paths]


def markers(seeds: range, shape: tuple[int, int, int] = (30, 200, 330), **changes: float) -> list[Sample]:
    tissue = replace(HELD_OUT_TISSUE, **changes)
    made = (
        simulate_nuclei(seed, shape=shape, frames=1, tissue=tissue, microscope=HELD_OUT_MICROSCOPE) for seed in seeds
    )
    return [Sample(each.stack, each.points[:, 1:], each.diameter) for each in made]


def real_walls(data: Path, name: str = "root_walls") -> Volume:
    """The file has no voxel size. Its cells look about twice as wide as they are deep."""
    return Volume(np.asarray(read_stack(data / f"nuclei/unlabelled/{name}.tif").data, np.float32), (2, 1, 1), "um")


def markers_in(walls: Volume, seed: int, count: int = 30) -> Sample:
    """Add ellipsoids of 8 to 16 pixels, off the walls, from 0.3 times as bright as those to 1.5 times."""
    rng, image = np.random.default_rng(seed), walls.frame(0)
    diameter, (level, wall) = rng.uniform(8, 16), np.percentile(image, [50, 99.5])
    around = ndimage.uniform_filter(image, np.rint(0.7 * diameter / np.array(walls.spacing)).astype(int))
    coords = rng.permutation(np.argwhere(around < np.percentile(around, 70)))[:2000] * walls.spacing
    centres = _spaced(coords, 1.6 * diameter)[:count]
    light = _ellipsoids(rng, walls.shape, walls.spacing, centres, diameter, (0.3, 1.5))
    light = ndimage.gaussian_filter(light, np.array([0.15, 0.07, 0.07]) * diameter / walls.spacing)
    # The stack's own bodies are bright, and too thick for a wall.
    unscored = ndimage.maximum_filter(ndimage.grey_opening(image, (5, 9, 9)) > (level + wall) / 2, (5, 9, 9))
    image = image + (wall - level) * rng.poisson(40 * light) / 40
    return Sample(replace(walls, data=image.astype(np.float32)), centres / walls.spacing, diameter, unscored)


def packed(seed: int, shape: tuple[int, int, int] = (24, 72, 72)) -> Sample:
    """Nuclei 4 pixels wide and 3 slices thick, as close as they can lie, drawn without the training's simulator."""
    rng, spacing, diameter = np.random.default_rng(seed), np.array([4 / 3, 1, 1]), 4.0
    extent, finer = shape * spacing, 3
    centres = _spaced(rng.uniform(0, extent, (int(extent.prod() / 6), 3)), 0.9 * diameter)
    light = _ellipsoids(rng, np.multiply(shape, finer), spacing / finer, centres, diameter, (0.5, 1.5))
    light = ndimage.gaussian_filter(light, finer * np.array([0.8, 0.7, 0.7]))
    light = light.reshape(np.c_[shape, [finer] * 3].ravel()).mean((1, 3, 5))
    image = 100 + 10 * rng.poisson(30 * light + 3) + rng.normal(0, 8, shape)
    centres = (centres + spacing / finer / 2) / spacing - 0.5
    return Sample(Volume(image.astype(np.uint16), tuple(spacing), "um"), centres, diameter)


def _spaced(coords: np.ndarray, gap: float) -> np.ndarray:
    kept = []
    while len(coords):
        kept.append(coords[0])
        coords = coords[np.linalg.norm(coords - coords[0], axis=1) >= gap]
    return np.array(kept)


def _ellipsoids(
    rng: np.random.Generator,
    shape: tuple[int, ...] | np.ndarray,
    spacing: tuple[float, ...] | np.ndarray,
    centres: np.ndarray,
    diameter: float,
    brightness: tuple[float, float],
) -> np.ndarray:
    light = np.zeros(shape, np.float32)
    for centre in centres:
        radii = diameter / 2 * rng.uniform(0.88, 1.12, 3)
        ends = np.clip([(centre - radii) / spacing, (centre + radii) / spacing + 1], 0, shape).astype(int)
        box = tuple(map(slice, *ends))
        axes = zip(np.ogrid[box], spacing, centre, radii, strict=True)
        is_inside = sum(((index * step - at) / radius) ** 2 for index, step, at, radius in axes) <= 1
        light[box][is_inside] = rng.uniform(*brightness)
    return light
