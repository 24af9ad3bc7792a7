"""What kind of tissue to grow."""

from dataclasses import dataclass
from typing import Literal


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
    debris, plastids
        Bodies like nuclei outside the tissue, and far smaller ones inside it, per cubic diameter.
    in_rows, aligned
        Whether cells lie on a lattice, and whether the long axes of their nuclei are parallel.
    size_range
        How many times as wide as the smallest kind of nucleus the largest is.
    foci
        How much brighter the spots of dense chromatin are.
    bend
        How far nuclei are from ellipsoids, towards kidneys and pears.
    clumps
        The unevenness of the chromatin over a third of a nucleus. It differs from one nucleus to the next.
    mottle, fibres
        How uneven the background is over less than a diameter, and the brightness of threads that run through it.
    seam
        The brightness where two nuclei are pressed together.
    """

    outline: Literal["everywhere", "cluster", "sheet", "root"] = "root"
    heading: float = 0.0
    tip_offset: float = 0.4
    gap: float = 1.7
    marked_fraction: float = 0.7
    lifetime: float = 0
    size_spread: float = 0.1
    elongation: float = 1.35
    z_stretch: float = 1.1
    brightness_spread: float = 0.25
    flaring_fraction: float = 0
    roughness: float = 0.04
    chromatin: float = 0.15
    nucleolus: float = 0.3
    rim: float = 0.0
    cytoplasm: float = 0.04
    bleeding: float = 0.0
    walls: float = 0.2
    debris: float = 0.0
    in_rows: bool = False
    aligned: bool = False
    size_range: float = 1.0
    dividing_fraction: float = 0.0
    nucleolus_size: float = 0.25
    foci: float = 0.0
    seam: float = 0.4
    plastids: float = 0.0
    bend: float = 0.0
    clumps: float = 0.0
    mottle: float = 0.0
    fibres: float = 0.0

    @property
    def is_faint(self) -> bool:
        return self.cytoplasm > 0.4
