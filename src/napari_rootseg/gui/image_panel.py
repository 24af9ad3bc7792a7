"""Choosing the image, and seeing or correcting its axes, voxel size and channel."""

from dataclasses import replace
from typing import Any

from napari.components import ViewerModel
from napari.layers import Image
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QCheckBox, QComboBox, QFormLayout, QGroupBox, QLineEdit, QPushButton

from napari_rootseg.errors import RootsegError
from napari_rootseg.gui import images
from napari_rootseg.gui.overlays import is_result
from napari_rootseg.gui.placement import centre_view
from napari_rootseg.gui.remembered import remember_answers
from napari_rootseg.gui.widgets.fields import LengthField, TextLabel, row, set_available
from napari_rootseg.io.stack import Overrides, Stack
from napari_rootseg.io.volume import SYMBOLS, Volume, triple
from napari_rootseg.task import Task


class ImagePanel(QGroupBox):
    """`changed` is sent when another image is chosen, or this one is corrected."""

    changed = Signal()
    refused = Signal(str)

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__("Image")
        self._viewer = viewer
        self._layers: list[Image] = []
        self.layer: Image | None = None
        self.layer_box = QComboBox(toolTip="The image that is worked on.")
        self.open_button = QPushButton("Open…", toolTip="A stack in one file.")
        self.folder_button = QPushButton("Folder…", toolTip="A folder of slices, DICOM, OME-Zarr, or a saved result.")
        self.scene_box = QComboBox(toolTip="This file holds several images.")
        self.interval_field = LengthField("time step", "unknown")
        self.interval_field.setToolTip("The minutes from one time point to the next.")
        self.axes_field = QLineEdit()
        self.shape_label = TextLabel()
        self.axes_field.setMaximumWidth(70)
        self.axes_field.setToolTip("In the file's order: T for time, Z for depth, C for channels, Y and X.")
        self.spacing_fields = [LengthField(f"voxel size along {axis}", axis) for axis in "zyx"]
        for field, axis in zip(self.spacing_fields, "zyx", strict=True):
            field.setToolTip(f"The distance between voxels along {axis}.")
        self.unit_box = QComboBox(toolTip="The unit of the voxel size.")
        self.channel_box = QComboBox()
        for box in (self.layer_box, self.scene_box, self.channel_box):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        for unit, symbol in SYMBOLS.items():
            self.unit_box.addItem(symbol, unit)
        self.unit_box.setPlaceholderText("unit")
        self.channel_box.setToolTip("The channel that is analysed, counted from 0.")
        self.side_views_box = QCheckBox("Side views", toolTip="XZ and YZ, linked to the main view by a crosshair.")

        self._form = form = QFormLayout(self)
        form.setVerticalSpacing(3)
        form.addRow(row(self.layer_box, self.open_button, self.folder_button, stretching=self.layer_box))
        form.addRow("Scene", self.scene_box)
        form.addRow("Axes", row(self.axes_field, self.shape_label, stretching=self.shape_label))
        form.addRow("Voxel z, y, x", row(*self.spacing_fields, self.unit_box))
        form.addRow("Time step, min", self.interval_field)
        form.addRow("Channel", row(self.channel_box, self.side_views_box, stretching=self.channel_box))

        self.layer_box.activated.connect(self._choose_layer)
        self.channel_box.activated.connect(self._choose_channel)
        self.unit_box.activated.connect(self._apply_edits)
        for field in (self.axes_field, self.interval_field, *self.spacing_fields):
            field.editingFinished.connect(self._apply_edits)
        viewer.layers.events.inserted.connect(self._on_inserted)
        viewer.layers.events.removed.connect(self._list_layers)
        viewer.layers.events.renamed.connect(self._list_layers)
        self._list_layers()
        self._show_stack()

    @property
    def image(self) -> Image:
        """The chosen layer, for work that needs one."""
        if self.layer is None:
            raise RootsegError("No image is open. Press Open, or choose File > Open Sample > RootSeg.")
        return self.layer

    def add_stack(self, stack: Stack, channel: int | None = None) -> None:
        stack.layout.check_channel(channel or 0, stack.source)
        self._select(images.add_stack(self._viewer, stack), stack.default_channel() if channel is None else channel)
        centre_view(self._viewer)

    def volume(self, task: Task[Any]) -> Volume:
        """Return what is to be analysed, and show its layers in that geometry."""
        stack = self._edited_stack(self.image)
        if stack.layout.spacing is None and any(field.text().strip() for field in self.spacing_fields):
            raise RootsegError(f"{stack.source}: its voxel size is incomplete. Enter it along z, y and x.")
        stack = task.with_unit(stack)
        volume = stack.volume(self.channel_box.currentIndex())
        if stack.layout != images.stack_of(self.layer).layout:
            remember_answers(stack)
        self.update_stack(stack)
        return volume

    def _edited_stack(self, layer: Image) -> Stack:
        stack = images.stack_of(layer)
        axes = self.axes_field.text()
        stack = stack.corrected(
            Overrides(None if axes == stack.layout.axes else axes, unit=self.unit_box.currentData())
        )
        lengths = [length for field in self.spacing_fields if (length := field.length())]
        spacing = triple(lengths) if len(lengths) == 3 else None
        return replace(stack, layout=replace(stack.layout, spacing=spacing, interval=self.interval_field.length()))

    def _apply_edits(self, *_: Any) -> None:
        if self.layer is None:
            return
        try:
            stack = self._edited_stack(self.layer)
            before = images.stack_of(self.layer).layout
        except RootsegError as error:
            self.refused.emit(str(error))
            return
        # A voxel size that is still being typed changes nothing yet.
        if stack.layout.spacing is None:
            stack = replace(stack, layout=replace(stack.layout, spacing=before.spacing, unit=before.unit))
        if stack.layout != before:
            self.update_stack(stack)
            remember_answers(stack)

    def update_stack(self, stack: Stack) -> None:
        """Show the chosen image as the corrected `stack`."""
        layer = self.layer
        assert layer is not None
        channel = self.channel_box.currentIndex()
        extent = layer.extent.world
        # Halfway through, the layer has its new scale and its old unit.
        self._set_layer(None)
        layers = images.update_stack(self._viewer, layer, stack)
        self._select(layers, channel if channel < stack.layout.size("C") else 0)
        if layers[0].extent.world.tolist() != extent.tolist():
            centre_view(self._viewer)

    def _select(self, layers: list[Image], channel: int | None = None) -> None:
        """Choose the one of a stack's `layers` that shows `channel`, or else the first."""
        self._set_layer(next((layer for layer in layers if images.channel_of(layer) == channel), layers[0]))
        self._show_stack(channel)

    def _set_layer(self, layer: Image | None) -> None:
        for name in ("data", "scale", "units"):
            if self.layer is not None:
                self.layer.events[name].disconnect(self._on_layer_changed)
            if layer is not None:
                layer.events[name].connect(self._on_layer_changed)
        self.layer = layer
        self.layer_box.setCurrentIndex(self._layers.index(layer) if layer in self._layers else -1)

    def _choose_layer(self, index: int) -> None:
        self._select([self._layers[index]])

    def _choose_channel(self, channel: int) -> None:
        if self.layer is not None:
            self._select(images.layers_of(self._viewer, self.layer), channel)

    def _on_layer_changed(self, _event: Any) -> None:
        self._show_stack(self.channel_box.currentIndex())

    def _on_inserted(self, event: Any) -> None:
        self._list_layers()
        # Of the channels of one stack, the first to arrive stays chosen.
        is_new = event.value in self._layers and self.layer not in images.layers_of(self._viewer, event.value)
        if is_new and self.isEnabled():
            self._select([event.value])

    def _list_layers(self, _event: Any = None) -> None:
        self._layers = [layer for layer in self._viewer.layers if isinstance(layer, Image) and not is_result(layer)]
        self.layer_box.clear()
        self.layer_box.addItems([layer.name for layer in self._layers])
        if self.layer in self._layers:
            self._set_layer(self.layer)
        else:
            self._set_layer(self._layers[-1] if self._layers else None)
            self._show_stack()

    def _show_stack(self, channel: int | None = None) -> None:
        stack = None if self.layer is None else images.stack_of(self.layer)
        layout = stack.layout if stack else None
        self.axes_field.setText(layout.axes if layout else "")
        self.shape_label.setText(" × ".join(map(str, layout.shape)) if layout else "")
        for field, length in zip(self.spacing_fields, (layout and layout.spacing) or (None,) * 3, strict=True):
            field.show_length(length)
        self.unit_box.setCurrentIndex(self.unit_box.findData(layout.unit) if layout and layout.unit else -1)
        self.interval_field.show_length(layout.interval if layout else None)
        self.scene_box.clear()
        self.scene_box.addItems(layout.scenes if layout else ())
        self.scene_box.setCurrentText(layout.scene or "" if layout else "")
        self._form.setRowVisible(self.scene_box, self.scene_box.count() > 1)
        self._form.setRowVisible(self.interval_field, bool(layout and "T" in layout.axes))
        self.channel_box.clear()
        if stack:
            count = stack.layout.size("C")
            names = ["red", "green", "blue", "alpha"] if stack.layout.rgb else stack.layout.channel_names
            self.channel_box.addItems(
                [f"{index} ({names[index]})" if any(names[index:][:1]) else str(index) for index in range(count)]
            )
            choices = (channel, images.channel_of(self.layer))
            chosen = next((choice for choice in choices if choice is not None and 0 <= choice < count), None)
            self.channel_box.setCurrentIndex(stack.default_channel() if chosen is None else chosen)
        set_available(self.channel_box, self.channel_box.count() > 1, "This image has only one channel.")
        self.changed.emit()
