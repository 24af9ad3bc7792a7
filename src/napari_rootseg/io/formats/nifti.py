"""NIfTI. The voxels stay in the order of the file."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from napari_rootseg.io.formats.scene import Scene
from napari_rootseg.io.layout import UNKNOWN_AXIS, Layout, calibration, minutes
from napari_rootseg.io.lazy import LazyArray


def scenes(path: Path) -> list[Scene]:
    image: Any = nibabel.load(path)
    with nibabel.openers.ImageOpener(str(path)) as file:
        # Loading turns a voxel size of 0 into 1.
        sizes = type(image.header).from_fileobj(file, check=False)["pixdim"].astype(str).astype(float)
    length, time = image.header.get_xyzt_units()
    spacing, unit = calibration(np.abs(sizes[3:0:-1]), [length.replace("unknown", "")] * 3)
    voxels = image.dataobj
    shape = image.shape[::-1]
    dtype = "float32" if (voxels.slope, voxels.inter) != (1, 0) else voxels.dtype.name
    axes = ("XYZTC" + UNKNOWN_AXIS * 2)[: len(shape)][::-1]
    layout = Layout(axes, shape, dtype, spacing, unit, interval=minutes(sizes[4], time))
    layout = layout.placed(image.affine[:3, :3], image.affine[:3, 3]) if image.header["sform_code"] else layout
    data = LazyArray(shape, dtype, lambda box: voxels[box[::-1]].T)
    # Each read of a compressed file would unpack it from its start.
    return [Scene("", layout, lambda: data, path.suffix.lower() != ".gz")]
