"""Reading RSML in all its dialects."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import ElementTree

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.sheets import number
from napari_rootseg.polylines import arc_lengths
from napari_rootseg.roots.tree.tracing import LEFT_OUT, TUBE, Frame, Tracing

FORMAT_VERSION = 2  # Version 1 had no confidence, and its pots all lay along z.
UNITS_MM = {"um": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1000.0, "inch": 25.4}
LOOSE_TAGS = {LEFT_OUT: "left-out", TUBE: "calibration-tube"}

_SPELLINGS = {
    **dict.fromkeys(("μm", "micron", "micrometer", "micrometre"), "um"),
    **{f"{prefix}{metre}": f"{prefix[:1]}m" for prefix in ("milli", "centi", "") for metre in ("meter", "metre")},
    **dict.fromkeys(("in", "inche"), "inch"),
    "pixel": "px",
}
_LARGEST_BYTES, _LARGEST_MM = 200_000_000, 1e9


class UnknownUnitError(RootsegError):
    """The file doesn't say what its coordinates are measured in."""


def read_rsml(path: Path | str, *, unit: str | None = None, pixel_size: float | None = None) -> Tracing:
    """Read a tracing in mm, or in pixels if that is all the file knows.

    Parameters
    ----------
    unit : "um", "mm", "cm", "m", "inch" or "px", optional
        For a file that states none, or the wrong one.
    pixel_size : float, optional
        In mm, for a file in pixels.
    """
    path = Path(path)
    with explained(path, "can't be read as RSML", "Check the name, or export the tracing again.", Exception):
        if path.stat().st_size > _LARGEST_BYTES:
            raise RootsegError(f"{path}: a tracing may hold up to {_LARGEST_BYTES / 1e6:.0f} MB. Split it by plant.")
        document = ElementTree.parse(path).getroot()
        assert document is not None
        for element in document.iter():
            element.tag = element.tag.rpartition("}")[2].lower()
            element.attrib = {name.lower(): value for name, value in element.attrib.items()}
        if document.tag != "rsml":
            raise RootsegError(f"{path}: it is XML, but not RSML. Export the tracing as RSML.")
        scale = _millimetres(document, unit, pixel_size, path)
        tracing = _forest(document)
        frame = _frame(document, path)
    largest = np.nanmax(np.abs(np.r_[1, tracing.points.ravel(), tracing.radii]))
    if not float(largest) * (scale or 1) < _LARGEST_MM or (
        frame and not (abs(frame.top) < _LARGEST_MM and abs(frame.down) == 1 and frame.axis in range(3))
    ):
        raise RootsegError(f"{path}: some of its coordinates or radii are far too large. Check them, and their unit.")
    points = tracing.points * (scale or 1) * [-1, 1, 1] + 0.0
    if frame:
        points[:, 0] = frame.top + frame.down * points[:, 0]
        points = points[:, frame.order]
    return replace(
        tracing, points=points, radii=tracing.radii * (scale or 1), frame=frame, unit="mm" if scale else "px"
    )


def _millimetres(document: Element, unit: str | None, pixel_size: float | None, path: Path) -> float | None:
    """Return the size of a step of 1 in the coordinates, or None for pixels of unknown size."""
    if pixel_size is not None and not 0 < pixel_size < np.inf:
        raise RootsegError(f"The pixel size must be above 0, but is {pixel_size}.")
    name = (unit or document.findtext("metadata/unit") or "").strip().casefold().removesuffix("s")
    if (name := _SPELLINGS.get(name, name)) == "px":
        return pixel_size
    if name not in UNITS_MM:
        problem = f"the unit {name!r} is unknown" if name else "it doesn't state its unit"
        raise UnknownUnitError(f"{path}: {problem}. Give it as one of {', '.join(UNITS_MM)} or px (--unit).")
    resolution = number((document.findtext("metadata/resolution") or "").strip() or "1")
    if not resolution > 0:
        raise RootsegError(f"{path}: its resolution must be a number above 0. Correct it in a text editor.")
    # RSML means pixels per unit. HydroRoot writes the size of a pixel, which would make pixels kilometres wide.
    return UNITS_MM[name] * (resolution if UNITS_MM[name] / resolution > 1000 else 1 / resolution)


def _frame(document: Element, path: Path) -> Frame | None:
    stated = {each.findtext("label"): each.findtext("default", "") for each in document.iter("property-definition")}
    if int(stated.get("rootseg-format", 0)) > FORMAT_VERSION:
        raise RootsegError(f"{path}: a newer release saved this tracing. Update napari-rootseg to open it.")
    if "rootseg-top" not in stated:
        return None
    return Frame(float(stated["rootseg-top"]), int(stated["rootseg-down"]), int(stated.get("rootseg-axis", 0)))


def _forest(document: Element) -> Tracing:
    """Return the nodes as the file gives them."""
    trusts_nodes = (document.findtext("metadata/software") or "").strip().upper() != "RSWMS"
    plants = [plant for plant in document.iterfind("scene/plant") if plant.find("root//point") is not None]
    trees = [(plant, index, "root") for index, plant in enumerate(plants)]
    trees += [
        (each, kind, "piece")
        for kind, tag in LOOSE_TAGS.items()
        for each in document.iterfind(f"scene//properties/{tag}")
    ]
    parts: list[dict[str, np.ndarray]] = []
    count = 0
    for holder, plant, tag in trees:
        waiting: list[tuple[Element, int, np.ndarray | None]] = [(each, -1, None) for each in holder.findall(tag)[::-1]]
        while waiting:
            root, first, line = waiting.pop()
            if len(points := np.reshape(list(_points(root)), (-1, 3))):
                parents = count + np.arange(len(points)) - 1
                parents[0] = -1 if line is None else first + _joint(root, line, points[0], trusts_nodes)
                parts.append(
                    {
                        "points": points,
                        "radii": _radii(root, points),
                        "parents": parents,
                        "continues": np.arange(len(points)) > 0,
                        "bridged": np.nan_to_num(_along(root, "bridged", points)) > 0.5,
                        "plants": np.full(len(points), plant),
                        "confidence": _along(root, "confidence", points),
                    }
                )
                first = count
                line = points
                count = count + len(points)
            waiting += [(child, first, line) for child in root.findall(tag)[::-1]]
    if not parts:
        return Tracing()
    fields: dict[str, Any] = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Tracing(**fields)


def _points(root: Element) -> Iterator[list[float]]:
    for point in root.iterfind("geometry/polyline/point"):
        coords = [number(point.get(axis, "0" if axis == "z" else "")) for axis in "zyx"]
        if not all(abs(value) < _LARGEST_MM for value in coords):
            raise ValueError(f"root {root.get('id', '?')} has a point that is not numbers: {point.attrib}")
        yield coords


def _joint(root: Element, parent: np.ndarray, start: np.ndarray, trusts_nodes: bool) -> int:
    stated = _value(root.find("properties/parent-node"))
    if trusts_nodes and 0 <= stated < len(parent):
        return int(stated)
    return int(np.linalg.norm(parent - start, axis=1).argmin())


def _radii(root: Element, points: np.ndarray) -> np.ndarray:
    choices = [_along(root, "radius", points), _along(root, "diameter", points) / 2]
    choices += [
        np.full(len(points), _value(root.find(f"properties/{name}")) / parts)
        for name, parts in (("radius", 1), ("diameter", 2))
    ]
    return next((radii for radii in choices if not np.isnan(radii).all()), choices[0])


def _along(root: Element, name: str, points: np.ndarray) -> np.ndarray:
    """Return a function's value at each point. Its samples may be fewer, or lie at stated distances."""
    for function in root.iterfind("functions/*"):
        if function.get("name", "").lower() == name and len(function):
            values = np.array([_value(sample) for sample in function])
            arc = arc_lengths(points)
            if function.get("domain") == "length":
                distances = np.array([number(sample.get("position", "")) for sample in function])
                return np.interp(arc[-1] - arc if function.get("origin") == "tip" else arc, distances, values)
            return values if len(values) == len(arc) else np.interp(arc, np.linspace(0, arc[-1], len(values)), values)
    return np.full(len(points), np.nan)


def _value(element: Element | None) -> float:
    return np.nan if element is None else number(element.get("value") or element.text or "")
