"""Between stacks and image layers.

Every image that is analysed is shown as ([t,] z, y, x), one layer for each channel, so that results, sliders and the
3D view agree on what each axis is.
"""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image

from napari_rootseg.engine.result import Result
from napari_rootseg.errors import RootsegError
from napari_rootseg.gui.placement import LayerData, place, placement
from napari_rootseg.io.catalogue import stem
from napari_rootseg.io.intensity import sampled_rows
from napari_rootseg.io.layout import UNKNOWN_AXIS, Layout, calibration, name_axes
from napari_rootseg.io.lazy import first_frame
from napari_rootseg.io.reading import read_layout
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.volume import Volume, triple

_CHANNEL_COLOURS = ("green", "magenta", "cyan", "yellow", "red", "blue")
_SHOWN_KEY, _RESULT_KEY = "rootseg_stack", "rootseg_result"
_MOST_CHANNEL_LAYERS = 16  # More are most likely slices that the file calls channels.


@dataclass(frozen=True, eq=False)
class _Shown:
    """The layer shows `data`, which is the channel `channel` of `stack`, or all of it."""

    stack: Stack
    data: Any
    channel: int | None

    def __deepcopy__(self, _memo: Any) -> "_Shown":
        """Duplicating a layer copies its metadata."""
        return self


def stack_of(layer: Image) -> Stack:
    """Return the whole stack behind `layer`. A voxel size that is set on the layer counts for more than its file's."""
    shown = _entry(layer)
    stack = shown.stack if shown else _foreign_stack(layer)
    axes = _layer_axes(layer, stack)
    if not all(axes.count(axis) == 1 for axis in "ZYX"):
        return stack
    indices = [axes.index(axis) for axis in "ZYX"]
    scale = np.abs(layer.scale)[indices]
    spacing, unit = calibration(scale, [str(layer.units[index]) for index in indices])
    if spacing is None and (scale == 1).all():
        return stack
    if spacing is None:
        spacing = triple(scale)
        unit = stack.layout.unit
    return replace(stack, layout=replace(stack.layout, spacing=spacing, unit=unit))


def channel_of(layer: Image) -> int | None:
    """Return the channel that `layer` shows, or None if it shows them all."""
    return shown.channel if (shown := _entry(layer)) else None


def layers_of(viewer: ViewerModel, layer: Image) -> list[Image]:
    """Return `layer` and the other channels of its stack."""
    if (shown := _entry(layer)) is None:
        return [layer]
    return [other for other in viewer.layers if (entry := _entry(other)) and entry.stack.data is shown.stack.data]


def shows(layer: Image, volume: Volume) -> bool:
    """Return whether `volume`, which was taken from `layer`, still has the layer's data and voxel size."""
    if _entry(layer) is None:
        return False
    layout = stack_of(layer).layout
    same_size = layout.spacing is not None and np.allclose(layout.spacing, volume.spacing, 1e-7, 0)
    return bool(same_size and (layout.axes, layout.unit) == (volume.file_axes, volume.unit))


def add_stack(viewer: ViewerModel, stack: Stack) -> list[Image]:
    return [viewer.add_layer(Image(data, **properties)) for data, properties, _ in layer_data(stack)]


def take_result(layer: Image) -> Result | None:
    """Return, once, the saved result that came with a layer from napari's own File menu."""
    return layer.metadata.pop(_RESULT_KEY, None)


def layer_data(stack: Stack, result: Result | None = None) -> list[LayerData]:
    layout = stack.layout
    parts: list[tuple[Any, int | None, dict[str, Any]]]
    if not _can_be_arranged(layout):
        parts = [(stack.data, None, {"name": stack.name, "rgb": layout.rgb and layout.axes.endswith("C")})]
    elif _is_arranged(layout):
        parts = [(stack.data, None, {"name": stack.name, "rgb": layout.rgb, **_placement(layout)})]
    else:
        parts = [
            (
                stack.channel_data(channel),
                channel,
                {"rgb": False, **_channel_look(stack, channel), **_placement(layout)},
            )
            for channel in range(layout.size("C"))
        ]
    layers: list[LayerData] = []
    for data, channel, properties in parts:
        metadata = {_SHOWN_KEY: _Shown(stack, data, channel)} | ({_RESULT_KEY: result} if result else {})
        limits = None if properties["rgb"] else _contrast_limits(data)
        layers.append(
            (data, properties | {"multiscale": False, "contrast_limits": limits, "metadata": metadata}, "image")
        )
    return layers


def update_stack(viewer: ViewerModel, layer: Image, stack: Stack) -> list[Image]:
    """Show `stack`, a corrected `stack_of(layer)`, and return its layers. They are new if the axes had to move."""
    layers = layers_of(viewer, layer)
    before = stack_of(layer).layout
    same_axes = (before.axes, before.rgb) == (stack.layout.axes, stack.layout.rgb)
    fits = same_axes if channel_of(layer) is not None else _is_arranged(stack.layout) and layer.rgb == stack.layout.rgb
    if not fits and (_can_be_arranged(stack.layout) or not same_axes):
        for old in layers:
            viewer.layers.remove(old)
        return add_stack(viewer, stack)
    for each in layers:
        each.metadata[_SHOWN_KEY] = _Shown(stack, each.data, channel_of(each))
        if fits:
            _calibrate(each, stack.layout)
    return layers


def _calibrate(layer: Image, layout: Layout) -> None:
    """Give `layer` the voxel size. Flips, the time step and the first voxel's position in voxels stay as they were."""
    wanted = _placement(layout)
    scale = np.r_[layer.scale[:-3], np.sign(layer.scale[-3:]) * wanted["scale"][-3:]]
    units = (*layer.units[:-3], *wanted["units"][-3:])
    if layout.spacing is not None and (layout.spacing, layout.unit) == calibration(
        np.abs(layer.scale[-3:]), list(map(str, layer.units[-3:]))
    ):
        return
    place(
        layer,
        {
            "translate": layer.translate / layer.scale * scale,
            "scale": scale,
            "units": units,
            "axis_labels": wanted["axis_labels"],
        },
    )


def _entry(layer: Any) -> _Shown | None:
    shown = layer.metadata.get(_SHOWN_KEY)
    return shown if shown and shown.data is layer.data else None


def _layer_axes(layer: Image, stack: Stack) -> str:
    return "TZYX"[-layer.ndim :] if channel_of(layer) is not None else stack.layout.axes[: layer.ndim]


def _foreign_stack(layer: Image) -> Stack:
    """Describe a layer that napari or another plugin made. Its file, if we can read that, knows more than the layer."""
    data = layer.data[0] if layer.multiscale else layer.data
    shape = tuple(data.shape)
    path = Path(layer.source.path) if layer.source.path else None
    if path:
        with contextlib.suppress(RootsegError):
            if (layout := read_layout(path)).shape == shape:
                return Stack(data, layout, stem(path), path)
    labels = "".join(label[:1].upper() for label in layer.axis_labels)
    if len(set(labels)) != layer.ndim or not set("YX") <= set(labels) <= set("TZCYX"):
        labels = "TZYX"[-layer.ndim :] if layer.ndim <= 4 else name_axes(UNKNOWN_AXIS * (layer.ndim - 2) + "YX")
    return Stack(
        data, Layout(labels + ("C" if layer.rgb else ""), shape, np.dtype(data.dtype).name, rgb=layer.rgb), layer.name
    )


def _contrast_limits(data: Any) -> tuple[float, float] | None:
    """napari shows the whole range of the data type or of one slice, in which dim nuclei are hard to see."""
    sample = np.asarray(sampled_rows(first_frame(data), 8) if data.ndim > 2 else data, np.float32)
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, [0.1, 99.98]).tolist() if sample.size else (0, 0)
    return (low, high) if low < high else None


def _can_be_arranged(layout: Layout) -> bool:
    return layout.is_complete and layout.size("C") <= _MOST_CHANNEL_LAYERS


def _is_arranged(layout: Layout) -> bool:
    return layout.axes in (("ZYXC", "TZYXC") if layout.rgb else ("ZYX", "TZYX"))


def _placement(layout: Layout) -> dict[str, Any]:
    return placement("T" in layout.axes, layout.spacing, layout.unit, layout.origin)


def _channel_look(stack: Stack, channel: int) -> dict[str, Any]:
    if stack.layout.size("C") == 1:
        return {"name": stack.name}
    colours = ("red", "green", "blue", "gray") if stack.layout.rgb else _CHANNEL_COLOURS
    return {
        "name": f"{stack.name} channel {channel}",
        "colormap": colours[channel % len(colours)],
        "blending": "additive",
    }
