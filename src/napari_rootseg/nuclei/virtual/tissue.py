"""What kind of tissue to grow."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from numpy.random import Generator

from napari_rootseg.textures import chance, log_uniform


@dataclass(frozen=True)
class Tissue:
    """The defaults are a root tip with faint walls. Brightness is that of a nucleus.

    Attributes
    ----------
    heading, tip_offset
        A root's angle to x, in radians, and how far its tip lies from the stack's middle, as a share of the width.
    gap
        The distance between the centres of cells.
    lifetime
        The mean number of time points for which a marker shines. With 0, all shine throughout.
    flaring_share
        Of nuclei, those that are many times brighter than the rest.
    nucleolus, rim
        How much darker a nucleus is in one spot, and how much brighter at its edge.
    bleeding
        How much of a nucleus's marker fills the rest of its cell.
    debris
        Bodies like nuclei outside the tissue, per cubic diameter.
    """

    outline: Literal["everywhere", "cluster", "root"] = "root"
    heading: float = 0.0
    tip_offset: float = 0.4
    gap: float = 1.7
    marked_share: float = 0.7
    lifetime: float = 0
    size_spread: float = 0.1
    elongation: float = 1.35
    z_stretch: float = 1.1
    brightness_spread: float = 0.25
    flaring_share: float = 0
    roughness: float = 0.04
    chromatin: float = 0.15
    nucleolus: float = 0.3
    rim: float = 0.0
    cytoplasm: float = 0.04
    bleeding: float = 0.0
    walls: float = 0.2
    debris: float = 0.0

    @property
    def is_faint(self) -> bool:
        return self.cytoplasm > 0.4

    @classmethod
    def random(cls, rng: Generator) -> Self:
        tissue = cls(
            outline="everywhere" if chance(rng, 0.4) else "cluster",
            heading=rng.uniform(-0.8, 0.8),
            tip_offset=rng.uniform(0.3, 1.3),
            gap=rng.uniform(0.8, 1.25) if chance(rng, 0.7) else log_uniform(rng, 1.2, 4),
            marked_share=log_uniform(rng, 0.08, 1) if chance(rng, 0.15) else 1,
            size_spread=rng.uniform(0.04, 0.22),
            elongation=log_uniform(rng, 1.1, 2.3),
            z_stretch=log_uniform(rng, 0.75, 1.7),
            brightness_spread=rng.uniform(0.05, 0.65),
            flaring_share=0.08 * chance(rng, 0.15),
            roughness=rng.uniform(0, 0.12),
            chromatin=rng.uniform(0.03, 0.45),
            nucleolus=rng.uniform(-1, 0.95) if chance(rng, 0.5) else 0,
            rim=rng.uniform(-0.7, 0.6),
            cytoplasm=log_uniform(rng, 0.01, 0.3),
            walls=0,
        )
        if chance(rng, 0.52):
            return replace(tissue, outline="root") if tissue.gap > 1.2 and chance(rng, 0.4) else tissue
        walled = replace(
            tissue,
            outline="root" if chance(rng, 0.6) else tissue.outline,
            gap=log_uniform(rng, 1.3, 3.3),
            marked_share=0 if chance(rng, 0.12) else log_uniform(rng, 0.08, 1),
            elongation=log_uniform(rng, 1.05, 1.9),
            z_stretch=log_uniform(rng, 0.85, 1.4),
            bleeding=rng.uniform(0, 0.45) * chance(rng, 0.5),
            walls=log_uniform(rng, 0.2, 5),
            debris=log_uniform(rng, 0.005, 0.05) * chance(rng, 0.7),
        )
        if chance(rng, 0.22):  # Nuclei that only show through, in the channel of the walls.
            glow = log_uniform(rng, 0.5, 3)
            walled = replace(walled, cytoplasm=glow, walls=log_uniform(rng, 2, 12), chromatin=0.05, bleeding=0)
            return replace(walled, gap=rng.uniform(1.3, 2.2), flaring_share=0.1 * chance(rng, 0.5))
        return walled
