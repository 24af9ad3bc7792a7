"""A network's output where it is not next to nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from napari_rootseg.engine.tiling import Tile
from napari_rootseg.io.lazy import Box, box_start
from napari_rootseg.io.volume import Shape

if TYPE_CHECKING:
    from torch import Tensor

    from napari_rootseg.engine.lines import Cells


def _no_indices() -> np.ndarray:
    return np.empty((0, 3), np.int32)


def _no_values() -> np.ndarray:
    return np.empty(0, np.float32)


@dataclass(frozen=True, eq=False)
class SparseOutput:
    """The (n, 3) `voxels` of the map with their `logits`, and the `cells` that a line may pass with theirs."""

    voxels: np.ndarray = field(default_factory=_no_indices)
    logits: np.ndarray = field(default_factory=_no_values)
    cells: np.ndarray = field(default_factory=_no_indices)
    line_logits: np.ndarray = field(default_factory=_no_values)
    descriptions: np.ndarray = field(default_factory=_no_values)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        held = {each.name: [getattr(part, each.name) for part in parts] for each in fields(cls)}
        filled = {name: [array for array in arrays if len(array)] for name, arrays in held.items()}
        return cls(**{name: np.concatenate(arrays) for name, arrays in filled.items() if arrays})

    def inside(self, shape: np.ndarray) -> Self:
        """Drop the voxels with which the last cells reach beyond a map of `shape`."""
        is_inside = (self.voxels < shape).all(1)
        return replace(self, voxels=self.voxels[is_inside], logits=self.logits[is_inside])

    def moved(self, voxels: np.ndarray, cells: np.ndarray) -> Self:
        return replace(self, voxels=self.voxels + voxels.astype(np.int32), cells=self.cells + cells.astype(np.int32))


def voxels_from(logits: "Tensor", point: Box, output_cell: Shape, lowest: float) -> SparseOutput:
    """`logits` are those of the cells that cover `point`, as (1, z, y, x, voxel)."""
    cells = (logits[0].amax(-1) >= lowest).nonzero()
    values = logits[0][*cells.T].float().cpu().numpy()
    rows, inner = np.nonzero(values >= lowest)
    voxels = cells.cpu().numpy()[rows] * output_cell + np.column_stack(np.unravel_index(inner, output_cell))
    return SparseOutput((voxels + box_start(point)).astype(np.int32), values[rows, inner])


def lines_from(cells: "Cells", tile: Tile, lowest: float) -> SparseOutput:
    size = cells.network.architecture.cell
    core = tile.core_cells(size)
    logits = cells.line_logits()[:, *core]
    chosen = (logits >= lowest).nonzero()
    descriptions = cells.descriptions(chosen + chosen.new_tensor([0, *box_start(core).tolist()]))
    return SparseOutput(
        cells=(chosen[:, 1:].cpu().numpy() + box_start(tile.core) // size).astype(np.int32),
        line_logits=logits[*chosen.T].float().cpu().numpy(),
        descriptions=descriptions.float().cpu().numpy(),
    )
