"""The stacks on which nuclei are scored."""

import functools
from dataclasses import replace
from pathlib import Path

import numpy as np
from clicks import Sample, root_with_plastids
from scipy import ndimage
from scipy.spatial import KDTree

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


def markers_in_cells(seed: int, shape: tuple[int, int, int] = (22, 170, 220)) -> Sample:
    """Voronoi cells, with a marker in one of eight. Their walls are brighter than most markers, and have swellings.

    They are drawn without the training's simulator.
    """
    rng = np.random.default_rng(seed)
    spacing = np.array([2, 0.6, 0.6])
    diameter = 7.0
    extent = shape * spacing
    cells = _spaced(rng.uniform(0, extent, (3000, 3)), 1.7 * diameter)
    coords = np.moveaxis(np.indices(shape), 0, -1) * spacing
    gaps = np.moveaxis(KDTree(cells).query(coords, 4)[0], -1, 0)
    patches = ndimage.gaussian_filter(rng.normal(size=shape), 4 / spacing)
    wall, corner = (np.exp(-(((gaps[nth] - gaps[0]) / width) ** 2)) for nth, width in ((1, 1), (3, 2)))
    is_inside = ((cells > diameter / 4) & (cells < extent - diameter / 2)).all(1)
    centres = cells[is_inside][: len(cells) // 8]
    swellings = _spaced(rng.permutation(coords[corner > 0.8])[:1000], 2 * diameter)[: len(centres)]
    light = (wall + 2 * corner) * np.exp(0.4 * patches / patches.std())
    light += _ellipsoids(rng, shape, spacing, swellings, 0.75 * diameter, (1, 2))
    light += _ellipsoids(rng, shape, spacing, centres, diameter, (0.3, 1.2))
    light = ndimage.gaussian_filter(light, np.array([1.4, 0.6, 0.6]) / spacing)
    image = 100 + 10 * rng.poisson(12 * light + 1) + rng.normal(0, 8, shape)
    return Sample(Volume(image.astype(np.uint16), tuple(spacing), "um"), centres / spacing, diameter)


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


def envelopes(seed: int, shape: tuple[int, int, int] = (20, 130, 150)) -> Sample:
    """Nuclei of which only the envelope shines, in a patchy cytoplasm. Training has no such kind."""
    rng = np.random.default_rng(seed)
    spacing = np.array([1.5, 0.6, 0.6])
    diameter = 8.0
    centres = _spaced(rng.uniform(3, shape * spacing - 3, (150, 3)), 1.2 * diameter)
    distances, nearest = KDTree(centres).query(np.moveaxis(np.indices(shape), 0, -1) * spacing)
    heights = distances - diameter / 2 * rng.uniform(0.88, 1.12, len(centres))[nearest]
    patches = ndimage.gaussian_filter(rng.normal(size=shape), 1.5 / spacing)
    light = np.exp(-((heights / 0.6) ** 2)) + 0.35 * (heights > 0) * np.exp(0.3 * patches / patches.std())
    image = 100 + 10 * rng.poisson(25 * ndimage.gaussian_filter(light, 0.7) + 1) + rng.normal(0, 8, shape)
    return Sample(Volume(image.astype(np.uint16), tuple(spacing), "um"), centres / spacing, diameter)


@functools.cache
def teaching_sets(data: Path, is_design: bool) -> dict[str, tuple[list[Sample], list[Sample]]]:
    """Return for each kind the stacks to teach on, and those to score."""
    seeds = range(300, 308) if is_design else range(700, 708)
    folder, walls = ("train", "lateral_root_walls") if is_design else ("test", "root_walls")
    every = {
        "plastids": list(map(root_with_plastids, seeds)),
        "debris": markers(seeds[:6], (24, 150, 250), marked_fraction=0.12),
        "walls": list(map(markers_in_cells, seeds)),
        "hybrid": [markers_in(real_walls(data, walls), seed) for seed in seeds[:4]],
        "envelopes": list(map(envelopes, seeds[:4])),
        "embryos": real(data, folder, "embryo"),
        "organoids": real(data, folder, "organoid"),
    }
    return {name: (samples[1::2], samples[::2]) for name, samples in every.items()}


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
