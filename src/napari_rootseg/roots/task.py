"""The tasks of finding roots in a scan, and of tracing them in a mask."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from napari_rootseg.engine.model import load_model, model_content
from napari_rootseg.engine.options import NetworkOptions
from napari_rootseg.engine.result import Result
from napari_rootseg.engine.runner import Runner
from napari_rootseg.io.companions import latest_companion
from napari_rootseg.io.corrections import read_corrections
from napari_rootseg.io.fingerprints import file_content, file_states
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.typed import box_in
from napari_rootseg.io.volume import Triple, Volume
from napari_rootseg.options import CheckedOptions, Flag, option
from napari_rootseg.progress import Progress, portion
from napari_rootseg.reporting.record import Record
from napari_rootseg.reporting.report import Report, Writers, counted
from napari_rootseg.roots.simulation.options import ScanOptions
from napari_rootseg.roots.tracer.options import TraceOptions
from napari_rootseg.roots.tuning.options import RootOptions
from napari_rootseg.task import FineTuning, Prepared, RunContext, Task
from napari_rootseg.training.sources import Kind, Source

if TYPE_CHECKING:
    from napari_rootseg.engine.engine import Engine
    from napari_rootseg.engine.pool import Pool
    from napari_rootseg.reporting.scorecards import Rules, Scorecard
    from napari_rootseg.training.plan import TrainingPlan


def _boxes(boxes: Any) -> list[Any]:
    """The command line gives each as text."""
    return [
        box_in(box) if isinstance(box, str) else np.asarray(box).tolist() for box in (() if boxes is None else boxes)
    ]


class ExcludeOptions(CheckedOptions, frozen=True):
    exclude: Annotated[
        tuple[tuple[Triple, Triple], ...], BeforeValidator(_boxes), Flag("Z,Y,X:Z,Y,X", typed_as=list[str] | None)
    ] = option((), "Left out", "The corners, in mm, of a box to leave out.")


class MaskSettings(ExcludeOptions, TraceOptions, frozen=True):
    pass


class RootSettings(MaskSettings, NetworkOptions, frozen=True):
    mask_only: bool = option(False, "Mask only", "Write no tree and no traits.")
    pot: Annotated[Path | None, Flag("MASK", TraceOptions.panel)] = option(
        None, "Pot", "Where roots count, such as an edited pot.tif."
    )


class ScanFiles(ScanOptions, frozen=True):
    """An MRI scan of a pot, with its true mask and RSML."""

    soil: Annotated[Path | None, Flag("SCAN")] = option(None, "Soil", "A real scan without roots, to grow them in.")


class RootTuning(FineTuning):
    description = "Learn from STEM.mask.tif, STEM.scribbles.tif or STEM.rsml beside each scan."
    options = RootOptions
    kinds = (Kind.TRACING, Kind.MASK, Kind.SCRIBBLES, Kind.SOIL)

    def copy_truth(self, source: Source, stack: Stack, stem: Path, model: Path | None) -> Source:
        from napari_rootseg.roots.tuning.sources import copy_truth

        return copy_truth(source, stack, stem, model)

    def plan(self, data: Sequence[Source], options: Any, engine: "Engine", check: Callable[[], None]) -> "TrainingPlan":
        from napari_rootseg.roots.tuning.plan import root_plan
        from napari_rootseg.roots.tuning.sources import read_labelled

        return root_plan(list(map(read_labelled, data)), options, engine, check)


class _TreeTask[Settings: MaskSettings](Task[Settings]):
    unit = "mm"
    tables = MappingProxyType({"plants.csv": "traits.csv", "growth.csv": "growth.csv"})
    truths = MappingProxyType({".mask.tif": "mask.*", ".rsml": "roots.rsml"})

    def report(self, result: Result, suffix: str) -> Report:
        from napari_rootseg.roots.report import report

        return report(result, suffix)

    def compare_files(self, found: Path, truth: Path, image: Path | None, rules: "Rules") -> "Scorecard | None":
        from napari_rootseg.roots.scorecard import compare_files

        return compare_files(found, truth, image, rules)

    def compare_result(self, found: Path, truth: Path, layout: Layout, rules: "Rules") -> "Scorecard":
        card = self.compare_files(found, truth, None, rules)
        assert card is not None
        return card


class RootsTask(_TreeTask[RootSettings]):
    name = "roots"
    noun = "root"
    description = "Segment the roots in MRI scans at twice the resolution, trace them and measure them."
    settings = RootSettings
    simulation = ScanFiles
    fine_tuning = RootTuning()

    def prepare(self, stack: Stack, volume: Volume, settings: RootSettings, others: ReadOptions) -> Prepared:
        from napari_rootseg.roots.pot import EDITED_POT, read_pot
        from napari_rootseg.roots.segment import segment_with
        from napari_rootseg.roots.tree.saving import TracingFile

        pot = settings.pot or latest_companion(stack, EDITED_POT)
        own_file = TracingFile(stack)
        own_tracing = own_file.load()

        def run(progress: Progress, context: RunContext) -> Result:
            runner = context.runner(self.name, settings)
            watching = (context.first_time_point, context.preview)
            roots = segment_with(runner, volume, settings.threshold, portion(progress, 0, 0.95), *watching)
            if pot:
                roots = roots.cut_to(read_pot(pot, volume)).made_with("pot", pot)
            roots = roots.traced(portion(progress, 0.95, 1), **settings.part(MaskSettings).model_dump())
            roots = roots.with_own_tracing(own_tracing)
            return replace(roots, tracing=None) if settings.mask_only else roots

        def depends_on() -> object:
            model = load_model(self.name, settings.model)
            later = None
            if volume.path and model.description.extra_inputs:
                later = file_states(volume.path.parent.glob("*.later.*"))
            return model_content(model), file_content(pot), file_content(own_file.path), later

        return Prepared(run, depends_on)

    def painted_pot(self, stack: Stack) -> Any:
        """Return the mask of the pot that the user has painted for this scan, if any."""
        from napari_rootseg.roots.pot import EDITED_POT, read_pot

        path = latest_companion(stack, EDITED_POT)
        return path and read_pot(path, self.with_unit(stack).volume())

    def corrector(self, stack: Stack) -> Callable[[Any], Any]:
        """Return what gives a result of this scan's last time point all that the user has corrected in its tree."""
        from napari_rootseg.roots.tree.saving import TracingFile

        own_tracing = TracingFile(stack).load()
        corrections = read_corrections(stack, self.with_unit(stack).volume(), self.name) or ()
        return lambda result: result.with_own_tracing(own_tracing).with_corrections(corrections)

    def sentence(self, result: Any) -> str:
        from napari_rootseg.roots.report import sentence

        return sentence(result)

    def headline(self, result: Any) -> str:
        plant = result.tree.attached()
        return f"{counted(len(plant.first_nodes), 'root')}, {plant.lengths.sum():,.1f} mm"

    def load(self, folder: Path, record: Record, volume: Volume) -> Result:
        from napari_rootseg.roots.loading import load_segmentation

        return load_segmentation(folder, record, volume)

    def pool(self, result: Any, runner: Runner, progress: Progress) -> "Pool":
        from napari_rootseg.roots.lessons import BranchPool

        return BranchPool(result, runner, progress)

    def simulate(self, seed: int, **options: Any) -> Writers:
        from napari_rootseg.roots.simulation.files import simulated_files

        return simulated_files(seed, **options)


class TraceTask(_TreeTask[MaskSettings]):
    name = "trace"
    description = "Trace the root trees in masks, which are 0 where there is no root, and measure them."
    settings = MaskSettings
    in_dock = False

    def prepare(self, stack: Stack, volume: Volume, settings: MaskSettings, others: ReadOptions) -> Prepared:
        from napari_rootseg.roots.result import trace_mask

        return Prepared(lambda progress, _: trace_mask(volume, progress, **settings.model_dump()))


ROOTS = RootsTask()
TRACE = TraceTask()
