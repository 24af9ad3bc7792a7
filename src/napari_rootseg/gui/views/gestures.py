"""Telling clicks from drags in napari's mouse callbacks, which are generators."""

from collections.abc import Callable, Generator
from typing import Any

import numpy as np
from napari.components import ViewerModel

LEFT, RIGHT = 1, 2
_CLICK_PIXELS = 4


def is_free(viewer: ViewerModel, event: Any) -> bool:
    """Whether the mouse is ours: the view is flat, no layer's tool is in use, and it is not napari's Alt to zoom."""
    active = viewer.layers.selection.active
    return viewer.dims.ndisplay == 2 and (active is None or active.mode == "pan_zoom") and "Alt" not in event.modifiers


def follow(viewer: ViewerModel, event: Any, on_drag: Callable[[], None] | None = None) -> Generator[None, None, bool]:
    """Run until the button is released, and return whether it was a drag. That pans, unless there is an `on_drag`."""
    camera = viewer.scene.camera
    start = np.array(event.pos)
    dragged = False
    could_pan = camera.mouse_pan
    camera.mouse_pan = could_pan and on_drag is None
    try:
        while event.type != "mouse_release":
            yield
            dragged = dragged or bool(np.abs(event.pos - start).max() > _CLICK_PIXELS)
            if dragged and on_drag:
                on_drag()
    finally:
        camera.mouse_pan = could_pan
    return dragged
