"""The options of linking points into events."""

from napari_rootseg.options import CheckedOptions, option


class LinkOptions(CheckedOptions, frozen=True):
    panel = "Events"

    max_step: float = option(
        0.75, "Longest step, diameters", "How far a nucleus may move in a time point, beyond the drift.", gt=0, le=20
    )
    max_missed: int = option(2, "Missed time points", "So many in a row are bridged.", ge=0, le=20)
    drift: bool = option(True, "Correct the drift", "Follow the movement of the whole sample.")
