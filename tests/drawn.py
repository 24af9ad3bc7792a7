"""Small images whose right answers follow from how they are drawn."""

import csv
import functools
from dataclasses import replace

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


def click(dock, point, view=0, keys=None):
    """Click at the two coordinates of the world that a view shows."""
    drag(dock, [point], view, keys)


def drag(dock, points, view=0, keys=None):
    from napari.qt import QtViewer

    viewer = dock.workspace.views.viewers[view]
    canvas = next(each for each in dock.window().findChildren(QtViewer) if each.viewer is viewer).canvas.native
    camera = viewer.scene.camera
    middle = canvas.rect().center()
    pixels = (np.subtract(points, camera.center[1:]) * camera.zoom)[:, ::-1] + (middle.x(), middle.y())
    drag_pixels(canvas, pixels, keys)


def drag_pixels(widget, pixels, keys=None):
    from qtpy.QtCore import QEvent, QPointF, Qt
    from qtpy.QtGui import QMouseEvent
    from qtpy.QtTest import QTest
    from qtpy.QtWidgets import QApplication

    left, keys = Qt.MouseButton.LeftButton, keys or Qt.KeyboardModifier.NoModifier
    first, *others = (QPointF(*map(round, pixel)) for pixel in pixels)
    QTest.mousePress(widget, left, keys, first.toPoint())
    for at in others:
        QTest.qWait(20)  # napari drops moves that come faster.
        event = QMouseEvent(QEvent.Type.MouseMove, at, widget.mapToGlobal(at), Qt.MouseButton.NoButton, left, keys)
        QApplication.sendEvent(widget, event)
    QTest.mouseRelease(widget, left, keys, [first, *others][-1].toPoint())


def write_channels(path, stack):
    """Write a stack and its channel 1 as ImageJ does."""
    import tifffile

    data = np.stack([stack.data, stack.other_channels[1]], -3)
    metadata = {"axes": "TZCYX"[-data.ndim :], "spacing": stack.spacing[0], "unit": "um", "finterval": 600}
    path.parent.mkdir(exist_ok=True)
    tifffile.imwrite(path, data, imagej=True, resolution=(1 / stack.spacing[2],) * 2, metadata=metadata)
    return path


def rgba_of(canvas):
    image = canvas.grabFramebuffer()
    image = image.convertToFormat(image.Format.Format_RGBA8888)
    bits = image.constBits()  # PyQt's has no size.
    data = bytes(bits) if isinstance(bits, memoryview) else bits.asstring(image.sizeInBytes())
    return np.frombuffer(data, np.uint8).reshape(image.height(), -1, 4)


def labelled(labels, channels, spacing, diameter):
    """A detection that has exactly these ([t,] z, y, x) labels."""
    from napari_rootseg.engine.result import Run
    from napari_rootseg.nuclei.detect.candidates import Candidates
    from napari_rootseg.nuclei.detect.splitting import part_of
    from napari_rootseg.nuclei.result import NucleiDetection

    stack = Volume(channels[0], spacing, "um", channel=0, other_channels=dict(enumerate(channels[1:], 1)))
    frames = []
    for t, frame in enumerate(labels if stack.has_time else [labels]):
        scores = np.ones(frame.max())
        part = part_of(frame, scores, np.divide(spacing, diameter), list(stack.channels_at(t).values()))
        frames.append(Candidates(stack.shape, scores, part.coords, part.moments, part.slabs))
    return NucleiDetection(stack, Run("none", "", "cpu", None, 0), 0.5, diameter, False, tuple(frames))


@functools.cache
def markers_and_debris(seed):
    """Return a stack of dim balls and of as many smaller, brighter ones, with the centres of the first."""
    rng = np.random.default_rng(seed)
    centres = rng.permutation([(8, y, x) for y in range(14, 130, 25) for x in range(14, 150, 25)])
    centres = centres + rng.integers(-2, 3, centres.shape)
    shape = (16, 130, 155)
    stack = balls(centres[:15], shape=shape)
    debris = balls(centres[15:], 6, shape, noise=0).data - 200
    return replace(stack, data=stack.data + 2 * debris), centres[:15]
