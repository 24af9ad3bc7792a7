"""The plots of a result. The dock draws them on its own axes, and the saved files on a white page."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari_rootseg.io.files import replacing

COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#f0e442", "#cc79a7", "#d55e00")
"""Okabe and Ito's, for every kind of sight."""

Draw = Callable[[Any], None]


def plain(text: str) -> str:
    """Keep matplotlib from taking a user's text for a formula."""
    return text.replace("$", r"\$")


def save_plot(path: Path, draw: Draw) -> None:
    """The ending of `path` chooses the format."""
    from matplotlib.figure import Figure

    figure = Figure((4.5, 3))
    figure.subplots_adjust(0.16, 0.17, 0.97, 0.96)
    draw(axes := figure.subplots())
    axes.spines[["top", "right"]].set_visible(False)
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:], dpi=250)
