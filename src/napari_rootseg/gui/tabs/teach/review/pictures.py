"""One place of a stack, enlarged in three views. Points and sizes are in voxels."""

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen, QPixmap

from napari_rootseg.engine.pool import Sight
from napari_rootseg.io.lazy import box_start
from napari_rootseg.random_fields import offsets_near

VIEWS = {"XY": 0, "XZ": 1, "YZ": 2}
_REACH = 3.2  # Radii.
_ASKED, _FOUND, _ENDS = QColor("#f0e442"), QColor("#00e5c8"), QColor("#ff30c0")


class Surroundings:
    """With a `size`, each view shows the brightest of that box, and otherwise a thin slab through the point."""

    def __init__(self, sight: Sight) -> None:
        volume, point, radius, size, dots, line = sight
        self._spacing = np.array(volume.spacing)
        self._radius = radius
        self._is_box = size is not None
        self._centre = np.array(point[1:])
        self._half = np.divide(size, 2) if size else np.maximum(radius / 4 / self._spacing, 0.5)
        self._reach = (self._half * self._spacing).max() + radius if size else _REACH * radius
        box = offsets_near(self._centre, self._reach / self._spacing + 0.5, volume.shape)[0]
        self._start = box_start(box)
        self._values = np.nan_to_num(np.asarray(volume.at(int(point[0]))[box], np.float32), posinf=0, neginf=0)
        self._found = dots - self._centre
        self._line = line - self._centre

    def picture(self, normal: int, pixels: int) -> QPixmap:
        shown = [axis for axis in range(3) if axis != normal]
        zoom = pixels / (2 * self._reach) * self._spacing[shown][::-1]
        picture = QPixmap(pixels, pixels)
        picture.fill(Qt.GlobalColor.black)
        painter = QPainter(picture)
        painter.setRenderHints(QPainter.RenderHint.Antialiasing)
        painter.translate(pixels / 2, pixels / 2)
        grey = self._grey(normal)
        image = QImage(grey.tobytes(), *grey.shape[::-1], grey.shape[1], QImage.Format.Format_Grayscale8).copy()
        corner = (self._start - 0.5 - self._centre)[shown][::-1] * zoom
        painter.drawImage(QRectF(*corner.tolist(), *(grey.shape[::-1] * zoom).tolist()), image)
        painter.setPen(QPen(_ASKED, 1))
        half = self._half[shown][::-1] * zoom
        if len(self._line):
            # Only its ends are ringed, as a line would hide it, and make any soil look like a root.
            painter.setPen(QPen(_ENDS, 2))
            for end in self._line[[0, -1]]:
                painter.drawEllipse(QPointF(*(end[shown][::-1] * zoom).tolist()), 5, 5)
        elif self._is_box:
            painter.drawRect(QRectF(*(-half).tolist(), *(2 * half).tolist()))
        else:
            painter.drawEllipse(QPointF(), *[1.4 * pixels * self._radius / (2 * self._reach)] * 2)
        painter.setPen(QPen(_FOUND, 4, cap=Qt.PenCapStyle.RoundCap))
        depth = self._half[normal] + self._radius / self._spacing[normal]
        # A dot on the candidate itself would tell the answer that is expected.
        is_other = self._is_box | (np.linalg.norm(self._found * self._spacing, axis=1) > self._radius / 2)
        is_near = (np.abs(self._found * self._spacing).max(1) < 2 * self._reach) & (
            np.abs(self._found[:, normal]) < depth
        )
        for offset in self._found[is_near & is_other]:
            painter.drawPoint(QPointF(*(offset[shown][::-1] * zoom).tolist()))
        painter.end()
        return picture

    def _grey(self, normal: int) -> np.ndarray:
        gaps = np.abs(np.arange(self._values.shape[normal]) + self._start[normal] - self._centre[normal])
        slab = self._values.compress(gaps <= max(self._half[normal], gaps.min()), normal)
        plane = slab.max(normal) if self._is_box else slab.mean(normal)
        low, high = np.percentile(self._values, [2, 99.9])
        return (255 * np.clip((plane - low) / (high - low or 1), 0, 1)).astype(np.uint8)
