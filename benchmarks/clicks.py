"""A simulated user who annotates nuclei, and simulated roots with plastids for them to work on."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_rootseg import NucleiDetection, Volume, detect_nuclei, read_volume
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.annotations.locations import Files
from napari_rootseg.nuclei.marks import Annotations, Region, new_marks
from napari_rootseg.nuclei.scores import Matching, match_points
from napari_rootseg.nuclei.simulation.microscope import Microscope
from napari_rootseg.nuclei.simulation.specimen import Specimen
from napari_rootseg.nuclei.simulation.tissue import Tissue
from napari_rootseg.nuclei.tuning.sources import write_points
from napari_rootseg.nuclei.voxels import centroids
from napari_rootseg.random_fields import offsets_near

MOST_CLICKS = 50


@dataclass(frozen=True, eq=False)
class Sample:
    """One time point, with the (z, y, x) centre of every nucleus. In the mask `unscored`, nothing is false."""

    stack: Volume
    centres: np.ndarray
    diameter: float
    unscored: np.ndarray | None = None

    @classmethod
    def read(cls, path: Path, diameter: float) -> "Sample":
        centres = np.loadtxt(path.with_suffix(".points.csv"), delimiter=",", skiprows=1, usecols=(1, 2, 3), ndmin=2)
        return cls(read_volume(path), centres, diameter)

    def match(self, model: Path | None) -> tuple[np.ndarray, Matching]:
        result = detect_nuclei(self.stack, diameter=self.diameter, model=model)
        return result.points[:, 1:], self.matched(result)

    def matched(self, result: NucleiDetection) -> Matching:
        spacing = self.stack.spacing
        return match_points(result.points[:, 1:] * spacing, self.centres * spacing, self.diameter / 2)

    def counts(self, points: np.ndarray) -> np.ndarray:
        """Return the numbers of true positives, false positives and false negatives among (z, y, x) `points`."""
        spacing = self.stack.spacing
        matching = match_points(points * spacing, self.centres * spacing, self.diameter / 2)
        false = points[matching.false_positives].round().astype(int).clip(0, np.subtract(self.stack.shape, 1))
        excused = 0 if self.unscored is None else np.count_nonzero(self.unscored[*false.T])
        return np.array([len(matching.pairs), len(false) - excused, len(matching.false_negatives)])


def root_with_plastids(seed: int, shape: tuple[int, int, int] = (18, 110, 130), plastids_each: float = 0.8) -> Sample:
    """Plastids are smooth round bodies, two thirds as wide as a nucleus and up to twice as bright."""
    rng, spacing, diameter = np.random.default_rng(seed), (2.0, 0.6, 0.6), 7.0
    voxel = np.divide(spacing, diameter)
    light, labels, *_ = Specimen(rng, Tissue(), shape, voxel).draw(rng)
    centres, coords = centroids(labels), np.argwhere(light > 0.01)
    taken = list(centres)
    for point in rng.choice(coords, 2000) + rng.uniform(-0.5, 0.5, (2000, 3)):
        if (
            len(taken) < (1 + plastids_each) * len(centres)
            and np.linalg.norm((taken - point) * voxel, axis=1).min() > 1
        ):
            box, offsets = offsets_near(point, 0.5 / voxel, shape)
            distance = np.sqrt(sum((offset * size) ** 2 for offset, size in zip(offsets, voxel, strict=True)))
            light[box] += rng.uniform(1.3, 2) * np.clip((rng.uniform(0.29, 0.36) - distance) / 0.1 + 0.5, 0, 1)
            taken.append(point)
    image = (Microscope().image(rng, light, voxel) * 1000 + 100).clip(0).astype(np.uint16)
    return Sample(Volume(image, spacing, "um", name=f"root_{seed}"), centres, diameter)


def clicked(rng: np.random.Generator, sample: Sample, coords: np.ndarray, is_artefact: np.ndarray | bool) -> np.ndarray:
    """Return marks. A click lies on a slice, about a pixel off."""
    coords = (coords + rng.normal(0, [0.2, 1, 1], coords.shape)).clip(0, np.subtract(sample.stack.shape, 1))
    coords[:, 0] = coords[:, 0].round()
    return new_marks(np.insert(coords, 0, 0, 1), sample.diameter / 2, artefact=is_artefact)


def write_marked(sample: Sample, annotations: Annotations, path: Path) -> Path:
    write_tiff(path, replace(sample.stack, path=None))
    write_points(annotations, read_stack(path), Files(path.parent, path.stem))
    return path


def annotate(samples: list[Sample], fraction: float, model: Path | None, folder: Path) -> tuple[list[Path], int]:
    """Write the stacks with their annotations, and return them with the number of clicks.

    The user works along x until `MOST_CLICKS` nuclei have passed. With a `fraction` of 1 they click each, and mark that
    part as complete. Otherwise they click that share of them, and of the false detections of `model`, and no more.
    """
    rng, files, left, clicks = np.random.default_rng(0), [], MOST_CLICKS, 0
    for sample in samples:
        stack, xs = sample.stack, np.sort(sample.centres[:, 2])
        end = stack.shape[2] - 0.5 if len(xs) <= left else xs[left - 1 : left + 1].mean()
        found, matching = sample.match(model)
        nuclei, false = (each[each[:, 2] < end] for each in (sample.centres, found[matching.false_positives]))
        left -= len(nuclei)
        false = rng.permutation(false)[: min(round(fraction * len(false)), len(nuclei) // 2) * (fraction < 1)]
        coords = np.vstack([rng.permutation(nuclei)[: round(fraction * len(nuclei))], false])
        marks = clicked(rng, sample, coords, np.arange(len(coords)) >= len(coords) - len(false))
        box = Region(0, (-0.5, -0.5, -0.5), (stack.shape[0] - 0.5, stack.shape[1] - 0.5, float(end)))
        files.append(write_marked(sample, Annotations(marks, (box,) * (fraction == 1)), folder / f"{stack.name}.tif"))
        clicks += len(marks)
        if left <= 0:
            break
    return files, clicks
