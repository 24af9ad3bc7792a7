"""Opening a result folder again, to look at it or to go on correcting it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_rootseg.batch.record import RECORD_FILE, Record, read_record
from napari_rootseg.batch.reports.flags import stored_flags
from napari_rootseg.batch.reports.roots import POT_FILE, stored_quality
from napari_rootseg.engine.result import Result, Run
from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.files import sha256
from napari_rootseg.io.reading import ReadOptions, read_stack
from napari_rootseg.io.sparse import SparseMap
from napari_rootseg.io.stack import Overrides, Stack
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.detect.candidates import Candidates
from napari_rootseg.nuclei.detect.options import DetectOptions
from napari_rootseg.nuclei.detect.splitting import part_of
from napari_rootseg.nuclei.points.reading import read_points
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.roots.finding import Finding
from napari_rootseg.roots.pot import Pot
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.roots.tree.rsml import read_rsml


def read_anything(path: Path, read_options: ReadOptions) -> tuple[Stack, Result | None]:
    """Read a result folder or its record, or else a stack. Of several scenes it is the first, unless one is chosen."""
    folder = path.parent if path.name == RECORD_FILE else path
    return _load(folder) if (folder / RECORD_FILE).is_file() else (read_options.scenes(path)[0].stack(path), None)


def load_result(folder: Path | str) -> Result:
    """Read what `rootseg roots` or `rootseg nuclei` wrote, with its stack. What was under the threshold is gone."""
    return _load(Path(folder))[1]


def _load(folder: Path) -> tuple[Stack, Result]:
    record = read_record(folder)
    if record is None or record.job not in ("roots", "nuclei"):
        raise RootsegError(f"{folder}: this is no result of finding roots or nuclei, or a newer release wrote it.")
    source = record.input
    read_options = ReadOptions(
        Overrides(source.axes, source.spacing, source.unit, source.interval), source.channel, source.scene, source.raw
    )
    stack = read_options.stack(_input_path(folder, record))
    volume = stack.volume(source.channel)
    name = next(name for name in record.output_sha256 if name.startswith(("mask.", "labels.")))
    stored = volume.covered_by(read_stack(folder / name).channel_data(0))
    if volume.data.shape != source.shape:
        raise RootsegError(f"{volume.source}: its shape is no longer that of its result. Run it again.")
    run = Run(record.model["name"], record.model["sha256"], record.device, None, record.seconds["segmenting"])
    with explained(folder, "is not whole", "Copy it again, or run the stack again.", OSError, LookupError):
        return stack, (_roots if record.job == "roots" else _nuclei)(folder, record, volume, stored, run)


def _input_path(folder: Path, record: Record) -> Path:
    """A result from a cluster is often copied together with its stack."""
    stated = Path(record.input.path or record.input.name)
    beside = (parent / stated.name for parent in folder.absolute().parents[:2])
    if path := next((path for path in (stated, *beside) if path.exists() and not path.samefile(folder)), None):
        return path
    raise RootsegError(f"{folder}: its stack {stated} is gone. Put it back, or beside the result folder.")


def _roots(folder: Path, record: Record, scan: Volume, mask: Volume, run: Run) -> Result:
    maps = [SparseMap.nonzero(mask.at(t)) for t in range(mask.frame_count)]
    tracing = read_rsml(folder / "roots.rsml") if (folder / "roots.rsml").exists() else None
    pot = Pot.everything(scan)
    if (folder / POT_FILE).exists():
        pot = pot.edited(read_stack(folder / POT_FILE).data)
    findings = tuple(Finding.of(scan, replace(each, values=100 * each.values), None, pot) for each in maps)
    qualities = (*[None] * (len(maps) - 1), stored_quality(record.figures))
    return RootSegmentation(scan, run, record.settings["threshold"], findings, qualities, tracing, {"corrected": True})


def _nuclei(folder: Path, record: Record, stack: Volume, labels: Volume, run: Run) -> Result:
    settings, frames = record.settings, []
    if sha256(folder / "points.csv") != record.output_sha256["points.csv"]:
        raise RootsegError(
            f"{folder}: its points.csv was edited. Open the stack, and import that file in the Annotate tab."
        )
    marks, voxel = (
        read_points(folder / "points.csv", record.input.layout).marks,
        np.divide(stack.spacing, settings["diameter"] or 1),
    )
    outline = (
        stack.covered_by(read_stack(folder / "tissue.tif").data != 0) if (folder / "tissue.tif").exists() else None
    )
    for t in range(stack.frame_count):
        scores = np.maximum(marks["score"][marks["place"][:, 0] == t], settings["threshold"])
        part = part_of(labels.at(t), scores, voxel, list(stack.channels_at(t).values()))
        frames.append(
            Candidates(stack.shape, scores, part.coords, part.moments, part.slabs, outline.at(t) if outline else None)
        )
    options = DetectOptions(**{name: settings[name] for name in DetectOptions.model_fields if name in settings})
    diameter = settings["diameter"], settings["diameter_is_estimated"]
    flags = stored_flags(record.figures)
    return NucleiDetection(stack, run, settings["threshold"], *diameter, tuple(frames), options, saved_flags=flags)
