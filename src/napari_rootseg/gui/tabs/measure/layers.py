"""Events and the root's axis, as layers on their image."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image

from napari_rootseg.gui.overlays import Followers
from napari_rootseg.nuclei.events.timeline import Timeline

_AXIS_SEGMENTS = 24


class EventLayers(Followers):
    def __init__(self, viewer: ViewerModel, image: Image, timeline: Timeline) -> None:
        super().__init__(viewer, image)
        stack = timeline.stack
        selected = list(viewer.layers.selection)
        if stack.has_time and len(timeline.points):
            look = {"name": "events", "tail_length": stack.frame_count, "tail_width": 3, "colormap": "hsv"}
            self.add(np.column_stack([timeline.events, timeline.points]), look, "tracks")
        if timeline.axes:
            lines = []
            for t, axis in enumerate(timeline.axes):
                kept = np.unique(np.linspace(0, len(axis.points) - 1, _AXIS_SEGMENTS + 1).round().astype(int))
                line = np.insert(axis.points[kept] / stack.spacing, 0, t, axis=1)[:, -image.ndim :]
                line[:, -3] = line[:, -3].mean().round()  # In one slice it can be seen whole.
                lines.append(np.stack([line[:-1], np.diff(line, axis=0)], 1))
            look = {"name": "axis", "edge_color": "#56b4e9", "vector_style": "line", "blending": "translucent_no_depth"}
            self.add(np.vstack(lines), look | {"edge_width": timeline.diameter / stack.spacing[2] / 8}, "vectors")
        viewer.layers.selection.clear()
        viewer.layers.selection.update(selected)
