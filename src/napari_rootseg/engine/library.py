"""The models that the user has named, with a list for each task."""

from pathlib import Path

from napari_rootseg.engine.model import BUNDLED, Model, load_model, named_folder
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.files import safe_name, unused_path, writing_to


def named_models(task: str) -> list[Path]:
    return sorted(
        (path.parent for path in named_folder(task).glob("*/model.json")), key=lambda path: path.name.casefold()
    )


def unused_folder(task: str, name: str) -> Path:
    """A name that is taken gets a number."""
    return unused_path(named_folder(task), safe_name(f"my {name}" if name == BUNDLED else name))


def add_model(task: str, source: Path, name: str = "") -> Path:
    """Copy a model's file or folder into the list."""
    model = load_model(task, source)
    model.save(folder := unused_folder(task, name or (source.stem if source.is_file() else source.name)))
    return folder


def renamed(folder: Path, name: str) -> Path:
    if not name.strip():
        raise RootsegError("Type the model's new name first.")
    target = folder.with_name(safe_name(name))
    if target.name == BUNDLED or (target != folder and target.exists()):
        raise RootsegError(f"There is a model named {target.name} already.")
    with writing_to(folder):
        return folder.rename(target)


def card(model: Model) -> str:
    """Return what it was taught on, its parent and its scores, in a few lines."""
    description = model.description
    facts = description.training_settings
    data = [name.partition(" (sha256")[0] for name in description.training_data]
    lines = {
        "Taught on": "; ".join(data[:6]) + (f"; and {len(data) - 6} more" if len(data) > 6 else ""),
        "Parent": Path((description.parent or "none").partition(" (sha256")[0]).name,
        "Answers": facts.get("answers"),
        "Diameter": f"{facts['diameter']} {facts.get('unit')}" if facts.get("diameter") else None,
        "Threshold": description.threshold,
        **{name[:1].upper() + name[1:]: score for name, score in description.scores.items()},
    }
    return "\n".join(f"{name}: {value}" for name, value in lines.items() if value is not None)
