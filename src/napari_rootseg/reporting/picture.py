"""The picture by which a result is checked: the stack from above and from the side, with what was found."""

import math
import textwrap
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from napari_rootseg.io.files import replacing
from napari_rootseg.io.lazy import boxes
from napari_rootseg.io.volume import Volume

ORANGE, BLUE, GREY = "#e69f00", "#56b4e9", "#999999"
GREEN, PINK, RED = "#009e73", "#cc79a7", "#ff1030"

_WIDEST, _TALLEST, _MARGIN, _TEXT, _LETTER = 700, 1100, 10, 24, 7.6
_VIEWS = ([2, 1], [2, 0])  # The axes that run across and down each view.


class Picture:
    """Places are (z, y, x) in the stack's unit, from the centre of its first voxel.

    The `legend`, which gives a colour for each name, and the `notes` are written below the views.
    """

    def __init__(self, volume: Volume, t: int) -> None:
        self._stack = volume
        extent = np.multiply(volume.shape, volume.spacing)
        self._zoom = min(_WIDEST / extent[2], _TALLEST / (extent[0] + extent[1]))
        self._caption = f"{volume.name}{f', time point {t}' if volume.has_time else ''}"
        self.legend: dict[str, str] = {}
        self.notes: list[str] = []
        self._views = []
        for projection, axes in zip(_projections(volume, t), _VIEWS, strict=True):
            dark, bright = np.percentile(projection, [1, 99.9]).tolist()
            grey = Image.fromarray((255 * np.clip((projection - dark) / (bright - dark or 1), 0, 1)).astype(np.uint8))
            size = np.maximum(np.round(extent[axes] * self._zoom), 1).astype(int).tolist()
            self._views.append(grey.resize(size, Image.Resampling.BILINEAR).convert("RGB"))

    def tint(self, mask: Volume, voxels: np.ndarray) -> None:
        """Colour the (n, 3) `voxels` of a `mask` that covers the stack."""
        for view, (across, down) in zip(self._views, _VIEWS, strict=True):
            shadow = np.zeros((mask.shape[down], mask.shape[across]), np.uint8)
            shadow[voxels[:, down], voxels[:, across]] = 130
            view.paste(ORANGE, mask=Image.fromarray(shadow).resize(view.size, Image.Resampling.BILINEAR))

    def outline(self, region: np.ndarray, colour: str) -> bool:
        """Draw the edge of the shadow of a `region` that covers the stack, and return whether any shows."""
        shadows = [region.any(axis) for axis in range(len(self._views))]
        for shadow, view in zip(shadows, self._views, strict=True):
            enlarged = Image.fromarray(255 * shadow.astype(np.uint8)).resize(view.size, Image.Resampling.BILINEAR)
            inside = np.asarray(enlarged) > 127
            edge = inside ^ ndimage.binary_erosion(inside, iterations=2, border_value=1)
            view.paste(colour, mask=Image.fromarray(edge))
        return not all(shadow.all() for shadow in shadows)

    def rings(self, coords: np.ndarray, radius: float, colour: str) -> None:
        for pen, pixels in self._pens(coords):
            for centre in pixels.tolist():
                pen.circle(centre, max(2, radius * self._zoom), outline=colour)

    def lines(self, starts: np.ndarray, ends: np.ndarray, colour: str) -> None:
        for pen, pixels in self._pens(np.stack([starts, ends], 1)):
            for segment in pixels.reshape(-1, 4).tolist():
                pen.line(segment, colour)

    def save(self, path: Path) -> None:
        above, side = self._views
        width = max(above.width, _WIDEST * (0.75 if self.notes else 0.5))
        notes = [line for note in self.notes for line in textwrap.wrap(note, int(width / _LETTER))]
        below = above.height + side.height + 2 * _TEXT + 3 * _MARGIN
        size = int(width) + 2 * _MARGIN, below + _TEXT * (len(notes) + bool(self.legend))
        page = Image.new("RGB", size)
        font = ImageFont.load_default(15)
        page.paste(above, (_MARGIN, _TEXT + _MARGIN))
        page.paste(side, (_MARGIN, _TEXT + 2 * _MARGIN + above.height))
        pen = ImageDraw.Draw(page)
        most = above.width / 3 / self._zoom
        bar = max(step * 10 ** math.floor(math.log10(most / step)) for step in (1, 2, 5))
        end = _MARGIN + bar * self._zoom
        level = below - _TEXT // 2 - 3
        pen.text((_MARGIN, _MARGIN), self._caption, "white", font)
        pen.line((_MARGIN, level, end, level), "white", 4)
        pen.text((end + _MARGIN, level), f"{bar:g} {self._stack.unit}", "white", font, "lm")
        left = float(_MARGIN)
        for name, colour in self.legend.items():
            pen.text((left, below), name, colour, font)
            left += pen.textlength(name, font) + 2 * _MARGIN
        for row, line in enumerate(notes, bool(self.legend)):
            pen.text((_MARGIN, below + row * _TEXT), line.replace("µ", "u"), "white", font)  # The font lacks it.
        with replacing(path) as draft:
            page.save(draft, "PNG", compress_level=2)

    def _pens(self, coords: np.ndarray) -> Iterable[tuple[ImageDraw.ImageDraw, np.ndarray]]:
        pixels = (coords + np.divide(self._stack.spacing, 2)) * self._zoom - 0.5
        return ((ImageDraw.Draw(view), pixels[..., axes]) for view, axes in zip(self._views, _VIEWS, strict=True))


def _projections(volume: Volume, t: int) -> list[np.ndarray]:
    """The brightest value along z, and along y."""
    (depth, height, width), frame = volume.shape, volume.at(t)
    above = np.full((height, width), np.nan, np.float32)
    side = np.full((depth, width), np.nan, np.float32)
    for box in boxes(volume.shape):
        part = np.asarray(frame[box])
        for axis, (view, rows) in enumerate(((above, box[1]), (side, box[0]))):
            view[rows] = np.fmax(view[rows], np.fmax.reduce(part, axis))
    return [np.nan_to_num(view, posinf=0, neginf=0) for view in (above, side)]
