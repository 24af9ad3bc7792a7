"""Leica LIF."""

import threading
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import liffile

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.formats.scene import MISSING, Scene
from napari_rootseg.io.layout import Layout, calibration, minutes
from napari_rootseg.io.lazy import from_parts

_XML_START = 13


def scenes(path: Path) -> list[Scene]:
    with path.open("rb") as file:
        # Entities can be declared only before the first element, and liffile would expand them.
        if not file.read(200)[_XML_START:].startswith("<LMSData".encode("utf-16-le")):
            raise RootsegError(f"{path}: it doesn't start as a LIF file does. Copy or export it again.")
    with liffile.LifFile(path) as lif:
        images = [(index, image) for index, image in enumerate(lif.images) if not image.is_flim]
        if any(image.memory_block.offset + image.nbytes > path.stat().st_size for _, image in images):
            raise RootsegError(f"{path}: {MISSING}")
        return [Scene(image.path, _layout(image), partial(_open, path, index)) for index, image in images]


def _layout(image: Any) -> Layout:
    steps = {axis: abs(float(at[1] - at[0])) for axis, at in image.coords.items() if axis in "TZYX" and len(at) > 1}
    spacing, unit = calibration([1e6 * steps.get(axis, 0) for axis in "ZYX"], ["um"] * 3)
    names = tuple(
        channel.get("LUTName", "") for channel in image.xml_element.iterfind("./Data/Image//ChannelDescription")
    )
    axes = "".join(axis[0] for axis in image.dims)
    return Layout(
        axes,
        image.shape,
        image.dtype.name,
        spacing,
        unit,
        rgb="S" in axes,
        interval=minutes(steps.get("T"), "s"),
        channel_names=names,
    )


def _open(path: Path, index: int) -> Any:
    lif = liffile.LifFile(path)
    lock = threading.Lock()
    image: Any = lif.images[index]
    leading = image.dims[: -len(image.frames.frame_sizes)]

    def plane(at: tuple[int, ...]) -> Any:
        with lock:
            return image.frame(**dict(zip(leading, at, strict=True)))

    data = from_parts(image.shape, image.dtype, len(leading), plane)
    weakref.finalize(data, lif.close)
    return data
