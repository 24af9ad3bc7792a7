"""RSML files that are opened in napari."""

from pathlib import Path

import numpy as np
from qtpy.QtWidgets import QApplication, QInputDialog

from napari_rootseg.gui.placement import LayerData
from napari_rootseg.gui.tree.colours import Colouring, colours_of
from napari_rootseg.roots.tree.rsml import UNITS_MM, UnknownUnitError, read_rsml
from napari_rootseg.roots.tree.tracing import Tracing

TRACING_KEY = "rootseg_tracing"


def read_asking(path: Path) -> Tracing:
    """Ask for the unit if the file states none."""
    try:
        return read_rsml(path)
    except UnknownUnitError:
        if QApplication.instance() is None:
            raise
        units = [*UNITS_MM, "px"]
        question = "This tracing doesn't state its unit. Its coordinates are in:"
        unit, is_chosen = QInputDialog.getItem(None, path.name, question, units, units.index("cm"), False)
        if not is_chosen:
            raise
    return read_rsml(path, unit=unit)


def rsml_layers(path: str) -> list[LayerData]:
    """The dock takes the tracing from the layer's metadata, if it is open."""
    tracing = read_asking(Path(path))
    vectors = np.stack([tracing.starts, tracing.points - tracing.starts], 1)[..., int(tracing.is_flat) :]
    look = {
        "name": Path(path).stem,
        "edge_color": colours_of(tracing, Colouring.ORDER)[0] if len(vectors) else "white",
        "edge_width": float(np.ptp(tracing.points)) / 400 if len(vectors) else 1,
        "vector_style": "line",
        "units": ("mm" if tracing.unit == "mm" else "pixel",) * vectors.shape[-1],
        "metadata": {TRACING_KEY: tracing},
    }
    return [(vectors, look, "vectors")]
