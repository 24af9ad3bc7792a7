"""`run.json`: what a result was made from and how, which is enough to repeat it."""

import functools
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from napari_rootseg.engine.result import Result, Run
from napari_rootseg.io.corrections import Correction
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.volume import Unit, Volume, triple
from napari_rootseg.reporting.report import MODELS_OWN, Report

RECORD_FILE = "run.json"
FORMAT_VERSION = 1
_PACKAGES = ("napari-rootseg", "torch", "numpy", "scipy")


class Input(BaseModel, frozen=True):
    """`axes` are the file's, as they were understood; `shape` is that of the channel, as ([t,] z, y, x)."""

    name: str
    path: str | None
    axes: str | None
    channel: int | None
    shape: tuple[int, ...]
    dtype: str
    spacing: tuple[float, float, float]
    unit: Unit
    interval: float | None = None
    scene: str | None = None
    raw: str | None = None
    channel_names: tuple[str, ...] = ()
    offset: tuple[float, float, float] = (0, 0, 0)

    @property
    def layout(self) -> Layout:
        return Layout("TZYX"[-len(self.shape) :], self.shape, self.dtype, self.spacing, self.unit, self.offset)


class Record(BaseModel, frozen=True):
    """`fingerprint` stands for all that the result depends on, so that a batch can tell what is done."""

    format_version: int = FORMAT_VERSION
    job: str
    created: datetime
    input: Input
    settings: dict[str, Any]
    model: dict[str, str]
    device: str
    versions: dict[str, str]
    seconds: dict[str, float]
    figures: dict[str, Any]
    output_sha256: dict[str, str]
    sentence: str = ""
    fingerprint: str = ""
    files: dict[str, dict[str, str]] = {}
    corrections: tuple[Correction, ...] = ()

    @property
    def run(self) -> Run:
        model = self.model
        settings = self.settings
        tile = settings.get("tile")
        seconds = self.seconds["segmenting"]
        return Run(model["name"], model["sha256"], self.device, tile, seconds, self.files, settings["threshold"])

    def uncorrected(self, name: str) -> str:
        """Return the name of the file that is like `name`, but holds the model's own answer."""
        return MODELS_OWN + name if MODELS_OWN + name in self.output_sha256 else name

    def image(self, folder: Path, stem: str, source: Volume) -> Volume:
        """Read the model's own mask or labels, in whichever format they were saved."""
        name = {name.partition(".")[0]: name for name in self.output_sha256}[stem]
        return source.covered_by(read_stack(folder / self.uncorrected(name)).channel_data(0))


def make_record(
    result: Result, report: Report, hashes: dict[str, str], writing_seconds: float, fingerprint: str
) -> Record:
    run = result.run
    return Record(
        job=str(report.job),
        created=datetime.now(UTC).replace(microsecond=0),
        input=_input(result.source),
        settings={"threshold": result.threshold, "tile": run.tile, **report.settings},
        model={"name": run.model_name, "sha256": run.model_sha256},
        device=run.device,
        versions={"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
        seconds={"segmenting": round(run.seconds, 3), "writing": round(writing_seconds, 3)},
        figures={**report.figures, "corrections": result.correction_count},
        corrections=result.corrections,
        output_sha256=hashes,
        sentence=report.sentence,
        fingerprint=fingerprint,
        files={role: dict(file) for role, file in run.files.items()},
    )


def read_record(folder: Path) -> Record | None:
    """Return the record in `folder`, or None if it holds none that this release wrote."""
    try:
        path = folder / RECORD_FILE
        return _parse(path, (status := path.stat()).st_mtime_ns, status.st_ino)
    except (OSError, ValidationError):
        return None


def records_in(directory: Path) -> dict[Path, Record]:
    folders = (folder for folder in sorted(directory.glob("*")) if not folder.name.startswith("."))
    return {folder: record for folder in folders if (record := read_record(folder))}


@functools.lru_cache(maxsize=10_000)
def _parse(path: Path, *_state: int) -> Record | None:
    """Cached, because the summary is rebuilt from every record after each file of a batch."""
    record = Record.model_validate_json(path.read_bytes())
    return record if record.format_version <= FORMAT_VERSION else None


def _input(volume: Volume) -> Input:
    return Input(
        name=volume.name,
        path=str(volume.path.resolve()) if volume.path else None,
        axes=volume.file_axes,
        channel=volume.channel,
        shape=volume.data.shape,
        dtype=str(volume.data.dtype),
        spacing=volume.spacing,
        unit=volume.unit,
        interval=volume.interval,
        scene=volume.scene,
        raw=volume.raw,
        channel_names=volume.channel_names,
        offset=triple(at / step for at, step in zip(volume.origin, volume.spacing, strict=True)),
    )
