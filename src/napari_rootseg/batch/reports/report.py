"""Each kind of result registers its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, singledispatch
from pathlib import Path

from napari_rootseg.batch.plots import Draw, save_plot
from napari_rootseg.engine.result import Result
from napari_rootseg.io.files import write_text

Writers = dict[str, Callable[[Path], None]]
"""For each file name, the function that writes that file to a path."""

PICTURE = "check.png"


@dataclass(frozen=True)
class Report:
    job: str
    sentence: str
    figures: Mapping[str, object]
    settings: Mapping[str, object]
    writers: Writers


@singledispatch
def report(result: Result, suffix: str = ".tif") -> Report:
    """`suffix` is that of masks and labels."""
    raise TypeError(f"{type(result).__name__} is not a result")


@singledispatch
def sentence(result: Result) -> str:
    """The part of the report's sentence that is quick to say."""
    return report(result).sentence


def text_writer(text: Callable[[], str]) -> Callable[[Path], None]:
    return lambda path: write_text(path, text())


def plot_writers(plots: Mapping[str, Draw]) -> Writers:
    return {f"{name}.{kind}": partial(save_plot, draw=draw) for name, draw in plots.items() for kind in ("png", "svg")}
