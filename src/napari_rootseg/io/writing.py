"""Writing a volume with its geometry, a part at a time: as TIFF that FIJI opens, or as OME-Zarr."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile

from napari_rootseg.io.files import replacing
from napari_rootseg.io.lazy import boxes, slabs, whole_box
from napari_rootseg.io.volume import Volume

_SLAB_VOXELS = 1 << 22
_CHUNK = (32, 256, 256)
_ZARR_UNITS = {"um": "micrometer", "mm": "millimeter"}


def write_volume(path: Path, volume: Volume, brightest: float | None = None) -> None:
    """The ending of `path` chooses the format."""
    if path.suffix == ".zarr":
        write_zarr(path, volume)
    else:
        write_tiff(path, volume, brightest)


def write_tiff(path: Path, volume: Volume, brightest: float | None = None, as_green: bool = False) -> None:
    """FIJI shows `brightest` as white. `as_green` writes 8 bits as RGB, as a microscope's export does."""
    metadata: dict[str, object] = {
        "axes": "TZYX"[-volume.data.ndim :] + ("S" if as_green else ""),
        "spacing": volume.spacing[0],
        "unit": volume.unit,
    }
    for axis, origin, step in zip("zyx", volume.origin, volume.spacing, strict=True):
        if origin:
            metadata[f"{axis}origin"] = -origin / step
    if volume.has_time and volume.interval:
        metadata |= {"finterval": volume.interval, "tunit": "min"}
    if brightest is not None:
        metadata |= {"min": 0, "max": brightest}
    dtype = _imagej_dtype(np.dtype(volume.data.dtype))

    def slices() -> Iterator[np.ndarray]:
        for t in range(volume.frame_count):
            for slab in slabs(whole_box(volume.shape), _SLAB_VOXELS):
                planes = np.asarray(volume.at(t)[slab], dtype)
                yield from planes[..., None] * np.array([0, 1, 0], dtype) if as_green else planes

    with replacing(path) as draft:
        tifffile.imwrite(
            draft,
            slices(),
            shape=volume.data.shape + (3,) * as_green,
            dtype=dtype,
            imagej=True,
            resolution=(1 / volume.spacing[2], 1 / volume.spacing[1]),
            metadata=metadata,
            compression="zlib",
            compressionargs={"level": 1},
            maxworkers=os.cpu_count(),
        )


def write_zarr(path: Path, volume: Volume) -> None:
    """Write OME-Zarr 0.4, which most programs read, into a new folder."""
    import zarr

    timed = volume.has_time
    dtype = np.promote_types(volume.data.dtype, np.uint8)
    axes = [{"name": "t", "type": "time", **({"unit": "minute"} if volume.interval else {})}] * timed
    axes += [{"name": axis, "type": "space", "unit": _ZARR_UNITS[volume.unit]} for axis in "zyx"]
    transforms = [
        {"type": "scale", "scale": [volume.interval or 1.0] * timed + list(volume.spacing)},
        {"type": "translation", "translation": [0.0] * timed + list(volume.origin)},
    ]
    with replacing(path) as draft:
        group = zarr.open_group(draft, mode="w-", zarr_format=2)
        array = group.create_array(
            "0",
            shape=volume.data.shape,
            dtype=dtype,
            chunks=(1,) * timed + tuple(np.minimum(_CHUNK, volume.shape).tolist()),
            chunk_key_encoding={"name": "v2", "separator": "/"},
            fill_value=0,
        )
        for t in range(volume.frame_count):
            for box in boxes(volume.shape, _CHUNK):
                array[(t,) * timed + box] = np.asarray(volume.at(t)[box], dtype)
        datasets = [{"path": "0", "coordinateTransformations": transforms}]
        group.attrs["multiscales"] = [{"version": "0.4", "name": volume.name, "axes": axes, "datasets": datasets}]


def _imagej_dtype(dtype: np.dtype) -> np.dtype:
    return next((np.dtype(kind) for kind in ("u1", "u2", "i2") if np.can_cast(dtype, kind)), np.dtype("f4"))
