"""The training options for roots."""

from napari_rootseg.options import option
from napari_rootseg.training.options import Options


class RootOptions(Options, frozen=True):
    dont_care: int = option(
        0, "Don't-care band", "Mask voxels on each side of a root's border that the loss ignores.", ge=0, le=5
    )
    later_scan: bool = option(False, "Later scan", "Also see STEM.later.tif, or the next time point.")
    depth: bool = option(False, "Depth", "Also see the distance from the first slice.")
    axis_distance: bool = option(False, "Distance to the axis", "Also see the distance from the pot's axis.")
