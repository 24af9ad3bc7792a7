"""A trained model: a folder that holds a description and weights. Reading it needs no torch and never unpickles."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, Field
from safetensors import SafetensorError

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.files import replacing, write_text
from napari_rootseg.models import bundled_folder
from napari_rootseg.stacks.volume import Triple
from napari_rootseg.unet.architecture import Architecture

FORMAT_VERSION = 1
DESCRIPTION_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
_REMEDY = f"Choose a folder that holds {DESCRIPTION_FILE} and {WEIGHTS_FILE}."


class Description(BaseModel, frozen=True):
    """What `model.json` holds. `voxel_size` is the typical one in training, as (z, y, x) in `voxel_unit`."""

    format_version: int = FORMAT_VERSION
    job: str
    network: Architecture
    voxel_size: Triple
    voxel_unit: str
    normalisation: str
    threshold: float = Field(default=0.5, gt=0, lt=1)
    parent: str | None = None
    training_data: tuple[str, ...] = ()
    training_settings: dict[str, int | float] = {}
    scores: dict[str, float] = {}


@dataclass(frozen=True, eq=False)
class Model:
    description: Description
    weights: dict[str, np.ndarray]
    name: str = "unsaved model"

    @property
    def sha256(self) -> str:
        """The hash of the weights file."""
        return hashlib.sha256(safetensors.numpy.save(self.weights)).hexdigest()

    def save(self, folder: Path) -> None:
        with replacing(folder / WEIGHTS_FILE) as draft:
            draft.write_bytes(safetensors.numpy.save(self.weights))
        write_text(folder / DESCRIPTION_FILE, self.description.model_dump_json(indent=2) + "\n")


def load_model(job: str, source: Model | Path | str | None = None) -> Model:
    """Return the model in the folder `source`, or the bundled one, having checked that it is made for `job`."""
    model = source if isinstance(source, Model) else _read(Path(source or bundled_folder(job)))
    if model.description.job != job:
        raise RootsegError(f"{model.name}: this model finds {model.description.job}. Choose a model for {job}.")
    return model


def _read(folder: Path) -> Model:
    with explained(folder, "is not a readable model", _REMEDY, OSError, ValueError, LookupError, TypeError, SafetensorError):
        fields = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise RootsegError(f"{folder}: a newer release saved this model. Update napari-rootseg to use it.")
        return Model(Description(**fields), safetensors.numpy.load((folder / WEIGHTS_FILE).read_bytes()), str(folder))
