"""The options of tracing. The dock's fields and the commands' flags are made from these."""

from enum import StrEnum

from napari_rootseg.options import CheckedOptions, option


class ShootEnd(StrEnum):
    AUTO = "auto"
    FIRST = "first"
    LAST = "last"


class TraceOptions(CheckedOptions, frozen=True):
    max_gap: float = option(5, "Longest gap, mm", "Gaps in a root up to this length are bridged.", ge=0, le=50)
    min_branch: float = option(
        0.8, "Shortest branch, mm", "What stands out less far from its parent is a spur.", ge=0, le=50
    )
    shoot: ShootEnd = option(ShootEnd.AUTO, "Shoot at", "The first or the last slice.")
    keep_tube: bool = option(False, "Keep the tube", "Trace what looks like the calibration tube as a root too.")
