"""One scan's tracing while it is open, with its corrections."""

from collections.abc import Callable
from enum import Enum

import numpy as np
from napari.layers import Image

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.corrections import Correction
from napari_rootseg.io.volume import Volume
from napari_rootseg.roots import corrections
from napari_rootseg.roots.tree.tracing import Tracing

_SLAB_MM = 1.5


class Tool(Enum):
    LOOK = "Look", ""
    DELETE = "Delete a root", "Click a root, to delete it with its laterals."
    CUT = "Cut", "Click where a root should end. The rest is left out, and can be joined again."
    JOIN = "Join", "Click a piece that is left out, then where it joins the plant."
    PARENT = "Change the parent", "Click a root, then where it should branch off."
    EXTEND = "Extend", "Click a root, then a place in a slice to which it should grow."
    ADD = "Add a root", "Click where it leaves its parent, then its tip in a slice."
    SHOOT = "Set the shoot", "Click where the plant's roots start."
    EXCLUDE = "Exclude a box", "Drag a box in a slice. All that lies behind it is left out."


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


_AT_NODES = {
    Tool.CUT: corrections.CUT,
    Tool.SHOOT: corrections.SHOOT,
    Tool.JOIN: corrections.JOIN,
    Tool.PARENT: corrections.PARENT,
}


class TreeEditor:
    """Turns clicks on `tracing` into corrections for `correct`. `picked` is the first node of one that takes two."""

    def __init__(self, placed: Placed, tracing: Tracing, correct: Callable[[Correction], None]) -> None:
        self.placed = placed
        self.tracing = tracing
        self.boxes: list[np.ndarray] = []
        self.picked: int | None = None
        self._correct = correct

    def click(self, tool: Tool, node: int | None, point: np.ndarray | None) -> None:
        """`node` is the one under the pointer, and `point` is in mm if the click was in a slice."""
        tracing = self.tracing
        scan = self.placed.scan
        first = self.picked
        self.picked = None
        if tool is Tool.EXTEND and first is not None and point is not None:
            self._make(corrections.extension(tracing, first, point, scan))
        elif tool is Tool.ADD and first is not None and point is not None:
            self._make(corrections.addition(tracing.points[first], point, scan))
        elif node is None or node >= len(tracing.points):
            raise RootsegError("There is no root under the pointer. Click on a line of the tree.")
        elif tool is Tool.DELETE:
            self._make(corrections.deletion(tracing, node, scan))
        elif tool in (Tool.CUT, Tool.SHOOT):
            self._make(corrections.correction_at(_AT_NODES[tool], tracing.points[node], scan))
        elif first is None or tool in (Tool.EXTEND, Tool.ADD):
            self.picked = node
        else:
            self._make(corrections.correction_at(_AT_NODES[tool], tracing.points[[first, node]], scan))

    def exclude(self, corners: np.ndarray) -> None:
        self._make(corrections.correction_at(corrections.EXCLUDE, corners, self.placed.scan))

    def _make(self, correction: Correction) -> None:
        corrections.applied(self.tracing, correction, self.placed.scan)  # Says why, if it can't be made.
        self._correct(correction)
