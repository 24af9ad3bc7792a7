"""One scan's tracing while it is open, with its corrections."""

from dataclasses import replace
from enum import Enum

import numpy as np
from napari.layers import Image

from napari_rootseg.io.volume import Volume
from napari_rootseg.roots.tree import corrections
from napari_rootseg.roots.tree.alignment import frame_of
from napari_rootseg.roots.tree.saving import TracingFile
from napari_rootseg.roots.tree.tracing import Tracing

_SLAB_MM = 1.5


class Tool(Enum):
    LOOK = "Look", ""
    DELETE = "Delete a root", "Click a root, to delete it with its laterals."
    CUT = "Cut", "Click where a root should end. The rest is left out, and can be joined again."
    JOIN = "Join", "Click a piece that is left out, then where it joins the plant."
    PARENT = "Change the parent", "Click a root, then where it should branch off."
    EXTEND = "Extend", "Click a root, then a place in a slice to which it should grow."
    SHOOT = "Set the shoot", "Click where the plant's roots start."
    EXCLUDE = "Exclude a box", "Drag a box in a slice. The scan is traced again without all that lies behind it."


class Placed:
    """Takes mm in the frame of a `scan` to the world of the layer that shows it, and back."""

    def __init__(self, image: Image, scan: Volume) -> None:
        self.image = image
        self.scan = scan

    @property
    def slab(self) -> float:
        """How far from a slice, in the world, a root is still shown on it."""
        return _SLAB_MM * float(np.linalg.norm(self._affine()[1][0]))

    def to_world(self, points: np.ndarray) -> np.ndarray:
        origin, axes = self._affine()
        return points @ axes + origin

    def from_world(self, world: np.ndarray) -> np.ndarray:
        origin, axes = self._affine()
        return (np.asarray(world)[-3:] - origin) @ np.linalg.inv(axes)

    def _affine(self) -> tuple[np.ndarray, np.ndarray]:
        voxels = (np.vstack([np.zeros(3), np.eye(3)]) - self.scan.origin_mm) / self.scan.spacing_mm
        origin, *ends = (
            np.array(self.image.data_to_world(np.r_[[0] * self.scan.has_time, each])[-3:]) for each in voxels
        )
        return origin, np.array(ends) - origin


class TreeSitting:
    """A correction is on the disk before it shows. `picked` is the first node of a correction that takes two clicks."""

    def __init__(self, placed: Placed, tracing: Tracing, file: TracingFile) -> None:
        self.placed = placed
        self.tracing = tracing
        self.file = file
        self.picked: int | None = None
        self.undoing: list[Tracing] = []
        self.redoing: list[Tracing] = []

    @property
    def is_corrected(self) -> bool:
        return self.file.path is not None

    def click(self, tool: Tool, node: int | None, point: np.ndarray | None) -> None:
        """`node` is the one under the pointer, and `point` is in mm if the click was in a slice."""
        tracing = self.tracing
        first = self.picked
        self.picked = None
        if tool is Tool.EXTEND and first is not None and point is not None:
            self.correct(corrections.extend(tracing, first, point, self.placed.scan))
        elif node is None:
            return
        elif tool is Tool.DELETE:
            self.correct(corrections.delete_root(tracing, node))
        elif tool is Tool.CUT:
            self.correct(corrections.cut(tracing, node))
        elif tool is Tool.SHOOT:
            down = 1 if tracing.points[:, 0].mean() >= tracing.points[node, 0] else -1
            self.correct(replace(corrections.set_shoot(tracing, node), frame=frame_of(self.placed.scan, down)))
        elif first is None or tool is Tool.EXTEND:
            self.picked = node
        else:
            self.correct((corrections.join if tool is Tool.JOIN else corrections.set_parent)(tracing, first, node))

    def correct(self, tracing: Tracing) -> None:
        self._step([tracing], self.undoing)
        self.redoing.clear()

    def undo(self) -> None:
        self._step(self.undoing, self.redoing)

    def redo(self) -> None:
        self._step(self.redoing, self.undoing)

    def _step(self, source: list[Tracing], target: list[Tracing]) -> None:
        if source:
            self.file.save(source[-1])
            target.append(self.tracing)
            self.tracing = source.pop()
            self.picked = None
