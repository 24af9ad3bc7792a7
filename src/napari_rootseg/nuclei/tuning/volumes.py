"""One annotated time point on the network's grid, cut down to where the annotations are."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import expit

from napari_rootseg.engine.engine import Engine
from napari_rootseg.io.resample import convert_points
from napari_rootseg.io.volume import MILLIMETRES, Volume
from napari_rootseg.nuclei.detect.candidates import Candidates
from napari_rootseg.nuclei.detect.describing import classified_on_grid
from napari_rootseg.nuclei.detect.inputs import compress
from napari_rootseg.nuclei.detect.network import candidates_on_grid, to_grid
from napari_rootseg.nuclei.detect.upright import upright, upright_order
from napari_rootseg.nuclei.grid import VOXEL_SIZE, grid_shape
from napari_rootseg.nuclei.marks import Annotations
from napari_rootseg.nuclei.targets import INSIDE, LOG_SIZE

SAME_NUCLEUS = 0.5  # Diameters.
_MAPS = ("image", "inside", "log_size", "complete", "dark")
_MARGIN = 3  # Diameters of context around the annotations.
_DARK = 0.3  # Of the brightness of the dimmer marked nuclei.


def _no_places() -> np.ndarray:
    return np.empty((0, 3))


@dataclass(frozen=True, eq=False)
class TrainingVolume:
    """Places are (z, y, x) in the volume's voxels. `image` has the network's channels first.

    `inside` and `log_size` are the starting model's maps; they give the outlines and the sizes that points lack.
    `complete` is where every nucleus is marked, and `dark` where there is too little light for one.
    `found` are the starting model's nuclei, and `implied` the nuclei and artefacts that only its classifiers tell.
    """

    image: np.ndarray
    inside: np.ndarray
    log_size: np.ndarray
    complete: np.ndarray
    dark: np.ndarray
    nuclei: np.ndarray
    artefacts: np.ndarray
    found: np.ndarray = field(default_factory=_no_places)
    implied: tuple[np.ndarray, np.ndarray] = field(default_factory=lambda: (_no_places(), _no_places()))
    name: str = ""
    diameter_mm: float = 1

    @property
    def marks(self) -> np.ndarray:
        return np.vstack([self.nuclei, self.artefacts])

    def searched(self, engine: Engine) -> Candidates:
        return classified_on_grid(self.image, candidates_on_grid(self.image.copy(), engine), self.diameter_mm, engine)

    def up_to(self, axis: int, stop: int) -> "TrainingVolume":
        """Marks beyond the cut stay, because their nuclei may reach across it."""
        box = (..., slice(max(stop, 1)), *[slice(None)] * (2 - axis))
        return replace(self, **{name: getattr(self, name)[box] for name in _MAPS})


def make_volume(volume: Volume, t: int, annotations: Annotations, diameter: float, engine: Engine) -> TrainingVolume:
    order = upright_order(volume.spacing)
    extent = volume.shape
    volume = upright(volume)
    grid = grid_shape(volume.shape, volume.spacing, diameter)
    marks = annotations.marks[annotations.marks["place"][:, 0] == t]
    coords = convert_points(marks["place"][:, np.add(order, 1)], volume.shape, grid)
    boxes = [
        convert_points(
            np.array([region.low or (-0.5,) * 3, region.high or extent], float)[:, order], volume.shape, grid
        )
        for region in annotations.regions
        if region.t == t
    ]
    reached = np.vstack([coords, *boxes])
    margin = np.divide(_MARGIN, VOXEL_SIZE)
    start, stop = (np.clip(end, 0, grid).astype(int) for end in (reached.min(0) - margin, reached.max(0) + margin))
    image = to_grid(volume.frame(t), grid, engine)[:, *map(slice, start, stop)].copy()
    coords -= start
    complete = np.zeros(image.shape[1:], bool)
    for low, high in boxes:
        complete[tuple(map(slice, *np.maximum(np.ceil([low - start, high - start]), 0).astype(int)))] = True
    maps = engine.predict(compress(image.copy()), lambda logits: logits.to(torch.float16))
    inside = expit(maps[INSIDE]).astype(np.float16)
    log_size = maps[LOG_SIZE].copy() if len(maps) > LOG_SIZE else np.zeros_like(inside)
    nuclei = coords[~marks["artefact"]]
    dark = np.zeros_like(complete)
    if len(nuclei) and not complete.all():
        light = ndimage.uniform_filter(image[-1], 3)
        dim_nucleus = np.percentile(ndimage.map_coordinates(light, nuclei.T, order=0, mode="nearest"), 10)
        dark = (light < _DARK * dim_nucleus) & (inside < 0.1)
    artefacts = coords[marks["artefact"]]
    diameter_mm = diameter * MILLIMETRES[volume.unit]
    candidates = candidates_on_grid(image.copy(), engine)
    plain, found = (
        each.centres(engine.threshold)
        for each in (candidates, classified_on_grid(image, candidates, diameter_mm, engine))
    )
    # Training changes the features that a classifier reads, so its verdicts must go into the network.
    implied = found[~is_near(found, np.vstack([plain, coords]))], plain[~is_near(plain, np.vstack([found, coords]))]
    return TrainingVolume(
        image, inside, log_size, complete, dark, nuclei, artefacts, found, implied, volume.name, diameter_mm
    )


def is_near(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each of the `points` is about the same nucleus as one of the `others`."""
    return KDTree(others * VOXEL_SIZE).query(points * VOXEL_SIZE)[0] < SAME_NUCLEUS
