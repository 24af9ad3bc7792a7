"""Small images whose right answers follow from how they are drawn."""

import csv

import numpy as np

from napari_rootseg import Volume

CONFOCAL = (2.0, 0.5, 0.5)
MRI = (1.0, 0.27, 0.27)


def distances(shape, spacing, centre):
    """The physical offset of every voxel from `centre`, given in voxels, along z, y and x."""
    return [(grid - at) * step for grid, at, step in zip(np.indices(shape), centre, spacing, strict=True)]


def balls(centres, diameter=8.0, shape=(16, 64, 80), spacing=CONFOCAL, noise=30):
    image = np.zeros(shape)
    for centre in centres:
        radius = np.linalg.norm(distances(shape, spacing, centre), axis=0)
        image = np.maximum(image, np.clip((diameter / 2 - radius) / spacing[2] / 2 + 0.5, 0, 1))
    noisy = 200 + 600 * image + np.random.default_rng(0).normal(0, noise, shape)
    return Volume(noisy.clip(0).astype(np.uint16), spacing, "um", name="balls")


def rod(axis, through, radius=0.7, shape=(24, 48, 56), spacing=MRI):
    """A straight root along `axis`, from border to border, 20 noise units above the soil."""
    offsets = distances(shape, spacing, through)
    radial = np.hypot(*(offset for index, offset in enumerate(offsets) if index != axis))
    fraction = np.clip((radius - radial) / min(spacing) + 0.5, 0, 1)
    noisy = 1000 + 2000 * fraction + np.random.default_rng(0).normal(0, 100, shape)
    return Volume(noisy.astype(np.uint16), spacing, "mm", name="rod")


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def click(dock, point, view=0):
    """Click at the two coordinates of the world that a view shows."""
    from napari.qt import QtViewer
    from qtpy.QtCore import QPoint, Qt
    from qtpy.QtTest import QTest

    viewer = dock.workspace.views.viewers[view]
    canvas = next(each for each in dock.window().findChildren(QtViewer) if each.viewer is viewer).canvas.native
    camera = viewer.scene.camera
    down, right = (np.subtract(point, camera.center[1:]) * camera.zoom).round().astype(int).tolist()
    QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=canvas.rect().center() + QPoint(right, down))


def rgba_of(canvas):
    image = canvas.grabFramebuffer()
    image = image.convertToFormat(image.Format.Format_RGBA8888)
    bits = image.constBits()  # PyQt's has no size.
    data = bytes(bits) if isinstance(bits, memoryview) else bits.asstring(image.sizeInBytes())
    return np.frombuffer(data, np.uint8).reshape(image.height(), -1, 4)
