"""The two files that hold annotations between sittings: the table of nuclei, and its companion for the rest."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.volume import Triple, Unit
from napari_rootseg.nuclei.annotations.locations import Files
from napari_rootseg.nuclei.marks import Annotations, Region, new_marks
from napari_rootseg.nuclei.points.export import marks_csv
from napari_rootseg.nuclei.points.reading import read_points

FORMAT_VERSION = 1


class Geometry(BaseModel, frozen=True):
    """The image as it was annotated. `shape` is (t, z, y, x)."""

    file: str | None
    axes: str
    shape: tuple[int, int, int, int]
    spacing: Triple | None
    unit: Unit | None

    @classmethod
    def of(cls, file: str | None, layout: Layout) -> "Geometry":
        return cls(file=file, axes=layout.axes, shape=layout.tzyx, spacing=layout.spacing, unit=layout.unit)


class _Artefact(BaseModel, frozen=True):
    t: int
    z: float
    y: float
    x: float
    radius: float | None


class _Companion(BaseModel, frozen=True):
    format_version: int
    image: Geometry
    points_sha256: str
    not_nuclei: list[_Artefact]
    complete: list[Region]


@dataclass(frozen=True, eq=False)
class Saved:
    """`is_foreign` if another program wrote the table last. It may then hold more than we read."""

    annotations: Annotations
    subject: Geometry | None = None
    is_foreign: bool = False


def read_saved(files: Files, layout: Layout) -> Saved:
    companion = _read_companion(files.companion) if files.companion.exists() else None
    # A corrected unit leaves the numbers of the voxel size as they are, so it leaves the radii too.
    layout = replace(layout, unit=companion.image.unit) if companion else layout
    has_points = files.points.exists()
    nuclei = read_points(files.points, layout).marks if has_points else new_marks()
    if companion is None:
        return Saved(Annotations(nuclei), is_foreign=has_points)
    artefacts = new_marks(
        [(mark.t, mark.z, mark.y, mark.x) for mark in companion.not_nuclei],
        [mark.radius or np.nan for mark in companion.not_nuclei],
        artefact=True,
    )
    is_foreign = has_points and digest(files.points.read_bytes()) != companion.points_sha256
    return Saved(
        Annotations(np.concatenate([nuclei, artefacts]), tuple(companion.complete)), companion.image, is_foreign
    )


def contents(annotations: Annotations, image: str | None, layout: Layout) -> tuple[bytes, bytes]:
    """Return the table and its companion."""
    nuclei = annotations.nuclei
    table = marks_csv(nuclei[np.argsort(nuclei["place"][:, 0], kind="stable")], layout).encode()
    companion = _Companion(
        format_version=FORMAT_VERSION,
        image=Geometry.of(image, layout),
        points_sha256=digest(table),
        not_nuclei=[
            _Artefact(**dict(zip("tzyx", mark["place"].tolist(), strict=True)), radius=mark["radius"])
            for mark in annotations.artefacts
        ],
        complete=list(annotations.regions),
    )
    return table, companion.model_dump_json(indent=1).encode() + b"\n"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def check_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise RootsegError(f"{path}: a newer release saved these annotations. Update napari-rootseg to open them.")


def _read_companion(path: Path) -> _Companion:
    with explained(path, "can't be read", "Restore it from a backup.", OSError, ValueError, LookupError, TypeError):
        fields = json.loads(path.read_bytes())
        check_version(fields["format_version"], path)
        return _Companion(**fields)
