"""The options of simulating a scan."""

from enum import StrEnum

from napari_rootseg.options import CheckedOptions, option


class Plant(StrEnum):
    ANY = "any"
    SMALL_LUPINE = "small-lupine"
    LUPINE_22 = "lupine-22"
    BETWEEN = "between"
    FIBROUS = "fibrous"


class ScanOptions(CheckedOptions, frozen=True):
    plant: Plant = option(Plant.ANY, "Plant", "One of the thesis's two lupines, one between them, a grass, or any.")
    contrast: float = option(12, "Contrast", "Of a full root voxel over the soil, in units of noise.", ge=1, le=250)
    age: float = option(1, "Age", "Under 1, the same plant at that share of its life.", ge=0.1, le=1)
    aliasing: float = option(0, "Gaps between slices", "At 1, slices are thin sheets that miss roots.", ge=0, le=1)
    tube: bool = option(False, "Calibration tube", "A bent, bright tube beside the pot.")
    pockets: bool = option(False, "Pockets of water", "Bright patches in the soil, and one bright plane.")
