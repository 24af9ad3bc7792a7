"""A result's files, its figures, and a sentence for the user."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from napari_rootseg.engine.result import Result
from napari_rootseg.io.files import write_text
from napari_rootseg.reporting.plots import Draw, save_plot

Writers = dict[str, Callable[[Path], None]]
"""For each file name, the function that writes that file to a path."""

PICTURE = "check.png"
MODELS_OWN = "model_"
"""Where there are corrections, this starts the names of the files that hold the model's own answer."""


@dataclass(frozen=True)
class Report:
    job: str
    sentence: str
    figures: Mapping[str, object]
    settings: Mapping[str, object]
    writers: Writers


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def corrections_sentence(result: Result) -> str:
    count = result.correction_count
    return {0: "", 1: "This includes your correction."}.get(count, f"This includes your {count:,} corrections.")


def text_writer(text: Callable[[], str]) -> Callable[[Path], None]:
    return lambda path: write_text(path, text())


def plot_writers(plots: Mapping[str, Draw]) -> Writers:
    return {f"{name}.{kind}": partial(save_plot, draw=draw) for name, draw in plots.items() for kind in ("png", "svg")}
