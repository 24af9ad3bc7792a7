"""The ways to colour a tracing."""

from enum import Enum

import numpy as np
from napari.utils.colormaps import ensure_colormap
from napari.utils.colormaps.standardize_color import rgb_to_hex, transform_color

from napari_rootseg.reporting.plots import COLOURS
from napari_rootseg.roots.tree.tracing import LEFT_OUT, TUBE, Tracing

_LOOSE = {LEFT_OUT: ("left out", "#999999"), TUBE: ("outside the pot", "#cc79a7")}


class Colouring(Enum):
    ORDER = "Order"
    RADIUS = "Radius"
    DEPTH = "Depth"
    ORIGIN = "Traced or bridged"
    CONFIDENCE = "Sure or doubtful"


def colours_of(tracing: Tracing, colouring: Colouring) -> tuple[np.ndarray, dict[str, str]]:
    """Return the RGBA of each node, and a legend."""
    if colouring is Colouring.ORDER:
        orders = tracing.orders[tracing.root_of].clip(max=3)
        names = ["order 0", "1", "2", "3 and up"][: orders[tracing.plants >= 0].max(initial=0) + 1]
        colours = transform_color(COLOURS)[orders]
        key = dict(zip(names, COLOURS, strict=False))
    elif colouring is Colouring.ORIGIN:
        key = {"traced": COLOURS[1], "bridged": COLOURS[5]}
        colours = transform_color(list(key.values()))[tracing.bridged.astype(int)]
    elif colouring is Colouring.CONFIDENCE:
        key = {"sure": COLOURS[1], "doubtful": COLOURS[5]}
        colours = transform_color(list(key.values()))[tracing.is_doubtful.astype(int)]
    else:
        values = np.nan_to_num(tracing.radii if colouring is Colouring.RADIUS else tracing.depths)
        marks = np.linspace(values.min(initial=0), values.max(initial=1e-3), 4)
        scale = ensure_colormap("viridis")
        # The darkest part would not show on a scan.
        colours, shown = (scale.map(np.interp(each, marks[[0, -1]], [0.25, 1])) for each in (values, marks))
        key = {
            f"{mark:.2g} {tracing.unit}": str(colour)[:7] for mark, colour in zip(marks, rgb_to_hex(shown), strict=True)
        }
    for plant, (name, colour) in _LOOSE.items():
        if (tracing.plants == plant).any():
            colours[tracing.plants == plant], key[name] = transform_color(colour), colour
    return colours, key
