"""Reading plain, ImageJ and OME TIFF, and writing TIFF that FIJI opens with the right geometry."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

from napari_rootseg.errors import RootsegError
from napari_rootseg.files import replacing
from napari_rootseg.memory import require_memory
from napari_rootseg.stacks.layout import Layout, calibration, name_axes
from napari_rootseg.stacks.volume import Volume, triple

_MAPPED_ABOVE_BYTES = 1 << 30


def read_layout(path: Path) -> Layout:
    with tifffile.TiffFile(path) as tiff:
        return _layout(tiff, path)


def read_data(path: Path) -> np.ndarray:
    with tifffile.TiffFile(path) as tiff:
        layout, series = _layout(tiff, path), tiff.series[0]
        size = layout.voxel_count * series.dtype.itemsize
        if size > _MAPPED_ABOVE_BYTES and layout.shape == series.shape and series.dataoffset is not None:
            return np.memmap(path, series.dtype.newbyteorder(tiff.byteorder), "r", series.dataoffset, series.shape)
        require_memory(size, path, "Save it without compression, so that it can be read one time point at a time.")
        data = tiff.asarray(key=slice(None)) if _is_one_series_per_slice(tiff) else series.asarray()
        return data.reshape(layout.shape)


def write_tiff(path: Path, volume: Volume, brightest: float | None = None) -> None:
    """Write `volume` one time point at a time. FIJI shows `brightest` as white."""
    metadata: dict[str, object] = {
        "axes": "TZYX"[-volume.data.ndim :],
        "spacing": volume.spacing[0],
        "unit": volume.unit,
    }
    for axis, origin, step in zip("zyx", volume.origin, volume.spacing, strict=True):
        if origin:
            metadata[f"{axis}origin"] = -origin / step
    if brightest is not None:
        metadata |= {"min": 0, "max": brightest}
    dtype = _imagej_dtype(np.dtype(volume.data.dtype))

    def slices() -> Iterator[np.ndarray]:
        for frame in volume.data if volume.has_time else [volume.data]:
            yield from (plane.astype(dtype, copy=False) for plane in np.asarray(frame))

    with replacing(path) as draft:
        tifffile.imwrite(
            draft,
            slices(),
            shape=volume.data.shape,
            dtype=dtype,
            imagej=True,
            resolution=(1 / volume.spacing[2], 1 / volume.spacing[1]),
            metadata=metadata,
            compression="zlib",
            compressionargs={"level": 1},
        )


def _imagej_dtype(dtype: np.dtype) -> np.dtype:
    return next((np.dtype(kind) for kind in ("u1", "u2", "i2") if np.can_cast(dtype, kind)), np.dtype("f4"))


def _layout(tiff: tifffile.TiffFile, path: Path) -> Layout:
    series = tiff.series[0]
    _check_whole(tiff, path)
    axes, shape = series.axes, series.shape
    if _is_one_series_per_slice(tiff):
        axes, shape = "Z" + axes, (len(tiff.series), *shape)
    elif (count := sum(not other.keyframe.is_reduced and other.ndim > 2 for other in tiff.series)) > 1:
        raise RootsegError(
            f"{path}: it holds {count} separate stacks. Save the one that you want as a file of its own."
        )
    if axes == "SYX":  # Some programs store any stack of three or four slices as colour planes.
        axes = "ZYX"
    kept = [index for index, (axis, size) in enumerate(zip(axes, shape, strict=True)) if size > 1 or axis in "YX"]
    axes, shape = "".join(axes[index] for index in kept), tuple(shape[index] for index in kept)
    layout = Layout(name_axes(axes), shape, series.dtype.name, rgb="S" in axes and shape[axes.index("S")] >= 3)
    if tiff.is_ome:
        return _with_ome_calibration(layout, tiff)
    return _with_imagej_calibration(layout, tiff) if tiff.is_imagej else layout


def _is_one_series_per_slice(tiff: tifffile.TiffFile) -> bool:
    kinds = {(series.axes, series.shape, series.dtype) for series in tiff.series}
    return len(tiff.series) > 1 and not tiff.is_ome and len(kinds) == 1 and tiff.series[0].axes in ("YX", "YXS")


def _check_whole(tiff: tifffile.TiffFile, path: Path) -> None:
    """tifffile only logs missing slices, and returns fewer or fills them with zeros."""
    series = tiff.series[0]
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    if series.dataoffset is not None:
        missing = series.dataoffset + series.nbytes > tiff.filehandle.size
    else:
        missing = any(page is None for page in series.pages)
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    chain_is_broken = tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize)
    slices = math.prod(series.shape) // series.keyframe.size
    # ImageJ's largest files describe only their first slice, and the rest simply follow it.
    if missing or slices < promised or (chain_is_broken and not (tiff.is_imagej and series.dataoffset)):
        raise RootsegError(f"{path}: some of its slices are missing. Copy or export the file again.")


def _with_ome_calibration(layout: Layout, tiff: tifffile.TiffFile) -> Layout:
    image = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
    pixels = (image[0] if isinstance(image, list) else image)["Pixels"]
    spacing, unit = calibration(
        [float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "ZYX"],
        [pixels.get(f"PhysicalSize{axis}Unit", "um") for axis in "ZYX"],
    )
    return replace(layout, spacing=spacing, unit=unit)


def _with_imagej_calibration(layout: Layout, tiff: tifffile.TiffFile) -> Layout:
    stated = tiff.imagej_metadata
    per_x, per_y = tiff.pages.first.resolution
    # ImageJ leaves the spacing out when it is 1, and the units of y and z when they are that of x.
    spacing, unit = calibration(
        [abs(float(stated.get("spacing", 1))), per_y and 1 / per_y, per_x and 1 / per_x],
        [str(stated.get(key, stated.get("unit"))) for key in ("zunit", "yunit", "unit")],
    )
    return replace(
        layout, spacing=spacing, unit=unit, offset=triple(0 - stated.get(f"{axis}origin", 0) for axis in "zyx")
    )
