"""One channel of a stack, in a fixed order of axes and with a known voxel size."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.intensity import sampled_rows
from napari_rootseg.io.lazy import mapped, rearranged

Unit = Literal["um", "mm"]
Triple = tuple[float, float, float]
Shape = tuple[int, int, int]

MILLIMETRES: dict[Unit, float] = {"um": 1e-3, "mm": 1.0}
SYMBOLS: dict[Unit, str] = {"um": "µm", "mm": "mm"}

_LOADED_VOXELS = 1 << 26


def triple(values: Iterable[float]) -> Triple:
    z, y, x = map(float, values)
    return z, y, x


def as_shape(values: Iterable[float]) -> Shape:
    """Round to a shape with at least one voxel on each axis."""
    z, y, x = (max(1, round(float(value))) for value in values)
    return z, y, x


def check_spacing(spacing: Triple, source: object) -> None:
    if len(spacing) != 3 or not all(0 < step < math.inf for step in spacing):
        raise RootsegError(f"{source}: the voxel size {spacing} must be three numbers above 0 (z, y, x).")


@dataclass(frozen=True, eq=False)
class Volume:
    """A grey image.

    Parameters
    ----------
    data : array of shape ([t,] z, y, x)
        It may be lazy: it is read one time point at a time.
    spacing : (z, y, x)
        The voxel size.
    unit : "um" or "mm"
    origin : (z, y, x)
        Voxel `i` is centred on `origin + i * spacing`.
    name, path, channel, file_axes, scene, raw, channel_names
        Where the data came from, for messages and for the record of a run.
    interval : float, optional
        The minutes between time points.
    other_channels : arrays like `data`, by their number
        They are not searched, but each nucleus is measured in them.
    time_stamps : tuple of float
        The minutes of each time point since the first, if they are uneven. The `interval` is then their mean step.
    """

    data: Any
    spacing: Triple
    unit: Unit
    origin: Triple = (0.0, 0.0, 0.0)
    name: str = "image"
    path: Path | None = None
    channel: int | None = None
    file_axes: str | None = None
    interval: float | None = None
    scene: str | None = None
    raw: str | None = None
    channel_names: tuple[str, ...] = ()
    other_channels: Mapping[int, Any] = field(default_factory=dict)
    time_stamps: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.data.ndim not in (3, 4) or min(self.shape) < 2 or not self.frame_count:
            raise RootsegError(
                f"{self.source}: a 3D stack needs at least two voxels along z, y and x, but its shape is "
                f"{tuple(self.data.shape)}. Open a z stack, or correct the axes."
            )
        if np.dtype(self.data.dtype).kind not in "buif":
            raise RootsegError(f"{self.source}: its values are {self.data.dtype}. Save it as a plain grey image.")
        check_spacing(self.spacing, self.source)
        if self.unit not in MILLIMETRES:
            raise RootsegError(f"{self.source}: the unit {self.unit!r} is unknown. Use 'um' or 'mm'.")

    @property
    def source(self) -> str:
        return str(self.path or self.name)

    @property
    def description(self) -> str:
        """The choices that every number depends on, for the user to check."""
        voxel = f"voxels of {' x '.join(f'{step:.4g}' for step in self.spacing)} {SYMBOLS[self.unit]}"
        name = "".join(f" ({name})" for name in self.channel_names[self.channel or 0 :][:1] if name)
        channel = [] if self.channel is None else [f"channel {self.channel}{name}"]
        return ", ".join(([f"scene {self.scene}"] if self.scene else []) + [*channel, voxel])

    @property
    def shape(self) -> Shape:
        """The shape of one time point."""
        z, y, x = self.data.shape[-3:]
        return z, y, x

    @property
    def has_time(self) -> bool:
        return bool(self.data.ndim == 4)

    @property
    def frame_count(self) -> int:
        return int(self.data.shape[0]) if self.has_time else 1

    @property
    def minutes(self) -> np.ndarray:
        """Of each time point since the first, or NaN if they are unknown."""
        if len(self.time_stamps) == self.frame_count:
            return np.array(self.time_stamps)
        return np.arange(self.frame_count) * (self.interval or np.nan)

    @property
    def spacing_mm(self) -> Triple:
        return triple(step * MILLIMETRES[self.unit] for step in self.spacing)

    @property
    def origin_mm(self) -> Triple:
        return triple(at * MILLIMETRES[self.unit] for at in self.origin)

    def covered_by(self, data: Any) -> "Volume":
        """Place `data`, which has any number of voxels, so that it fills the same space."""
        spacing = np.multiply(self.spacing, np.divide(self.shape, data.shape[-3:]))
        origin = self.origin + (spacing - self.spacing) / 2
        return replace(self, data=data, spacing=triple(spacing), origin=triple(origin), other_channels={})

    def at(self, t: int) -> Any:
        """Return one time point as it is stored, without reading it."""
        return rearranged(self.data, (1, 2, 3), {0: t}) if self.has_time else self.data

    def channels_at(self, t: int) -> dict[int, Any]:
        """Like `at`, for every channel by its number."""
        others = {number: data for number, data in self.other_channels.items() if data.shape == self.data.shape}
        channels = sorted({**others, self.channel or 0: self.data}.items())
        return {number: rearranged(data, (1, 2, 3), {0: t}) if self.has_time else data for number, data in channels}

    def frame(self, t: int) -> np.ndarray:
        """Return a float32 copy of one time point. NaN and infinite voxels take the median of the others."""
        return np.asarray(self.view(t))

    def view(self, t: int) -> Any:
        """Like `frame`, but a large one is read only where it is looked at."""
        stored = self.at(t)

        def cleaned(values: np.ndarray) -> np.ndarray:
            part = np.array(values, np.float32, order="C")
            if values.dtype.kind == "f" and not (finite := np.isfinite(part)).all():
                sample = sampled_rows(stored)
                part[~finite] = np.median(sample[np.isfinite(sample)]) if np.isfinite(sample).any() else 0
            return part

        lazy = mapped(stored, cleaned, np.float32)
        return lazy if lazy.size > _LOADED_VOXELS else np.asarray(lazy)
