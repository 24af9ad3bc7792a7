"""Reading detections back from their result folder."""

from pathlib import Path

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.files import sha256
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.detect.candidates import Candidates
from napari_rootseg.nuclei.detect.options import DetectOptions
from napari_rootseg.nuclei.detect.splitting import part_of
from napari_rootseg.nuclei.events.edits import EventEdits
from napari_rootseg.nuclei.events.options import LinkOptions
from napari_rootseg.nuclei.measure.options import MeasureOptions
from napari_rootseg.nuclei.measure.scheme import Scheme
from napari_rootseg.nuclei.points.reading import read_points
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.reporting.flags import stored_flags
from napari_rootseg.reporting.record import Record


def load_detection(folder: Path, record: Record, volume: Volume) -> NucleiDetection:
    labels = record.image(folder, "labels", volume)
    settings = record.settings
    frames = []
    if sha256(folder / "points.csv") != record.output_sha256["points.csv"]:
        raise RootsegError(
            f"{folder}: its points.csv was edited. Open the stack, and import that file in the Correct tab."
        )
    marks = read_points(folder / record.uncorrected("points.csv"), record.input.layout).marks
    voxel = np.divide(volume.spacing, settings["diameter"] or 1)
    outline = (
        volume.covered_by(read_stack(folder / "tissue.tif").data != 0) if (folder / "tissue.tif").exists() else None
    )
    for t in range(volume.frame_count):
        scores = np.maximum(marks["score"][marks["place"][:, 0] == t], settings["threshold"])
        part = part_of(labels.at(t), scores, voxel, list(volume.channels_at(t).values()))
        frames.append(
            Candidates(volume.shape, scores, part.coords, part.moments, part.slabs, outline.at(t) if outline else None)
        )
    options = DetectOptions.among(settings)
    linking = LinkOptions.among(settings).model_dump() | {"edits": EventEdits.model_validate(settings.get("edits", {}))}
    diameter = settings["diameter"], settings["diameter_is_estimated"]
    flags = stored_flags(record.figures)
    found = NucleiDetection(
        volume, record.run, settings["threshold"], *diameter, tuple(frames), options, linking, saved_flags=flags
    )
    return found.measured(Scheme.model_validate(settings.get("scheme", {})), **dict(MeasureOptions.among(settings)))
