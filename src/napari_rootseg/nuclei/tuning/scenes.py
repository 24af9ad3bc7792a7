"""One annotated time point on the network's grid, cut down to where the annotations are."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import ndimage

from napari_rootseg.nuclei.grid import VOXEL_SIZE, compress, grid_shape, to_grid
from napari_rootseg.nuclei.marks import Annotations
from napari_rootseg.nuclei.targets import INSIDE
from napari_rootseg.stacks.resample import convert_points
from napari_rootseg.stacks.volume import Volume
from napari_rootseg.unet.engine import Engine

_MARGIN = 3  # Diameters of context around the annotations.
_DARK = 0.3  # Of the brightness of the dimmer marked nuclei.


@dataclass(frozen=True, eq=False)
class Scene:
    """Places are (z, y, x) in the scene's voxels.

    `inside` is the starting model's idea of what lies in a nucleus; it gives the outlines that points lack.
    `complete` is where every nucleus is marked, and `dark` where there is too little light for one.
    """

    image: np.ndarray
    inside: np.ndarray
    complete: np.ndarray
    dark: np.ndarray
    nuclei: np.ndarray
    artefacts: np.ndarray

    @property
    def marks(self) -> np.ndarray:
        return np.vstack([self.nuclei, self.artefacts])

    def up_to(self, axis: int, stop: int) -> "Scene":
        """Marks beyond the cut stay, because their nuclei may reach across it."""
        box = (slice(None),) * axis + (slice(max(stop, 1)),)
        return replace(self, **{name: getattr(self, name)[box] for name in ("image", "inside", "complete", "dark")})


def make_scene(stack: Volume, t: int, annotations: Annotations, diameter: float, engine: Engine) -> Scene:
    grid = grid_shape(stack.shape, stack.spacing, diameter)
    marks = annotations.marks[annotations.marks["place"][:, 0] == t]
    places = convert_points(marks["place"][:, 1:], stack.shape, grid)
    boxes = [
        convert_points(np.array([region.low or (-0.5,) * 3, region.high or stack.shape], float), stack.shape, grid)
        for region in annotations.regions
        if region.t == t
    ]
    reached, margin = np.vstack([places, *boxes]), np.divide(_MARGIN, VOXEL_SIZE)
    start, stop = (np.clip(end, 0, grid).astype(int) for end in (reached.min(0) - margin, reached.max(0) + margin))
    image = to_grid(stack.frame(t), grid)[tuple(map(slice, start, stop))].copy()
    places -= start
    complete = np.zeros(image.shape, bool)
    for low, high in boxes:
        complete[tuple(map(slice, *np.maximum(np.ceil([low - start, high - start]), 0).astype(int)))] = True
    inside = engine.predict(compress(image.copy()), lambda logits: logits.sigmoid_().to(torch.float16))[INSIDE].copy()
    nuclei, dark = places[~marks["artefact"]], np.zeros_like(complete)
    if len(nuclei) and not complete.all():
        light = ndimage.uniform_filter(image, 3)
        dim_nucleus = np.percentile(ndimage.map_coordinates(light, nuclei.T, order=0, mode="nearest"), 10)
        dark = (light < _DARK * dim_nucleus) & (inside < 0.1)
    return Scene(image, inside, complete, dark, nuclei, places[marks["artefact"]])
