"""What each job's result comes to: its files, its figures, and a sentence for the user."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch
from pathlib import Path

from napari_rootseg.batch.jobs import Job
from napari_rootseg.files import csv_text, write_text
from napari_rootseg.nuclei.points.export import marks_csv
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.roots.result import RootSegmentation, TracedMask
from napari_rootseg.roots.trace.options import TraceOptions
from napari_rootseg.roots.tracings.export import rsml_text
from napari_rootseg.roots.tracings.traits import depth_csv, root_traits, traits_csv
from napari_rootseg.roots.tracings.tree import LEFT_OUT, TUBE, Tracing
from napari_rootseg.stacks.tiff import write_tiff
from napari_rootseg.stacks.volume import SYMBOLS
from napari_rootseg.unet.result import Result

Writers = dict[str, Callable[[Path], None]]
"""For each file name, the function that writes that file to a path."""


@dataclass(frozen=True)
class Report:
    job: str
    sentence: str
    figures: dict[str, object]
    settings: dict[str, object]
    writers: Writers


@singledispatch
def report(result: Result) -> Report:
    raise TypeError(f"{type(result).__name__} is not the result of segment_roots or detect_nuclei")


@report.register
def _roots(result: RootSegmentation) -> Report:
    volume = result.volumes_mm3[-1]
    when, column = (
        (" at the last time point", "last_mask_volume_mm3") if result.source.has_time else ("", "mask_volume_mm3")
    )
    sentence = f"The root mask fills {volume:,.1f} mm³{when}." if volume else f"No roots were found{when}."
    tree = _tree(result) if result.tracing else Report(Job.ROOTS, "", {}, {}, {})
    return Report(
        Job.ROOTS,
        f"{sentence} {tree.sentence * bool(volume)}".strip(),
        {column: round(volume, 3), **tree.figures},
        tree.settings,
        {"mask.tif": lambda path: write_tiff(path, result.mask_volume, brightest=1), **tree.writers},
    )


@report.register(TracedMask)
def _tree(result: TracedMask | RootSegmentation) -> Report:
    tracing = result.tracing
    assert tracing is not None
    return Report(
        "trace",
        tree_sentence(tracing),
        root_traits(tracing) | {"left_out_mm": round(float(tracing.lengths[tracing.plants == LEFT_OUT].sum()), 2)},
        TraceOptions().model_dump() | result.trace_settings,
        {
            "roots.rsml": lambda path: write_text(path, rsml_text(tracing, result.source.name)),
            "traits.csv": lambda path: write_text(path, traits_csv(tracing)),
            "depth.csv": lambda path: write_text(path, depth_csv(tracing)),
        },
    )


def tree_sentence(tracing: Tracing) -> str:
    plant, unit = tracing.attached(), tracing.unit
    roots, plants, length = len(plant.first_nodes), len(set(plant.plants.tolist())), plant.lengths.sum()
    sentence = "No root tree was found."
    if roots:
        sentence = (
            f"{roots:,} root{'s' * (roots > 1)}{f' of {plants} plants' * (plants > 1)}, {length:,.1f} {unit} long"
        )
        sentence += f" ({plant.lengths @ plant.bridged / length:.1%} bridged)." if plant.bridged.any() else "."
    if left_out := tracing.lengths[tracing.plants == LEFT_OUT].sum():
        sentence += f" Pieces of {left_out:,.1f} {unit} in all don't join a plant, and are left out."
    return sentence + " The calibration tube is left out." * (TUBE in tracing.plants)


@report.register
def _nuclei(result: NucleiDetection) -> Report:
    stack, counts = result.source, result.counts
    total = sum(counts)
    sentence = {0: "No nuclei were found", 1: "1 nucleus was found"}.get(total, f"{total:,} nuclei were found")
    if total and len(counts) > 1:
        sentence += f" in {len(counts)} time points ({min(counts):,} to {max(counts):,} in each)"
    if result.diameter is not None:
        how = "an estimated" if result.diameter_is_estimated else "a"
        sentence += f", with {how} diameter of {result.diameter:g} {SYMBOLS[stack.unit]}"

    def write_points(path: Path) -> None:
        columns = {"label": result.label_values, f"volume_{stack.unit}3": result.volumes}
        write_text(path, marks_csv(result.marks, stack, columns))

    return Report(
        Job.NUCLEI,
        f"{sentence}.",
        {"nuclei": total, f"diameter_{stack.unit}": result.diameter},
        {"diameter": result.diameter, "diameter_is_estimated": result.diameter_is_estimated},
        {
            "points.csv": write_points,
            "labels.tif": lambda path: write_tiff(path, result.labels_volume, brightest=max(1, *counts)),
            "counts.csv": lambda path: write_text(path, csv_text(("t", "count"), enumerate(counts))),
        },
    )
