"""What a task supplies. The commands, batches and result folders know tasks only by this.

A task's module is imported for every `--help`, so its methods import what they need when they are called.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar

from napari_rootseg.engine.model import Model, load_model
from napari_rootseg.engine.options import NetworkOptions
from napari_rootseg.engine.result import Result
from napari_rootseg.engine.runner import Preview, Runner
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.volume import Shape, Unit, Volume
from napari_rootseg.options import CheckedOptions
from napari_rootseg.progress import Progress
from napari_rootseg.reporting.record import Record
from napari_rootseg.reporting.report import Report, Writers
from napari_rootseg.training.options import Options
from napari_rootseg.training.sources import Kind, Source

if TYPE_CHECKING:
    from napari_rootseg.engine.engine import Engine
    from napari_rootseg.engine.pool import Pool
    from napari_rootseg.reporting.scorecards import Rules, Scorecard
    from napari_rootseg.training.plan import TrainingPlan


@dataclass(frozen=True)
class RunContext:
    """Who does a run and who watches it. None of this changes its result."""

    make_runner: Callable[[Model, str, Shape | None], Runner] = Runner
    first_time_point: int = 0
    preview: Preview | None = None

    def runner(self, task: str, settings: NetworkOptions) -> Runner:
        return self.make_runner(load_model(task, settings.model), settings.device, settings.tile)


@dataclass(frozen=True)
class Prepared:
    """A run for which everything that is stored beside its image has been read.

    What `depends_on` returns changes its repr whenever any of that changes. It may take long, and only batches ask.
    """

    run: Callable[[Progress, RunContext], Result]
    depends_on: Callable[[], object] = lambda: None


class FineTuning(ABC):
    """How a task's model learns from a user's annotations."""

    description: ClassVar[str]
    options: ClassVar[type[Options]]
    kinds: ClassVar[tuple[Kind, ...]]

    @abstractmethod
    def copy_truth(self, source: Source, stack: Stack, stem: Path, model: Path | None) -> Source:
        """Copy what `source` teaches to files whose paths start with `stem`. Corrections are of `model`'s answer."""

    @abstractmethod
    def plan(self, data: Sequence[Source], options: Any, engine: "Engine", check: Callable[[], None]) -> "TrainingPlan":
        """`engine` runs the starting model. `check` is called now and then, and may raise to stop the work."""


class Task[Settings: CheckedOptions](ABC):
    """One kind of analysis of an image.

    Attributes
    ----------
    name
        That of its command, of its bundled model, and of the `job` in its records.
    unit
        Of a voxel size that was given without one.
    settings
        Its command's flags are made from these.
    tables
        For each tidy table of an experiment, the file of each result that it joins.
    truths
        For each suffix of a file that holds an image's truth, the pattern of the result's file to score against it.
    in_dock
        Whether the dock has a button for it.
    noun
        What a review asks each candidate to be, if the task has reviews.
    simulation
        The options of `simulate`, if it has a simulator. Their docstring describes what it writes.
    """

    name: ClassVar[str]
    description: ClassVar[str]
    unit: ClassVar[Unit]
    settings: type[Settings]
    tables: ClassVar[Mapping[str, str]] = MappingProxyType({})
    truths: ClassVar[Mapping[str, str]] = MappingProxyType({})
    in_dock: ClassVar[bool] = True
    noun: ClassVar[str | None] = None
    simulation: ClassVar[type[CheckedOptions] | None] = None
    fine_tuning: ClassVar[FineTuning | None] = None

    def with_unit(self, stack: Stack) -> Stack:
        return replace(stack, layout=stack.layout.with_unit(self.unit))

    @abstractmethod
    def prepare(self, stack: Stack, volume: Volume, settings: Settings, others: ReadOptions) -> Prepared:
        """`volume` is the channel of `stack` to analyse. `others` is how to read any stack that the settings name."""

    @abstractmethod
    def report(self, result: Any, suffix: str) -> Report:
        """`suffix` is that of masks and labels."""

    def shared_settings(self, stack: Stack) -> dict[str, Any]:
        """Return the settings that carry what was set on `stack` over to the rest of its experiment."""
        return {}

    def sentence(self, result: Any) -> str:
        """The part of the report's sentence that is quick to say."""
        return self.report(result, ".tif").sentence

    def headline(self, result: Any) -> str:
        """Its main numbers, in a few words."""
        return self.sentence(result)

    def load(self, folder: Path, record: Record, volume: Volume) -> Result:
        raise RootsegError(f"{folder}: this is no result of finding roots or nuclei, so it can't be opened again.")

    def compare_files(self, found: Path, truth: Path, image: Path | None, rules: "Rules") -> "Scorecard | None":
        """Return None for files that are not of this task's kinds."""
        return None

    def compare_result(self, found: Path, truth: Path, layout: Layout, rules: "Rules") -> "Scorecard":
        """Score a pair of `truths`, for an image of `layout`."""
        raise NotImplementedError

    def pool(self, result: Any, runner: Runner, progress: Progress) -> "Pool":
        """Return the candidates of `result` for a review. A task that has a `noun` for them has this too."""
        raise NotImplementedError

    def simulate(self, seed: int, **options: Any) -> Writers:
        """The stack comes first."""
        raise NotImplementedError
