"""What each job's result comes to: its files, its figures, and a sentence for the user."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch
from pathlib import Path

from napari_rootseg.batch.jobs import Job
from napari_rootseg.files import csv_text, write_text
from napari_rootseg.nuclei.points.export import marks_csv
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.stacks.tiff import write_tiff
from napari_rootseg.stacks.volume import SYMBOLS
from napari_rootseg.unet.result import Result

Writers = dict[str, Callable[[Path], None]]
"""For each file name, the function that writes that file to a path."""


@dataclass(frozen=True)
class Report:
    job: Job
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
    return Report(
        Job.ROOTS,
        f"The root mask fills {volume:,.1f} mm³{when}." if volume else f"No roots were found{when}.",
        {column: round(volume, 3)},
        {},
        {"mask.tif": lambda path: write_tiff(path, result.mask_volume, brightest=1)},
    )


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
