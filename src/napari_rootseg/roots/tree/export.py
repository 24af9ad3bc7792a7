"""Writing a tracing for other programs. In all formats z is minus the depth."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.files import write_text
from napari_rootseg.roots.tree.rsml import FORMAT_VERSION, LOOSE_TAGS
from napari_rootseg.roots.tree.tracing import Frame, Tracing
from napari_rootseg.roots.tree.traits import traits_csv

_DEEPEST_ORDER = 200  # XML libraries nest by recursion.


def write_tracing(path: Path | str, tracing: Tracing) -> None:
    """Write RSML, DGF, SWC, VTK or the traits as CSV, by the ending of `path`."""
    path = Path(path)
    if path.suffix.lower() not in FORMATS:
        raise RootsegError(f"{path}: a tracing can't be saved as this. End the name in one of {', '.join(FORMATS)}.")
    write_text(path, FORMATS[path.suffix.lower()](tracing))


def rsml_text(
    tracing: Tracing, image: str = "", modified: datetime | None = None, software: str = "napari-rootseg"
) -> str:
    """The order of the elements is the one that both the schema and CPlantBox accept."""
    if tracing.orders.max(initial=0) > _DEEPEST_ORDER:
        raise RootsegError(
            f"This tracing has more than {_DEEPEST_ORDER} orders, so it is not one of roots. Check the mask."
        )
    document = Element("rsml")
    _add_metadata(SubElement(document, "metadata"), tracing, image, modified or datetime.now(UTC), software)
    scene = SubElement(document, "scene")
    per_unit = 10 if tracing.unit == "mm" else 1
    kinds = np.unique(tracing.plants).tolist()
    holders = {plant: SubElement(scene, "plant", id=str(plant + 1)) for plant in kinds if plant >= 0}
    if len(holders) < len(kinds):  # CPlantBox takes the scene's first element for the plant.
        loose = SubElement(next(iter(holders.values()), scene), "properties")
        holders |= {plant: SubElement(loose, LOOSE_TAGS[plant]) for plant in kinds if plant < 0}
    coords = _xyz(tracing) / per_unit
    elements: list[Element] = []
    padded: list[bool] = []
    numbers = np.cumsum(tracing.plants[tracing.first_nodes] >= 0)
    for index, (nodes, parent) in enumerate(zip(tracing.root_nodes, tracing.parent_roots.tolist(), strict=True)):
        plant = int(tracing.plants[nodes[0]])
        joint = tracing.parents[nodes[0]]
        holder = holders[plant] if parent < 0 else elements[parent]
        root = SubElement(holder, "piece") if plant < 0 else SubElement(holder, "root", id=str(numbers[index]))
        parent_node = -1 if parent < 0 else np.searchsorted(tracing.root_nodes[parent], joint) + padded[parent]
        SubElement(SubElement(root, "properties"), "parent-node", value=str(parent_node))
        elements.append(root)
        points = coords[nodes]
        # The schema asks for two points. One halfway from the parent changes no length.
        padded.append(len(nodes) == 1)
        if padded[-1]:
            nodes = nodes[[0, 0]]
            points = np.vstack([(points + (points if parent < 0 else coords[joint])) / 2, points])
        polyline = SubElement(SubElement(root, "geometry"), "polyline")
        for x, y, z in points.tolist():
            SubElement(polyline, "point", x=f"{x:.7f}", y=f"{y:.7f}", z=f"{z:.7f}")
        functions = SubElement(root, "functions")
        if not np.isnan(tracing.radii[nodes]).any():
            _add_function(functions, "diameter", [f"{value:.7f}" for value in 2 * tracing.radii[nodes] / per_unit])
        _add_function(functions, "bridged", tracing.bridged[nodes].astype(int).astype(str).tolist())
        if not np.isnan(confidence := tracing.confidence[nodes]).all():
            # What the user added to a root is as sure as can be.
            _add_function(functions, "confidence", [f"{value:.2f}" for value in np.nan_to_num(confidence, nan=1)])
    indent(document, " ")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(document, "unicode")}\n'


def dgf_text(tracing: Tracing) -> str:
    """DuMux's grid, with the columns that CPlantBox writes. What a scan can't tell is 0."""
    plant = _physical(tracing, "DGF")
    lengths = plant.lengths / 10
    radii = np.nan_to_num(plant.radii) / 10
    orders = plant.orders[plant.root_of]
    columns = (
        plant.parents,
        np.arange(len(radii)),
        orders,
        plant.root_of + 1,
        2 * np.pi * radii * lengths,
        lengths,
        radii,
    )
    return "\n".join(
        [
            "DGF\nVertex\nparameters 0",
            *_lines(_xyz(plant) / 1000),
            "#\nSimplex\nparameters 8: node1ID, node2ID, order, brnID, surf [cm2], length [cm], radius [cm], "
            "kz [cm4 hPa-1 d-1], kr [cm hPa-1 d-1], emergence time [s]",
            *_lines(np.column_stack([*columns, np.zeros((len(radii), 3))])[plant.parents >= 0]),
            "#\nBOUNDARYDOMAIN\ndefault 1\n#\n",
        ]
    )


def swc_text(tracing: Tracing) -> str:
    plant = _physical(tracing, "SWC")
    parents = np.where(plant.parents < 0, -1, plant.parents + 1)
    columns = (np.arange(len(parents)) + 1, 0 * parents, _xyz(plant), np.nan_to_num(plant.radii), parents)
    return "\n".join(["# id type x y z radius parent, in mm", *_lines(np.column_stack(columns)), ""])


def vtk_text(tracing: Tracing) -> str:
    plant = _physical(tracing, "VTK")
    nodes = np.flatnonzero(plant.parents >= 0)
    lines = ["# vtk DataFile Version 3.0\nRoots, in mm\nASCII\nDATASET POLYDATA", f"POINTS {len(plant.points)} float"]
    lines += [*_lines(_xyz(plant)), f"LINES {len(nodes)} {3 * len(nodes)}"]
    lines += [*_lines(np.c_[np.full(len(nodes), 2), plant.parents[nodes], nodes]), f"POINT_DATA {len(plant.points)}"]
    scalars = {
        "radius": plant.radii,
        "order": plant.orders[plant.root_of],
        "root": plant.root_of + 1,
        "bridged": plant.bridged,
    }
    for name, values in scalars.items():
        lines += [
            f"SCALARS {name} float 1\nLOOKUP_TABLE default",
            *_lines(np.nan_to_num(values.astype(float))[:, None]),
        ]
    return "\n".join([*lines, ""])


FORMATS: dict[str, Callable[[Tracing], str]] = {
    ".rsml": rsml_text,
    ".dgf": dgf_text,
    ".swc": swc_text,
    ".vtk": vtk_text,
    ".csv": traits_csv,
}


def _add_metadata(metadata: Element, tracing: Tracing, image: str, modified: datetime, software: str) -> None:
    stated = {
        "version": "1",
        "unit": "cm" if tracing.unit == "mm" else "pixel",
        "resolution": "1",
        "last-modified": modified.isoformat(timespec="seconds"),
        "software": software,
        "user": "",
        "file-key": re.sub("[\x00-\x1f\ud800-\udfff\ufffe\uffff]", "_", image),
    }
    for tag, text in stated.items():
        SubElement(metadata, tag).text = text
    # The schema has no other place in the metadata for values of our own.
    own: list[tuple[str, str, str, float]] = [("rootseg-format", "integer", "none", FORMAT_VERSION)]
    if frame := tracing.frame:
        own.append(("rootseg-top", "float", "mm", frame.top))
        own.append(("rootseg-down", "integer", "none", frame.down))
        own.append(("rootseg-axis", "integer", "none", frame.axis))
    definitions = SubElement(metadata, "property-definitions")
    for values in own:
        definition = SubElement(definitions, "property-definition")
        for tag, value in zip(("label", "type", "unit", "default"), values, strict=True):
            SubElement(definition, tag).text = str(value)


def _add_function(functions: Element, name: str, values: list[str]) -> None:
    function = SubElement(functions, "function", name=name, domain="polyline")
    for value in values:
        SubElement(function, "sample", value=value)


def _xyz(tracing: Tracing) -> np.ndarray:
    heights = 0 - (tracing.points[:, 0] if tracing.is_flat else tracing.depths)
    _, y, x = tracing.points[:, (tracing.frame or Frame()).order].T
    return np.column_stack([x, y, heights])


def _physical(tracing: Tracing, kind: str) -> Tracing:
    if tracing.unit != "mm":
        raise RootsegError(f"This tracing is in pixels, and {kind} needs lengths. Give the size of a pixel.")
    return tracing.attached()


def _lines(table: np.ndarray) -> list[str]:
    return [" ".join(f"{value:.9g}" for value in row) for row in table.tolist()]
