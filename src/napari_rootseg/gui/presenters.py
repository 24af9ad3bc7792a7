"""How the dock shows each task's result. A task that is not listed here gets its sentence, and no layers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from napari.utils.colormaps import DirectLabelColormap

from napari_rootseg.engine.result import Result
from napari_rootseg.gui.placement import LayerData
from napari_rootseg.gui.pot_plan import PotPlan
from napari_rootseg.gui.settings import ChosenSettings
from napari_rootseg.io.lazy import LazyArray, mapped
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.detect.outline import EDITED_OUTLINE
from napari_rootseg.nuclei.events.edits import EventEdits
from napari_rootseg.nuclei.events.options import LinkOptions
from napari_rootseg.nuclei.measure.options import MeasureOptions
from napari_rootseg.nuclei.measure.scheme import Scheme
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.progress import Progress
from napari_rootseg.roots.pot import EDITED_POT
from napari_rootseg.roots.report import tree_sentence
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.roots.tracer.options import TraceOptions

Finishing = Callable[[Progress], Result]

_LOADED_VOXELS = 1 << 27  # Only a loaded layer can be duplicated and then painted on.
_QUICK_VOXELS = 1 << 22


class Outline(NamedTuple):
    """Where things count, which the user can paint. It is kept in a file with this `suffix`."""

    name: str
    colour: str
    opacity: float
    tip: str
    advice: str
    suffix: str
    of: Callable[[Any], Volume]
    apply: Callable[[Any, np.ndarray], Result]
    is_shown_at_once: Callable[[Any], bool]
    plan: Callable[[Any], PotPlan | None] = lambda _: None


class Presenter:
    upscale = 1
    outline: Outline | None = None

    def layers(self, result: Any) -> list[LayerData]:
        return []

    def looks_the_same(self, result: Any, earlier: Any) -> bool:
        return False

    def details(self, result: Any) -> str:
        return ""

    def finishing(self, result: Any, settings: ChosenSettings, stack: Stack) -> Finishing:
        """Return the work that gives the result as it is to be saved."""
        return lambda _: result


class _Roots(Presenter):
    upscale = 2
    outline = Outline(
        name="pot",
        colour="#009e73",
        opacity=0.5,
        tip="Only roots inside the pot count.",
        advice="Paint to add to the pot, and erase to leave something out. A stroke goes along the whole pot.",
        suffix=EDITED_POT,
        of=lambda result: result.pot,
        apply=RootSegmentation.cut_to,
        is_shown_at_once=lambda result: result.findings[-1].pot.is_shown,
        plan=PotPlan,
    )

    def layers(self, result: RootSegmentation) -> list[LayerData]:
        probability = {"colormap": "inferno", "contrast_limits": (0, 100), "blending": "additive", "visible": False}
        orange = DirectLabelColormap(color_dict={1: "orange", None: "transparent"})
        mask = mapped(result.lazy(result.threshold_percent), lambda values: values.view(np.uint8), np.uint8)
        return [
            (result.lazy(), {"name": "root probability (%)", "rgb": False, **probability}, "image"),
            (_loaded(mask), {"name": "roots", "colormap": orange, "opacity": 0.6}, "labels"),
        ]

    def details(self, result: RootSegmentation) -> str:
        return tree_sentence(result.tree)

    def finishing(self, result: RootSegmentation, settings: ChosenSettings, stack: Stack) -> Finishing:
        options = settings.values(TraceOptions)
        return lambda progress: result.traced(progress, **options) if result.tracing is None else result


class _Nuclei(Presenter):
    outline = Outline(
        name="tissue",
        colour="#56b4e9",
        opacity=0.2,
        tip="Only nuclei inside the tissue's outline count.",
        advice="Paint to add tissue, and erase to leave nuclei out.",
        suffix=EDITED_OUTLINE,
        of=lambda result: result.outline,
        apply=NucleiDetection.with_outline,
        is_shown_at_once=lambda result: len(result.debris) > 0,
    )

    def layers(self, result: NucleiDetection) -> list[LayerData]:
        size = max(2, (result.diameter or 0) / result.source.spacing[2] / 5)
        # A correction must show at once, and only the slices in view are needed for that.
        is_quick = not result.corrections or result.lazy_labels.size <= _QUICK_VOXELS
        labels = _loaded(result.lazy_labels) if is_quick else result.lazy_labels
        centres = {"size": size, "face_color": "white", "border_color": "black", "border_width": 0.15}
        return [
            (labels, {"name": "nuclei", "opacity": 0.5}, "labels"),
            (result.points[:, 0 if result.source.has_time else 1 :], {"name": "centres", **centres}, "points"),
        ]

    def looks_the_same(self, result: NucleiDetection, earlier: NucleiDetection) -> bool:
        return (result.frames, result.threshold) == (earlier.frames, earlier.threshold)

    def finishing(self, result: NucleiDetection, settings: ChosenSettings, stack: Stack) -> Finishing:
        linked = result.linked(edits=EventEdits.load(stack), **settings.values(LinkOptions))
        measured = linked.measured(Scheme.beside(stack), **settings.values(MeasureOptions))
        return lambda _: measured


_PRESENTERS = {RootSegmentation.task: _Roots(), NucleiDetection.task: _Nuclei()}


def presenter_of(result: Result) -> Presenter:
    return _PRESENTERS.get(result.task, Presenter())


def _loaded(data: LazyArray) -> Any:
    return np.asarray(data) if data.ndim == 3 and data.size <= _LOADED_VOXELS else data
