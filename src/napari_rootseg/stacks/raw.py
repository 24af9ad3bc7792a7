"""The MRI labs' headerless little-endian files, named like `scan_256x256x131.raw` for X x Y x Z."""

import re
from pathlib import Path

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.stacks.layout import Layout

_DTYPES = {1: "u1", 2: "<u2", 4: "<f4"}


def read_data(path: Path) -> np.ndarray:
    """Map the file into memory, which reads nothing until it is used."""
    sizes = re.findall(r"(\d+)\s*[x×]\s*(\d+)\s*[x×]\s*(\d+)", path.stem, re.IGNORECASE)
    length = path.stat().st_size
    if not sizes:
        raise RootsegError(
            f"{path}: a raw file's name must give its size as X x Y x Z. Rename it like scan_256x256x131.raw."
        )
    # A name may hold other triples, such as the voxel size.
    for x, y, z in (map(int, size) for size in reversed(sizes)):
        if x * y * z and length / (x * y * z) in _DTYPES:
            data = np.memmap(path, _DTYPES[length // (x * y * z)], "r", shape=(z, y, x))
            return _with_likelier_sign(data) if data.itemsize == 2 else data
    raise RootsegError(
        f"{path}: its {length:,} bytes are not {' x '.join(sizes[-1])} voxels of 8, 16 or 32 bits. "
        "Check the size in its name, and that the file was copied whole."
    )


def read_layout(path: Path) -> Layout:
    data = read_data(path)
    return Layout("ZYX", data.shape, data.dtype.name)


def _with_likelier_sign(unsigned: np.ndarray) -> np.ndarray:
    """The wrong sign tears the values apart, so it is the reading with the wider range. Scanners write signed."""
    signed = unsigned.view("<i2")
    return unsigned if int(unsigned.max()) - int(unsigned.min()) < int(signed.max()) - int(signed.min()) else signed
