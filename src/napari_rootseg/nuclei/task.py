"""The task of finding nuclei."""

from collections.abc import Callable, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated, Any

from napari_rootseg.engine.model import load_model, model_content
from napari_rootseg.engine.options import NetworkOptions
from napari_rootseg.engine.result import Result
from napari_rootseg.engine.runner import Runner
from napari_rootseg.io.companions import latest_companion
from napari_rootseg.io.fingerprints import content_of, file_content
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.reading import ReadOptions, read_stack
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.detect.options import DetectOptions
from napari_rootseg.nuclei.events.options import LinkOptions
from napari_rootseg.nuclei.measure.options import MeasureOptions, SchemeOptions
from napari_rootseg.nuclei.measure.scheme import Scheme
from napari_rootseg.nuclei.simulation.options import StackOptions
from napari_rootseg.nuclei.tuning.options import NucleiOptions
from napari_rootseg.options import Flag, option
from napari_rootseg.progress import Progress
from napari_rootseg.reporting.record import Record
from napari_rootseg.reporting.report import Report, Writers
from napari_rootseg.task import FineTuning, Prepared, RunContext, Task
from napari_rootseg.training.sources import Kind, Source

if TYPE_CHECKING:
    from napari_rootseg.engine.engine import Engine
    from napari_rootseg.engine.pool import Pool
    from napari_rootseg.reporting.scorecards import Rules, Scorecard
    from napari_rootseg.training.plan import TrainingPlan


class NucleiSettings(SchemeOptions, MeasureOptions, LinkOptions, DetectOptions, NetworkOptions, frozen=True):
    diameter: float | None = option(
        None, "Nucleus diameter", "Of a typical nucleus, in the stack's unit. By default it is estimated."
    )
    learn_from: Annotated[list[Path] | None, Flag("STACK", DetectOptions.panel)] = option(
        None, "Learn from", "An annotated stack. By default, each stack itself."
    )
    outline: Annotated[Path | None, Flag("MASK", DetectOptions.panel)] = option(
        None, "Outline", "The tissue, such as an edited tissue.tif."
    )


class StackFiles(StackOptions, frozen=True):
    """A confocal time-lapse, with its true labels, centres and identities."""

    rgb: bool = option(False, "In colour", "Save it as green in 8-bit colour.")


class NucleiTuning(FineTuning):
    description = "Learn from STEM.points.csv beside each stack."
    options = NucleiOptions
    kinds = (Kind.POINTS,)

    def copy_truth(self, source: Source, stack: Stack, stem: Path, model: Path | None) -> Source:
        from napari_rootseg.nuclei.tuning.sources import copy_truth

        return copy_truth(source, stack, stem)

    def plan(self, data: Sequence[Source], options: Any, engine: "Engine", check: Callable[[], None]) -> "TrainingPlan":
        from napari_rootseg.nuclei.tuning.plan import nuclei_plan
        from napari_rootseg.nuclei.tuning.sources import read_annotated

        return nuclei_plan(list(map(read_annotated, data)), options, engine, check)


class NucleiTask(Task[NucleiSettings]):
    name = "nuclei"
    noun = "nucleus"
    description = (
        "Find the centres and outlines of nuclei at each time point, and measure them, and link them into events."
    )
    unit = "um"
    settings = NucleiSettings
    tables = MappingProxyType(
        {"nuclei.csv": "points.csv", "time_points.csv": "counts.csv"}
        | {name: name for name in ("events.csv", "profile.csv", "zones.csv", "tracks.csv")}
    )
    truths = MappingProxyType({".points.csv": "points.csv"})
    simulation = StackFiles
    fine_tuning = NucleiTuning()

    def prepare(self, stack: Stack, volume: Volume, settings: NucleiSettings, others: ReadOptions) -> Prepared:
        from napari_rootseg.nuclei.annotations.loading import load
        from napari_rootseg.nuclei.detect.outline import EDITED_OUTLINE
        from napari_rootseg.nuclei.finding import detect_with

        outline = settings.outline
        if outline is None and settings.tissue_only is not False:
            outline = latest_companion(stack, EDITED_OUTLINE)
        edits = settings.edits_for(stack)
        scheme = settings.scheme_for(stack)
        examples = []
        if settings.method.learns:
            named = [self.with_unit(others.stack(path)) for path in settings.learn_from or ()]
            annotated = [(each, each.volume(others.channel)) for each in named] or [(stack, volume)]
            examples = [(channel, load(each).saved.annotations) for each, channel in annotated]

        def run(progress: Progress, context: RunContext) -> Result:
            tissue = read_stack(outline).data if outline else None
            found = detect_with(
                context.runner(self.name, settings),
                volume,
                settings.diameter,
                settings.threshold,
                settings.part(DetectOptions),
                examples,
                progress,
                context.first_time_point,
                context.preview,
            )
            if outline:
                found = found.with_outline(tissue).made_with("outline", outline)
            found = found.linked(edits=edits, **dict(settings.part(LinkOptions)))
            return found.measured(scheme, **dict(settings.part(MeasureOptions)))

        def depends_on() -> object:
            taught = [(content_of(each), marks.marks.tobytes(), marks.regions) for each, marks in examples]
            return model_content(load_model(self.name, settings.model)), file_content(outline), edits, scheme, taught

        return Prepared(run, depends_on)

    def report(self, result: Result, suffix: str) -> Report:
        from napari_rootseg.nuclei.report import report

        return report(result, suffix)

    def shared_settings(self, stack: Stack) -> dict[str, Any]:
        return {"classes": Scheme.path_beside(stack)}

    def sentence(self, result: Any) -> str:
        from napari_rootseg.nuclei.report import sentence

        return sentence(result)

    def headline(self, result: Any) -> str:
        total = sum(result.counts)
        said = "1 nucleus" if total == 1 else f"{total:,} nuclei"
        return f"{said} in {len(result.counts)} time points" if result.source.has_time else said

    def load(self, folder: Path, record: Record, volume: Volume) -> Result:
        from napari_rootseg.nuclei.loading import load_detection

        return load_detection(folder, record, volume)

    def compare_files(self, found: Path, truth: Path, image: Path | None, rules: "Rules") -> "Scorecard | None":
        from napari_rootseg.nuclei.scorecard import compare_files

        return compare_files(found, truth, image, rules)

    def pool(self, result: Any, runner: Runner, progress: Progress) -> "Pool":
        from napari_rootseg.nuclei.lessons import NucleiPool

        return NucleiPool(result, runner, progress)

    def simulate(self, seed: int, **options: Any) -> Writers:
        from napari_rootseg.nuclei.simulation.files import simulated_files

        return simulated_files(seed, **options)

    def compare_result(self, found: Path, truth: Path, layout: Layout, rules: "Rules") -> "Scorecard":
        from napari_rootseg.nuclei.scorecard import compare_points

        return compare_points(found, truth, layout, rules)


NUCLEI = NucleiTask()
