"""DICOM series. Slices are ordered by their position, whatever their names."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.formats.metaimage import itk_dtype, itk_header
from napari_rootseg.io.formats.scene import Scene
from napari_rootseg.io.layout import Layout, calibration
from napari_rootseg.io.lazy import from_parts

_SERIES = "0020|000e"
_DESCRIPTION = "0008|103e"
_PIXEL_SPACING = "0028|0030"
_UNEVEN = 0.05


def dicom_files(folder: Path) -> list[Path]:
    """Scanners often write them without an ending."""

    def is_dicom(path: Path) -> bool:
        with path.open("rb") as file:
            return path.suffix.lower() == ".dcm" or file.read(132).endswith(b"DICM")

    files = (path for path in sorted(folder.iterdir()) if path.is_file() and path.name[0] != ".")
    return [path for path in files if path.name != "DICOMDIR" and is_dicom(path)]


def scenes(path: Path) -> list[Scene]:
    """`path` is a folder, or a file that stands for its series."""
    series: dict[str, list[Any]] = defaultdict(list)
    for file in dicom_files(path if path.is_dir() else path.parent):
        with explained(file, "can't be read", "Copy or export the series again.", RuntimeError):
            header = itk_header(file)
        # A file with many frames is a stack by itself.
        series[file.name if header.GetSize()[2] > 1 else _tag(header, _SERIES)].append(header)
    wanted = [each for each in series.values() if path.is_dir() or str(path) in {one.GetFileName() for one in each}]
    return [_scene(path, headers) for headers in wanted]


def _scene(path: Path, headers: list[Any]) -> Scene:
    directions = np.reshape(headers[0].GetDirection(), (3, 3))
    headers.sort(key=lambda header: directions[:, 2] @ header.GetOrigin())
    first = headers[0]
    gaps = np.diff([directions[:, 2] @ header.GetOrigin() for header in headers])
    (width, height, depth), step = first.GetSize(), gaps.min() if len(gaps) else first.GetSpacing()[2]
    if len(gaps) and (not step or gaps.max() > (1 + _UNEVEN) * step):
        at = gaps.argmax() if step else gaps.argmin()
        pair = " and ".join(Path(header.GetFileName()).name for header in headers[at : at + 2])
        problem = f"a slice is missing between {pair}" if step else f"{pair} lie at the same position"
        raise RootsegError(f"{path}: {problem}. Export the series again, with one time point or echo.")
    sizes = (gaps.mean() if len(gaps) else step, *first.GetSpacing()[1::-1])
    spacing, unit = calibration(sizes, ["mm"] * 3) if _tag(first, _PIXEL_SPACING) or depth > 1 else (None, None)
    # Each slice may be scaled in its own way.
    dtype = np.result_type(*{itk_dtype(header) for header in headers}).name
    shape = (len(headers), depth, height, width, first.GetNumberOfComponents())
    layout = Layout("?ZYXS" if depth > 1 else "Z?YXS", shape, dtype, spacing, unit, rgb=shape[-1] == 3)

    def read(index: tuple[int, ...]) -> np.ndarray:
        return SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(headers[index[0]].GetFileName())).reshape(shape[1:])

    layout = layout.placed(directions * sizes[::-1], first.GetOrigin())
    return Scene(_tag(first, _DESCRIPTION), layout, partial(from_parts, shape, dtype, 1, read), depth == 1)


def _tag(header: Any, key: str) -> str:
    return str(header.GetMetaData(key)).strip() if header.HasMetaDataKey(key) else ""
