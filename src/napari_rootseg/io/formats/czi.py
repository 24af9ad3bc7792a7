"""Zeiss CZI. The tiles of a mosaic are joined."""

import weakref
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from defusedxml import ElementTree
from pylibCZIrw import czi

from napari_rootseg.io.formats.scene import Scene
from napari_rootseg.io.layout import Layout, calibration, minutes
from napari_rootseg.io.lazy import from_parts

_TYPES = {"Gray8": "u1", "Gray16": "u2", "Gray32Float": "f4", "Bgr24": "u1", "Bgr48": "u2", "Bgr96Float": "f4"}


def scenes(path: Path) -> list[Scene]:
    with czi.open_czi(str(path)) as file:
        metadata = ElementTree.fromstring(file.raw_metadata)
        bounds = file.total_bounding_box
        rectangles: dict[Any, Any] = file.scenes_bounding_rectangle or {None: file.total_bounding_rectangle}
        kinds = list(file.pixel_types.values())
    metres = (metadata.findtext(f".//Scaling/Items/Distance[@Id='{axis}']/Value") for axis in "ZYX")
    spacing, unit = calibration([1e6 * float(size or 0) for size in metres], ["um"] * 3)
    interval = minutes(metadata.findtext(".//Image/Dimensions/T/Positions/Interval/Increment"), "s")
    channels = tuple(each.get("Name", "") for each in metadata.iterfind(".//Image/Dimensions/Channels/Channel"))
    names = {each.get("Index"): each.get("Name", "") for each in metadata.iterfind(".//Dimensions/S/Scenes/Scene")}
    ranges = {axis: range(*ends) for axis, ends in bounds.items() if axis not in "XY"}
    dtype = np.result_type(*(_TYPES[kind] for kind in kinds)).name
    is_colour = kinds[0].startswith("Bgr")
    found = []
    for index, rectangle in rectangles.items():
        shape = (*map(len, ranges.values()), rectangle.h, rectangle.w, 3 if is_colour else 1)
        layout = Layout(
            "".join(ranges) + "YXS",
            shape,
            dtype,
            spacing,
            unit,
            rgb=is_colour,
            interval=interval,
            channel_names=channels,
        )
        found.append(Scene(names.get(str(index), ""), layout, partial(_open, path, index, ranges, layout)))
    return found


def _open(path: Path, scene: int | None, ranges: dict[str, range], layout: Layout) -> Any:
    file = czi.CziReader(str(path))

    def plane(at: tuple[int, ...]) -> np.ndarray:
        point = {axis: values[index] for (axis, values), index in zip(ranges.items(), at, strict=True)}
        return file.read(plane=point, scene=scene)[..., ::-1]  # It gives blue, green and red.

    data = from_parts(layout.shape, layout.dtype, len(ranges), plane)
    weakref.finalize(data, file.close)
    return data
