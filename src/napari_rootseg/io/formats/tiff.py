"""Plain, ImageJ, OME and Zeiss LSM TIFF, small or BigTIFF."""

import math
import struct
import threading
import weakref
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import tifffile
from defusedxml import ElementTree

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.formats.scene import MISSING, Scene, contiguous
from napari_rootseg.io.layout import Layout, calibration, minutes
from napari_rootseg.io.lazy import from_parts
from napari_rootseg.io.volume import triple


def scenes(path: Path) -> list[Scene]:
    with tifffile.TiffFile(path) as tiff:
        # tifffile would expand entities, so the XML must pass a parser that refuses them first.
        images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image") if tiff.is_ome else []
        if _is_one_series_per_slice(tiff):
            first = tiff.series[0]
            _check_whole(tiff, first, path)
            layout = _layout("Z" + first.axes, (len(tiff.series), *first.shape), first.dtype)
            return [Scene("", layout, partial(_open, path, None, layout))]
        found = []
        for index, series in enumerate(tiff.series[: 1 if tiff.is_lsm else None]):  # LSM's second is a thumbnail.
            if index and (series.keyframe.is_reduced or series.ndim < 3):
                continue
            _check_whole(tiff, series, path)
            layout = _layout(series.axes, series.shape, series.dtype)
            if index < len(images):
                layout = _with_ome(layout, images[index])
            elif tiff.is_lsm:
                layout = _with_lsm(layout, tiff.lsm_metadata)
            elif tiff.is_imagej:
                layout = _with_imagej(layout, tiff)
            found.append(Scene(series.name or "", layout, partial(_open, path, index, layout)))
        return found


def _open(path: Path, index: int | None, layout: Layout) -> Any:
    tiff = tifffile.TiffFile(path)
    lock = threading.Lock()
    series = tiff.series[index or 0]
    pages = tiff.pages if index is None else series.pages
    plane = series.keyframe.shape
    leading = next(count for count in range(len(layout.shape)) if math.prod(layout.shape[count:]) <= math.prod(plane))

    def read(at: tuple[int, ...]) -> np.ndarray:
        with lock:
            page = pages[int(np.ravel_multi_index(at, layout.shape[:leading])) if leading else 0]
            return page.asarray().reshape(layout.shape[leading:])

    if index is not None and series.dataoffset is not None:
        dtype = series.dtype.newbyteorder(tiff.byteorder)
        data = contiguous(path, series.dataoffset, layout.shape, dtype, len(layout.shape) - leading)
    else:
        data = from_parts(layout.shape, series.dtype, leading, read)
    weakref.finalize(data, tiff.close)
    return data


def _layout(axes: str, shape: tuple[int, ...], dtype: np.dtype) -> Layout:
    if axes == "SYX":  # Some programs store any stack of three or four slices as colour planes.
        axes = "ZYX"
    return Layout(axes, shape, dtype.name, rgb="S" in axes and shape[axes.index("S")] >= 3)


def _is_one_series_per_slice(tiff: tifffile.TiffFile) -> bool:
    kinds = {(series.axes, series.shape, series.dtype) for series in tiff.series}
    return len(tiff.series) > 1 and not tiff.is_ome and len(kinds) == 1 and tiff.series[0].axes in ("YX", "YXS")


def _check_whole(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries, path: Path) -> None:
    """tifffile only logs missing slices, and returns fewer or fills them with zeros."""
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    if series.dataoffset is not None:
        missing = series.dataoffset + series.nbytes > tiff.filehandle.size
    else:
        missing = any(page is None for page in series.pages)
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    chain_is_broken = tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize)
    # The description of an OME file comes last, and without it time points would pass for slices.
    tiff.filehandle.seek(tiff.pages.first.offset)
    missing |= (
        struct.unpack(tiff.tiff.tagnoformat, tiff.filehandle.read(tiff.tiff.tagnosize))[0] > len(tiff.pages.first.tags)
        and not tiff.pages.first.description
    )
    slices = math.prod(series.shape) // series.keyframe.size
    # ImageJ's largest files describe only their first slice, and the rest simply follow it.
    if missing or slices < promised or (chain_is_broken and not (tiff.is_imagej and series.dataoffset)):
        raise RootsegError(f"{path}: {MISSING}")


def _with_ome(layout: Layout, image: Element) -> Layout:
    pixels = next(image.iterfind("{*}Pixels"))
    spacing, unit = calibration(
        [float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "ZYX"],
        [pixels.get(f"PhysicalSize{axis}Unit", "um") for axis in "ZYX"],
    )
    firsts = sorted(pixels.iterfind("{*}Plane[@TheZ='0'][@TheC='0']"), key=lambda plane: int(plane.get("TheT", 0)))
    starts = [minutes(plane.get("DeltaT"), plane.get("DeltaTUnit", "s")) or 0 for plane in firsts]
    interval = minutes(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    return replace(
        layout,
        spacing=spacing,
        unit=unit,
        interval=interval,
        channel_names=tuple(channel.get("Name", "") for channel in pixels.iterfind("{*}Channel")),
    ).stamped(starts)


def _with_lsm(layout: Layout, stated: dict[str, Any]) -> Layout:
    spacing, unit = calibration([1e6 * stated[f"VoxelSize{axis}"] for axis in "ZYX"], ["um"] * 3)
    return replace(
        layout,
        axes=layout.axes.replace("S", "C"),
        rgb=False,
        spacing=spacing,
        unit=unit,
        interval=minutes(stated.get("TimeIntervall"), "s"),
        channel_names=tuple((stated.get("ChannelColors") or {}).get("ColorNames", ())),
    ).stamped([seconds / 60 for seconds in stated.get("TimeStamps", ())])


def _with_imagej(layout: Layout, tiff: tifffile.TiffFile) -> Layout:
    stated = tiff.imagej_metadata
    per_x, per_y = tiff.pages.first.resolution
    # ImageJ leaves the spacing out when it is 1, and the units of y and z when they are that of x.
    spacing, unit = calibration(
        [abs(float(stated.get("spacing", 1))), per_y and 1 / per_y, per_x and 1 / per_x],
        [str(stated.get(key, stated.get("unit"))) for key in ("zunit", "yunit", "unit")],
    )
    return replace(
        layout,
        spacing=spacing,
        unit=unit,
        offset=triple(0 - stated.get(f"{axis}origin", 0) for axis in "zyx"),
        interval=minutes(stated.get("finterval"), stated.get("tunit", "sec")),
    )
