"""The options of running a network."""

from pathlib import Path
from typing import Annotated

from napari_rootseg.options import CheckedOptions, Flag, option

_PANEL = "The network"


class ModelOptions(CheckedOptions, frozen=True):
    panel = _PANEL

    model: Annotated[Path | None, Flag("MODEL")] = option(
        None, "Model", "A name, a folder or a file. By default, the bundled model."
    )
    device: str = option("auto", "Run on", "auto, cpu, cuda, cuda:N or mps.")


class NetworkOptions(ModelOptions, frozen=True):
    threshold: float | None = option(None, "Threshold", "From 0.05 to 0.95; lower finds more. By default, the model's.")
    tile: Annotated[tuple[int, int, int] | None, Flag("Z Y X", _PANEL)] = option(
        None, "Tile", "Voxels for each pass. By default it follows free memory."
    )
