"""An image with any axes, and the step from it to the one channel that is analysed."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.intensity import sampled_rows
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.lazy import first_frame, rearranged
from napari_rootseg.io.volume import Triple, Unit, Volume, check_spacing, triple

_SAMPLED_SLICES = 8


@dataclass(frozen=True)
class Overrides:
    """What the user says about a stack. None keeps what the file says."""

    axes: str | None = None
    spacing: Triple | None = None
    unit: Unit | None = None
    interval: float | None = None

    def apply(self, layout: Layout, source: object) -> Layout:
        axes = layout.axes
        if self.axes is not None:
            axes = "".join(filter(str.isalnum, self.axes.upper())).replace("S", "C")
            if (
                len(axes) != len(layout.shape)
                or len(set(axes)) != len(axes)
                or not set("YX") <= set(axes) <= set("TZCYX")
            ):
                raise RootsegError(
                    f"{source}: the axes {self.axes!r} don't fit its shape {layout.shape}. Give {len(layout.shape)} "
                    "different letters from T, Z, C, Y and X, with Y and X among them."
                )
        spacing = _renamed_spacing(layout, axes) if self.spacing is None else triple(self.spacing)
        if spacing is not None:
            check_spacing(spacing, source)
        if self.interval is not None and not 0 < self.interval < np.inf:
            raise RootsegError(f"{source}: the minutes between time points must be above 0, but are {self.interval}.")
        rgb = layout.rgb and axes.find("C") == layout.axes.find("C")
        return replace(
            layout,
            axes=axes,
            spacing=spacing,
            unit=self.unit or layout.unit,
            rgb=rgb,
            interval=self.interval or layout.interval,
            time_stamps=layout.time_stamps if self.interval in (None, layout.interval) else (),
        )


@dataclass(frozen=True, eq=False)
class Stack:
    data: Any
    layout: Layout
    name: str
    path: Path | None = None

    @property
    def source(self) -> str:
        return str(self.path or self.name)

    def corrected(self, overrides: Overrides) -> "Stack":
        return replace(self, layout=overrides.apply(self.layout, self.source))

    def channel_data(self, channel: int) -> Any:
        """Return one channel as ([t,] z, y, x), without copying it."""
        axes = self.layout.axes
        self.layout.check_complete(self.source)
        self.layout.check_channel(channel, self.source)
        return rearranged(self.data, [axes.index(axis) for axis in "TZYX" if axis in axes], {axes.find("C"): channel})

    def default_channel(self) -> int:
        """The first channel; of red, green and blue the brightest, because the others are often empty."""
        if not (self.layout.rgb and self.layout.is_complete):
            return 0
        colours = (first_frame(self.channel_data(channel)) for channel in range(3))
        return int(np.argmax([sampled_rows(colour, _SAMPLED_SLICES).mean() for colour in colours]))

    def volume(self, channel: int | None = None) -> Volume:
        channel = self.default_channel() if channel is None else channel
        data = self.channel_data(channel)
        spacing = self.layout.spacing
        unit = self.layout.unit
        if spacing is None:
            raise RootsegError(
                f"{self.source}: its voxel size is unknown. Enter it in the dock, or give --spacing Z Y X."
            )
        if unit is None:
            raise RootsegError(f"{self.source}: the unit of its voxel size is unknown. Give it as mm or um.")
        layout = self.layout
        return Volume(
            data,
            spacing,
            unit,
            layout.origin,
            self.name,
            self.path,
            channel if "C" in layout.axes else None,
            layout.axes,
            layout.interval,
            layout.scene,
            layout.raw,
            layout.channel_names,
            {other: self.channel_data(other) for other in range(layout.size("C")) if other != channel},
            layout.time_stamps,
        )


def _renamed_spacing(layout: Layout, axes: str) -> Triple | None:
    """Where `axes` only swap the names of z, y and x, each keeps the step that the file gives it."""
    if layout.spacing is None or not set("ZYX") <= set(axes):
        return layout.spacing
    stated = [layout.axes[axes.index(name)] for name in "ZYX"]
    if set(stated) != set("ZYX"):
        return layout.spacing
    return triple(layout.spacing["ZYX".index(name)] for name in stated)
