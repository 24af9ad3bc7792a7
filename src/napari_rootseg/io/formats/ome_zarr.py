"""OME-Zarr up to version 0.5, at its finest level, and plain Zarr arrays."""

from pathlib import Path
from typing import Any

import numpy as np
import zarr

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.formats.scene import Scene
from napari_rootseg.io.layout import Layout, calibration, minutes, unnamed_axes

MOST_DEPTH = 4  # A plate holds rows, wells and fields.


def scenes(path: Path) -> list[Scene]:
    if not (found := _scenes_in(zarr.open(path, mode="r"), MOST_DEPTH)):
        raise RootsegError(
            f"{path}: it holds no image in its first {MOST_DEPTH} levels. Choose the image's own folder."
        )
    return found


def _scenes_in(node: Any, depth: int) -> list[Scene]:
    if isinstance(node, zarr.Array):
        return [Scene(node.path, Layout(unnamed_axes(node.ndim), node.shape, node.dtype.name), lambda: node)]
    stated = node.attrs.get("ome", node.attrs)
    if "multiscales" in stated:
        return [_image(node, stated)]
    members = sorted(node.members(), key=lambda member: (len(member[0]), member[0])) if depth else []
    return [scene for _, member in members for scene in _scenes_in(member, depth - 1)]


def _image(group: Any, stated: Any) -> Scene:
    pyramid = stated["multiscales"][0]
    finest = pyramid["datasets"][0]
    array = group[finest["path"]]
    # The first versions name no axes, and the next give only their names.
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in pyramid.get("axes", "tczyx")]
    letters = "".join({"time": "T", "channel": "C"}.get(axis.get("type", ""), axis["name"][0].upper()) for axis in axes)
    scale = np.ones(array.ndim)
    shift = np.zeros(array.ndim)
    for step in (*finest.get("coordinateTransformations", ()), *pyramid.get("coordinateTransformations", ())):
        scale = scale * step.get("scale", 1)
        shift = shift * step.get("scale", 1) + step.get("translation", 0)

    def of(letter: str) -> tuple[float, str, float]:
        at = letters.find(letter)
        return (0, "", 0) if at < 0 else (scale[at], axes[at].get("unit", ""), shift[at] / (scale[at] or np.inf))

    sizes, units, offset = zip(*map(of, "ZYX"), strict=True)
    layout = Layout(
        letters,
        array.shape,
        array.dtype.name,
        *calibration(sizes, units),
        tuple(map(float, offset)),  # type: ignore[arg-type]
        interval=minutes(*of("T")[:2]),
        channel_names=tuple(str(each.get("label", "")) for each in stated.get("omero", {}).get("channels", ())),
    )
    return Scene(group.path, layout, lambda: array)
