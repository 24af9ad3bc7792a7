"""MetaImage, which states no unit."""

from pathlib import Path

import numpy as np
import SimpleITK

from napari_rootseg.io.formats.scene import Scene
from napari_rootseg.io.layout import Layout, calibration


def scenes(path: Path) -> list[Scene]:
    header = itk_header(path)
    count = header.GetDimension()
    shape = (*header.GetSize()[::-1], header.GetNumberOfComponents())
    spacing, unit = calibration([0, *header.GetSpacing()[2::-1]][-3:], [""] * 3)
    layout = Layout("?ZYX"[-count:] + "C", shape, itk_dtype(header), spacing, unit)
    if count == 3:
        layout = layout.placed(np.reshape(header.GetDirection(), (3, 3)) * header.GetSpacing(), header.GetOrigin())
    return [Scene("", layout, lambda: SimpleITK.GetArrayFromImage(header.Execute()).reshape(shape), False)]


def itk_header(path: Path) -> SimpleITK.ImageFileReader:
    reader = SimpleITK.ImageFileReader()
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    return reader


def itk_dtype(header: SimpleITK.ImageFileReader) -> str:
    return SimpleITK.GetArrayFromImage(SimpleITK.Image([1, 1], header.GetPixelID())).dtype.name
