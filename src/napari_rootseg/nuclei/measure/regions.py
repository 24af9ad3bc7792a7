"""The shape of each nucleus of one time point, and its brightness in every channel."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import ndimage

from napari_rootseg.io.intensity import sampled_rows
from napari_rootseg.io.lazy import Box, box_start, boxes, grown, holds
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.detect.candidates import Candidates
from napari_rootseg.nuclei.voxels import sphere_diameter

Columns = dict[str, np.ndarray]

_GAP = 0.1  # Diameters, like the next. The shell and the background start so far out, beyond the blur.
_BACKGROUND = 0.3
_SAMPLES_ACROSS = 10  # A nucleus's surroundings are sampled so finely.
_DARK_PERCENT = 5
_THOMSEN = 1.6075
_BRIGHTNESS = ("mean", "median", "sum", "max", "background", "shell")


def measure_frame(nuclei: Candidates, volume: Volume, t: int, diameter: float, shell: float) -> Columns:
    """All of the `nuclei` count. `shell` is in diameters."""
    spacing = np.array(volume.spacing)
    channels = volume.channels_at(t)
    count = len(nuclei.scores)
    covariances = np.full((count, 3, 3), np.nan)
    is_cut = np.zeros(count, bool)
    brightness = np.full((count, len(channels), len(_BRIGHTNESS)), np.nan)
    edges = np.cumsum([_GAP, shell, _BACKGROUND]) * diameter
    stride = tuple(slice(None, None, max(1, int(step))) for step in diameter / _SAMPLES_ACROSS / spacing)
    sampling = spacing * [side.step for side in stride]
    for row, is_at_border, labels, images in _crops(nuclei, channels, spacing, edges[-1]):
        is_own = labels == row + 1
        offsets = np.array(is_own.nonzero()) * spacing[:, None]
        offsets -= offsets.mean(1, keepdims=True)
        covariances[row] = offsets @ offsets.T / offsets.shape[1]
        is_cut[row] = is_at_border
        if is_own[stride].any():
            distances = ndimage.distance_transform_edt(~is_own[stride], sampling)
            zones = np.where(labels[stride] == 0, np.searchsorted(edges, distances), 0)
        else:
            zones = np.zeros(is_own[stride].shape, int)
        is_rim = ndimage.binary_dilation(is_own) & ~is_own & ~ndimage.binary_dilation((labels > 0) & ~is_own)
        for index, image in enumerate(images):
            sampled = image[stride]
            brightness[row, index] = _brightness(image[is_own], image[is_rim], sampled[zones == 1], sampled[zones == 2])
    columns = _shape_columns(covariances, spacing, volume.unit) | {"cut_by_border": is_cut}
    for (number, channel), values in zip(channels.items(), brightness.swapaxes(0, 1), strict=True):
        own = dict(zip(_BRIGHTNESS, values.T, strict=True))
        own["ratio"] = _ratio(own["mean"] + own["background"], own["shell"], channel) if count else np.empty(0)
        columns |= {f"{name}_{number}": column for name, column in own.items()}
    return columns


def _crops(
    nuclei: Candidates, channels: Mapping[int, Any], spacing: np.ndarray, margin: float
) -> Iterator[tuple[int, bool, np.ndarray, list[np.ndarray]]]:
    """Yield each nucleus's row, whether it touches the border, and the labels and channels around it."""
    labels = nuclei.labels(0)
    centres = np.rint(nuclei.all_centres()).astype(int)
    margins = np.ceil(margin / spacing).astype(int)
    for box in boxes(nuclei.shape):
        rows = np.flatnonzero(holds(box, centres) & (nuclei.moments[:, 0] > 0))
        if not len(rows):
            continue
        reach = 2 * sphere_diameter(nuclei.moments[rows, 0].max() * spacing.prod())
        outer = grown(box, np.ceil(reach / spacing).astype(int) + margins, nuclei.shape)
        part = labels[outer]
        images = [np.asarray(channel[outer]) for channel in channels.values()]
        found: list[Box | None] = ndimage.find_objects(part, len(centres))
        for row in rows:
            if (own := found[row]) is not None:
                corners = box_start(outer) + np.array([(side.start, side.stop) for side in own]).T
                crop = grown(own, margins, part.shape)
                is_cut = bool((corners[0] == 0).any() or (corners[1] == nuclei.shape).any())
                yield int(row), is_cut, part[crop], [image[crop] for image in images]


def _brightness(own: np.ndarray, rim: np.ndarray, shell: np.ndarray, around: np.ndarray) -> tuple[float, ...]:
    """Blur has carried some of its light onto the `rim`. Where there is no background, the shell stands in for it."""
    own, rim, shell, around = (np.sort(each[np.isfinite(each)]).astype(float) for each in (own, rim, shell, around))
    background = _median(around if len(around) else shell)
    shell_mean = shell.sum() / len(shell) if len(shell) else math.nan
    if not len(own):
        return math.nan, math.nan, math.nan, math.nan, background, shell_mean
    total = own.sum() + rim.sum() - (len(own) + len(rim)) * background
    return total / len(own), _median(own) - background, total, own[-1] - background, background, shell_mean


def _median(ordered: np.ndarray) -> float:
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2 if len(ordered) else math.nan


def _ratio(nucleus: np.ndarray, shell: np.ndarray, channel: Any) -> np.ndarray:
    """The cytoplasm is the local background, so the level of the darkest parts of the image is taken off instead."""
    rows = np.nan_to_num(sampled_rows(channel).astype(np.float32), posinf=0, neginf=0)
    smooth = ndimage.uniform_filter1d(rows, 15, axis=-1)
    dark = np.percentile(smooth, _DARK_PERCENT)
    noise = 1.48 * np.median(np.abs(np.diff(rows))) / math.sqrt(2)
    # The darkest parts lie below their own level, by chance.
    dark = np.median(smooth[smooth <= dark + 4 * noise / math.sqrt(15)])
    return (nucleus - dark) / np.where(shell - dark > noise / 2, shell - dark, np.nan)


def _shape_columns(covariances: np.ndarray, spacing: np.ndarray, unit: str) -> Columns:
    """Of the ellipsoid with the same second moments. A surface of thick voxels would be far too large."""
    is_known = np.isfinite(covariances).all((1, 2))
    semi_axes = np.full((len(covariances), 3), np.nan)
    # Sampled moments are those of the body itself, but one that lies in a single slice still has that thickness.
    variances = np.maximum(np.diagonal(covariances[is_known], 0, 1, 2), spacing**2 / 20)
    matrices = covariances[is_known] * (1 - np.eye(3)) + variances[:, None] * np.eye(3)
    semi_axes[is_known] = np.sqrt(5 * np.linalg.eigvalsh(matrices).clip(1e-12))
    short, middle, long = semi_axes.T
    products = np.array([short * middle, short * long, middle * long])
    area = 4 * np.pi * np.mean(products**_THOMSEN, axis=0) ** (1 / _THOMSEN)
    return {
        f"long_axis_{unit}": 2 * long,
        f"middle_axis_{unit}": 2 * middle,
        f"short_axis_{unit}": 2 * short,
        "sphericity": 4 * np.pi * (short * middle * long) ** (2 / 3) / area,
    }
