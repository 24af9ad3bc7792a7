"""Files without a header. The MRI labs name theirs like `scan_256x256x131.raw`, for X x Y x Z."""

import math
import re
from pathlib import Path

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.formats.scene import Scene, contiguous
from napari_rootseg.io.intensity import sampled_rows
from napari_rootseg.io.layout import Layout

TYPES = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64")

_USUAL_TYPES = {1: "uint8", 2: "uint16", 4: "float32"}
_SIZE = re.compile(r"(?<![0-9])([0-9]{1,9})((?:\s*[x×]\s*[0-9]{1,9}){2,3})(?![0-9])")


class UnknownRawError(RootsegError):
    """The name of a raw file doesn't describe it, so the user must."""


def scenes(path: Path, form: str | None = None) -> list[Scene]:
    """`form` is like "256x256x131 uint16 big-endian header=512", and stands in for the name."""
    text = (form or path.stem).casefold()
    length = path.stat().st_size
    header = int(found[1]) if (found := re.search(r"header=([0-9]{1,12})", text)) else 0
    stated = re.search(f"(?<![a-z])({'|'.join(TYPES)})", text)
    types = {np.dtype(stated[1]).itemsize: stated[1]} if stated else _USUAL_TYPES
    sizes = [[int(size) for size in re.findall("[0-9]+", "".join(found))] for found in _SIZE.findall(text)]
    if not sizes:
        raise UnknownRawError(
            f"{path}: a raw file's name must give its size as X x Y x Z. Rename it like scan_256x256x131.raw, "
            'or describe it like --raw "256x256x131 uint16".'
        )
    # A name may hold other triples, such as the voxel size.
    for size in reversed(sizes):
        if math.prod(size) and (width := (length - header) / math.prod(size)) in types:
            dtype = np.dtype(types[int(width)]).newbyteorder(">" if re.search("big.?endian", text) else "<")
            if width == 2 and not stated:
                dtype = _with_likelier_sign(path, header, size, dtype)
            data = contiguous(path, header, size[::-1], dtype)
            return [Scene("", Layout("TZYX"[-len(size) :], data.shape, dtype.name, raw=form), lambda: data)]  # noqa: B023
    raise UnknownRawError(
        f"{path}: its {length:,} bytes are not {' x '.join(map(str, sizes[-1]))} voxels of "
        f"{stated[1] if stated else '8, 16 or 32 bits'}. Check that size, and that the file was copied whole."
    )


def _with_likelier_sign(path: Path, header: int, size: list[int], unsigned: np.dtype) -> np.dtype:
    """The wrong sign tears the values apart, so it is the reading with the wider range. Scanners write signed."""
    data = contiguous(path, header, (math.prod(size[2:]), size[1], size[0]), unsigned)
    sample = np.asarray(data) if data.size < 1 << 26 else sampled_rows(data)
    is_unsigned = np.ptp(sample) < int(sample.view("i2").max()) - int(sample.view("i2").min())
    return unsigned if is_unsigned else np.dtype("i2").newbyteorder(unsigned.byteorder)
