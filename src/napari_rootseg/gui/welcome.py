"""What a new window shows."""

from typing import Any

from napari import Viewer
from napari.layers import Image
from qtpy.QtCore import QTimer

from napari_rootseg.engine.result import Result
from napari_rootseg.gui.dock import Dock
from napari_rootseg.gui.placement import centre_view
from napari_rootseg.io.stack import Stack


def welcome(viewer: Viewer, stack: Stack | None, channel: int | None, result: Result | None = None) -> Dock:
    """Add the dock to `viewer`, and `stack` or else a sample. Returns the dock."""
    _, dock = viewer.window.add_plugin_dock_widget("napari-rootseg")
    viewer.canvas.overlays.scale_bar.visible = True
    if stack:
        dock.workspace.opener.show(stack, result, channel)
    else:
        _show_sample_until_another_image_opens(viewer)
    # The canvas has its final size only once the dock has been laid out.
    QTimer.singleShot(0, viewer.reset_view)
    return dock


def _show_sample_until_another_image_opens(viewer: Viewer) -> None:
    """A pot is a thousand times the size of a confocal stack, so it would leave the sliders useless for one."""
    name = viewer.open_sample("napari-rootseg", "roots")[0].name

    def remove_sample(opened: Image) -> None:
        for layer in [layer for layer in viewer.layers if layer.name == name or layer.name.startswith(f"{name}: ")]:
            viewer.layers.remove(layer)
        centre_view(viewer, opened)

    def on_inserted(event: Any) -> None:
        if isinstance(event.value, Image) and not event.value.name.startswith(name):
            viewer.layers.events.inserted.disconnect(on_inserted)
            QTimer.singleShot(0, lambda: remove_sample(event.value))

    viewer.layers.events.inserted.connect(on_inserted)
