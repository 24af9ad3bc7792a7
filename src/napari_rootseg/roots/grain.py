"""The grain of a scan's noise, which shows how it was interpolated or smoothed. Both can largely be undone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import fft, ndimage

from napari_rootseg.io.lazy import Box, LazyArray, grown, middle_of, within

_SAMPLE = 64
_LAGS = (1, 2, 3, 4, 6, 9)
_ROUGH = 0.7
_INTERPOLATED = 1.4  # Noise is so much wider between interpolated slices than a voxel, and than within them.
_USUAL_SLICE_MM = 1.0
# Noise in untouched scans of soil is like white noise under a Gaussian of this variance, across and within slices.
_USUAL_VARIANCES = (0.2, 0.55, 0.55)
_LEAST_SMOOTHING = 0.3
_SEGMENT, _LOW, _MIDDLE = 16, 2, slice(4, 6)  # The length of a spectrum's lines, and its frequencies that are compared.
_SEEN_FRACTION = 0.85  # Of the variance of a filter. In so short a spectrum, low frequencies leak into high ones.
_WIDE_SAMPLE = (32, 256, 256)
_SHARPEST = 0.9995
_BLUNT = 11  # The fall of the sharpest edges from a low frequency to a high one. In untouched scans it is under 9.
_REACH, _MOST_GAIN = 8, 25


def sample_of(frame: Any) -> np.ndarray:
    return middle_of(frame, _SAMPLE)


def native_spacing(sample: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Return the voxel size before any interpolation between slices, which draws each speck out into a line."""
    widths = np.array([_width(np.moveaxis(sample, axis, 0)) for axis in range(3)])
    _, second, axis = np.argsort(resolutions := widths * spacing)
    if widths[axis] < _INTERPOLATED or resolutions[axis] < _INTERPOLATED * resolutions[second]:
        return spacing
    return np.where(np.arange(3) == axis, np.maximum(spacing, min(resolutions[axis], _USUAL_SLICE_MM)), spacing)


def sharpening_kernels(image: Any, is_averaged: np.ndarray) -> tuple[np.ndarray | None, ...]:
    """Return for each axis the filter that gives smoothed noise its usual spectrum, or None if it has that.

    Smoothing weakens roots and noise alike, so this brings back thin roots as they were before. An axis that
    `is_averaged` to coarser voxels is known to have been smoothed a little.
    """
    sample = sample_of(image)
    kernels = []
    for axis, usual in enumerate(_USUAL_VARIANCES):
        least = usual + (0 if is_averaged[axis] else _LEAST_SMOOTHING)
        noise = _spectrum(np.moveaxis(sample, axis, 0), 0.5)
        if (variance := _variance(noise)) > least:
            # Soil may be smooth by itself. Only a filter also blunts the sharpest edges, such as those of roots.
            edges = _spectrum(np.moveaxis(middle_of(image, _WIDE_SAMPLE), axis, 0), _SHARPEST)
            is_blunt = is_averaged[axis] or edges[_LOW] > _BLUNT * edges[-2]
            variance = min(variance, _variance(edges)) if is_blunt else 0
        kernels.append(_kernel(noise, variance, usual) if variance > least else None)
    return tuple(kernels)


def sharpened(image: Any, kernels: Sequence[np.ndarray | None]) -> Any:
    """Return `image`, filtered where it is read."""
    if all(kernel is None for kernel in kernels):
        return image

    def read(box: Box) -> np.ndarray:
        window = grown(box, [_REACH] * 3, image.shape)
        part = np.asarray(image[window])
        for axis, kernel in enumerate(kernels):
            if kernel is not None:
                part = ndimage.correlate1d(part, kernel, axis, mode="reflect")
        return part[within(box, window)]

    return LazyArray(image.shape, np.float32, read)


def _width(lines: np.ndarray) -> float:
    """Return over how many voxels of the first axis the noise becomes about as rough as it is over many."""
    if len(lines) <= 2 * _LAGS[-1]:
        return 1
    bends = (np.abs(lines[2 * lag :] - 2 * lines[lag:-lag] + lines[: -2 * lag]) for lag in _LAGS)
    # The median is that of the noise, not of roots. Without noise it is 0.
    roughness = np.maximum.accumulate([np.median(each) for each in bends])
    return float(np.interp(_ROUGH * roughness[-1], roughness, _LAGS)) if roughness[0] else 1


def _variance(spectrum: np.ndarray) -> float:
    """Return that of the Gaussian under which white noise would fall off like `spectrum`."""
    if not spectrum.all():
        return 0
    falls = _falls(fft.rfftfreq(_SEGMENT))
    return float(np.max(np.log(spectrum[_LOW] / spectrum[_MIDDLE]) / (falls[_MIDDLE] - falls[_LOW])))


def _kernel(spectrum: np.ndarray, variance: float, usual_variance: float) -> np.ndarray:
    falls = _falls(fft.rfftfreq(_SEGMENT))
    # What was added after the smoothing, such as rounding, must not be raised above the usual noise.
    usual_finest = spectrum[_LOW] * np.exp(usual_variance * (falls[_LOW] - falls[-1]))
    most_gain = np.clip(2 * usual_finest / spectrum[-1], 1, _MOST_GAIN)
    kept = np.exp((usual_variance - variance) / _SEEN_FRACTION * _falls(fft.rfftfreq(2 * _REACH + 1)))
    gains = 1 / np.hypot(kept, 1 / most_gain)
    return fft.fftshift(fft.irfft(gains / gains[0], 2 * _REACH + 1))


def _falls(frequencies: np.ndarray) -> np.ndarray:
    """By how much a Gaussian of variance 1 lowers the logarithm of each frequency's amplitude."""
    return 2 * (np.pi * frequencies) ** 2


def _spectrum(lines: np.ndarray, quantile: float) -> np.ndarray:
    """Return that `quantile` of the amplitudes along the first axis. They are 0 where the lines are even."""
    if not (count := len(lines) // _SEGMENT):
        return np.zeros(1)
    segments = lines[: count * _SEGMENT].reshape(count, _SEGMENT, -1)
    window = np.hanning(_SEGMENT + 2)[1:-1, None].astype(np.float32)
    amplitudes = np.abs(fft.rfft((segments - segments.mean(1, keepdims=True)) * window, axis=1))
    is_varied = np.ptp(segments, axis=1, keepdims=True) > 1e-5 * np.abs(segments[:, :1])
    return np.quantile(amplitudes * is_varied, quantile, (0, 2))
