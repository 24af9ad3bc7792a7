"""The training options for nuclei."""

from enum import StrEnum

from napari_rootseg.options import option
from napari_rootseg.training.options import Options


class Target(StrEnum):
    GAUSSIAN = "gaussian"
    SPHERE = "sphere"


class NucleiOptions(Options, frozen=True):
    diameter: float = option(0, "Diameter", "Of a nucleus. 0 takes that of the spheres, or estimates it.", ge=0, le=1e6)
    complete: bool = option(False, "All are marked", "Every nucleus is marked, at each time point that has a mark.")
    target: Target = option(Target.GAUSSIAN, "Target", "What is drawn around each point.")
