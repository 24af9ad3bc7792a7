"""The stacks on which nuclei are scored."""

from dataclasses import replace
from pathlib import Path

from clicks import Sample

from napari_rootseg import simulate_nuclei
from napari_rootseg.nuclei.virtual.microscope import Microscope
from napari_rootseg.nuclei.virtual.tissue import Tissue

DIAMETERS = {"embryo": 15.0, "organoid": 11.5}

# Training never saw markers this rare, this much bleeding, or this much debris.
HELD_OUT_TISSUE = Tissue(gap=2.1, marked_share=0.07, bleeding=0.48, walls=1.8, debris=0.055, brightness_spread=0.3)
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
