"""A trained model: a folder that holds a description and weights. Reading it needs no torch and never unpickles."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, Field
from safetensors import SafetensorError, safe_open

from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.files import replacing, user_folder, write_bytes, write_text
from napari_rootseg.io.volume import Triple
from napari_rootseg.models import bundled_folder

FORMAT_VERSION = 3  # Version 1 had no `line_channels`, and 2 no classifiers.
_CLASSIFIER = "classifier/"
DESCRIPTION_FILE = "model.json"
BUNDLED = "bundled"
SUFFIX = ".rootseg"
WEIGHTS_FILE = "weights.safetensors"
LOWEST_THRESHOLD, HIGHEST_THRESHOLD = 0.05, 0.95
LOWEST_PERCENT = round(100 * LOWEST_THRESHOLD)
THRESHOLDS = tuple(percent / 100 for percent in range(10, 85, 5))  # Those that training chooses from.
_REMEDY = (
    f"Choose a folder that holds {DESCRIPTION_FILE} and {WEIGHTS_FILE}, a {SUFFIX} file, or a name from rootseg models."
)


class Description(BaseModel, frozen=True):
    """What `model.json` holds. `voxel_size` is the typical one in training, as (z, y, x) in `voxel_unit`."""

    format_version: int = FORMAT_VERSION
    job: str
    network: Architecture
    voxel_size: Triple
    voxel_unit: str
    normalisation: str
    threshold: float = Field(default=0.5, ge=LOWEST_THRESHOLD, le=HIGHEST_THRESHOLD)
    extra_inputs: tuple[str, ...] = ()
    parent: str | None = None
    training_data: tuple[str, ...] = ()
    training_settings: dict[str, bool | int | float | str | None] = {}
    scores: dict[str, float] = {}


@dataclass(frozen=True, eq=False)
class Model:
    """`classifiers` hold the arrays of what reviews have taught. Each shifts the scores that the last one left."""

    description: Description
    weights: dict[str, np.ndarray]
    name: str = "unsaved model"
    classifiers: tuple[dict[str, np.ndarray], ...] = ()

    @property
    def sha256(self) -> str:
        """The hash of the weights file."""
        return hashlib.sha256(self._packed()).hexdigest()

    def save(self, folder: Path) -> None:
        with replacing(folder / WEIGHTS_FILE) as draft:
            draft.write_bytes(self._packed())
        write_text(folder / DESCRIPTION_FILE, self._described() + "\n")

    def export(self, file: Path) -> None:
        """Write it as one safetensors file, which has the description in its header."""
        write_bytes(file, self._packed({DESCRIPTION_FILE: self._described()}))

    def _described(self) -> str:
        return self.description.model_copy(update={"format_version": FORMAT_VERSION}).model_dump_json(indent=2)

    def _packed(self, header: dict[str, str] | None = None) -> bytes:
        taught = {
            f"{_CLASSIFIER}{number}/{name}": array
            for number, arrays in enumerate(self.classifiers)
            for name, array in arrays.items()
        }
        return safetensors.numpy.save(self.weights | taught, header)


def load_model(job: str, source: Model | Path | str | None = None) -> Model:
    """Return the model of a folder, a file or a name, or the bundled one, having checked that it is for `job`."""
    if isinstance(source, (str, Path)) and not Path(source).exists():
        source = _named(job, Path(source))
    if source is None:
        return replace(_read(bundled_folder(job)), name=BUNDLED)
    model = source if isinstance(source, Model) else _read(Path(source))
    if model.description.job != job:
        raise RootsegError(f"{model.name}: this model finds {model.description.job}. Choose a model for {job}.")
    return model


def _named(job: str, name: Path) -> Path | None:
    if str(name) == BUNDLED:
        return None
    return folder if (folder := named_folder(job) / name).is_dir() else name


def named_folder(job: str) -> Path:
    return user_folder() / "models" / job


def checked_threshold(threshold: float) -> float:
    """Return `threshold` in whole percent, which is how results are stored and shown."""
    if not LOWEST_THRESHOLD <= threshold <= HIGHEST_THRESHOLD:
        raise RootsegError(f"The threshold {threshold} must lie between {LOWEST_THRESHOLD} and {HIGHEST_THRESHOLD}.")
    return round(threshold, 2)


def _read(folder: Path) -> Model:
    with explained(
        folder, "is not a readable model", _REMEDY, OSError, ValueError, LookupError, TypeError, SafetensorError
    ):
        if folder.is_file():
            with safe_open(folder, "np") as file:
                fields = json.loads(file.metadata()[DESCRIPTION_FILE])
        else:
            fields = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise RootsegError(f"{folder}: a newer release saved this model. Update napari-rootseg to use it.")
        weights = safetensors.numpy.load((folder if folder.is_file() else folder / WEIGHTS_FILE).read_bytes())
        classifiers: dict[int, dict[str, np.ndarray]] = {}
        for key in [key for key in weights if key.startswith(_CLASSIFIER)]:
            _, number, name = key.split("/")
            classifiers.setdefault(int(number), {})[name] = weights.pop(key)
        return Model(Description(**fields), weights, str(folder), tuple(classifiers[at] for at in sorted(classifiers)))


def model_content(model: Model) -> tuple[str, str]:
    """All of a model that its results depend on."""
    return model.sha256, model.description.model_dump_json()
