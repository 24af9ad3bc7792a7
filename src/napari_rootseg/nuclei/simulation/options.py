"""The options of simulating a stack."""

from enum import StrEnum

from napari_rootseg.options import CheckedOptions, option


class Sample(StrEnum):
    ROOT = "root"
    MARKERS = "markers"
    WALLS = "walls"
    CROWDED = "crowded"
    ANY = "any"


class StackOptions(CheckedOptions, frozen=True):
    sample: Sample = option(
        Sample.ROOT,
        "Sample",
        "A root tip with faint walls; division markers that come and go among bright walls, with debris; walls alone; "
        "crowded nuclei; or any tissue under any microscope.",
    )
    frames: int = option(3, "Time points", "They are 10 minutes apart.", ge=1, le=1000)
    z_step: float = option(0, "Slice distance", "In pixels, from 1 to 9. With 0 it is the usual one.", ge=0, le=9)
    drift: float = option(0.1, "Drift", "In nucleus diameters for each time point.", ge=0, le=5)
