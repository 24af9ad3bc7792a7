"""The options of tracing. The dock's fields and the commands' flags are made from these."""

from enum import StrEnum

from napari_rootseg.options import CheckedOptions, option


class ShootEnd(StrEnum):
    AUTO = "auto"
    FIRST = "first"
    LAST = "last"


class TraceOptions(CheckedOptions, frozen=True):
    panel = "Tracing"

    max_gap: float = option(
        50,
        "Longest gap, mm",
        "In mm. A gap is bridged if the root beyond it is sure enough, but never a longer one.",
        ge=0,
        le=50,
    )
    min_branch: float = option(
        0.8, "Shortest branch, mm", "In mm. What stands out less far from its parent is a spur.", ge=0, le=50
    )
    shoot: ShootEnd = option(ShootEnd.AUTO, "Shoot at", "The first or the last slice.")
    keep_tube: bool = option(
        False, "Keep the tube", "Also count what lies outside the pot, such as a calibration tube."
    )
