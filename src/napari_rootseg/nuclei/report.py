"""The reports of detections and of events."""

from collections.abc import Mapping
from functools import partial, singledispatch
from pathlib import Path

import numpy as np

from napari_rootseg.engine.result import Result
from napari_rootseg.io.files import csv_text, rows_csv
from napari_rootseg.io.volume import SYMBOLS
from napari_rootseg.io.writing import write_volume
from napari_rootseg.nuclei.events.plots import timeline_plots
from napari_rootseg.nuclei.events.timeline import EVENT_COLUMNS, Timeline
from napari_rootseg.nuclei.points.export import marks_csv
from napari_rootseg.nuclei.result import LinkedMarks, NucleiDetection
from napari_rootseg.reporting.flags import flag_figures, warnings
from napari_rootseg.reporting.picture import BLUE, GREEN, GREY, ORANGE, Picture
from napari_rootseg.reporting.report import (
    MODELS_OWN,
    PICTURE,
    Report,
    Writers,
    corrections_sentence,
    plot_writers,
    text_writer,
)
from napari_rootseg.scoring import rounded


@singledispatch
def report(result: Result, suffix: str = ".tif") -> Report:
    """`suffix` is that of masks and labels."""
    raise TypeError(f"{type(result).__name__} is not a result of this task")


def sentence(result: NucleiDetection) -> str:
    counts = result.counts
    total = sum(counts)
    said = {0: "No nuclei were found", 1: "1 nucleus was found"}.get(total, f"{total:,} nuclei were found")
    if total and len(counts) > 1:
        said += f" in {len(counts)} time points ({min(counts):,} to {max(counts):,} in each)"
    if result.diameter is not None:
        how = "an estimated" if result.diameter_is_estimated else "a"
        said += f", with {how} diameter of {result.diameter:g} {SYMBOLS[result.source.unit]}"
    debris = len(result.debris)
    outside = [f"Outside the tissue, {debris:,} more {'is' if debris == 1 else 'are'} left out."] if debris else []
    return " ".join(filter(None, [f"{said}.", corrections_sentence(result), *outside, *warnings(result.flags)]))


@report.register
def _detection(result: NucleiDetection, suffix: str = ".tif") -> Report:
    stack = result.source
    columns = {"label": result.label_values, f"volume_{stack.unit}3": result.volumes}
    columns |= {f"mean_intensity_{channel}": means for channel, means in result.intensities.items()}
    linked = _linked(result.timeline, result.marks, columns, result)
    labels = stack.covered_by(result.lazy_labels)
    writers: Writers = {f"labels{suffix}": partial(write_volume, volume=labels, brightest=max(1, *result.counts))}
    if result.corrections:
        answer = result.uncorrected
        own_labels = stack.covered_by(answer.lazy_labels)
        writers[f"{MODELS_OWN}labels{suffix}"] = partial(
            write_volume, volume=own_labels, brightest=max(1, *answer.counts)
        )
        writers[f"{MODELS_OWN}points.csv"] = text_writer(partial(marks_csv, answer.marks, stack))
    if result.shows_tissue:
        writers["tissue.tif"] = partial(write_volume, volume=result.outline, brightest=1)
    return Report(
        "nuclei",
        f"{sentence(result)} {linked.sentence * any(result.counts)}".strip(),
        {
            "nuclei": sum(result.counts),
            f"diameter_{stack.unit}": result.diameter,
            "outside_tissue": len(result.debris),
            **linked.figures,
            **flag_figures(result.flags),
        },
        {
            **linked.settings,
            "diameter": result.diameter,
            "diameter_is_estimated": result.diameter_is_estimated,
            **result.options.model_dump(),
        },
        linked.writers | writers,
    )


@report.register
def _marks(result: LinkedMarks, suffix: str = ".tif") -> Report:
    return _linked(result.timeline, result.marks, {}, None)


def events_sentence(timeline: Timeline) -> str:
    said = ""
    if timeline.stack.frame_count > 1:
        said = f"They make {len(timeline.spans):,} event{'s' if len(timeline.spans) != 1 else ''}"
        rate = timeline.events_per_hour
        said += ". The time between frames is unknown. " if rate is None else f", {rate:,.3g} new ones an hour. "
    return (
        said + (f"{timeline.why_no_axis}, so there are no distances from the tip." if not timeline.axes else "")
    ).strip()


def _linked(
    timeline: Timeline, marks: np.ndarray, columns: Mapping[str, np.ndarray], detection: NucleiDetection | None
) -> Report:
    stack = timeline.stack
    figures = {"nuclei": len(marks)}
    writers: Writers = {
        "points.csv": text_writer(lambda: marks_csv(marks, stack, {**columns, **timeline.point_columns()})),
        "counts.csv": text_writer(lambda: rows_csv(timeline.time_rows())),
        PICTURE: partial(_draw, timeline, detection),
    }
    if stack.has_time:
        figures |= {"events": len(timeline.spans), "events_per_hour": rounded(timeline.events_per_hour)}
        header = [name.format(unit=stack.unit) for name in EVENT_COLUMNS]
        writers["events.csv"] = text_writer(lambda: csv_text(header, (row.values() for row in timeline.event_rows())))
    settings = {"diameter": timeline.diameter, **timeline.options.model_dump(), "edits": timeline.edits.model_dump()}
    return Report(
        "events", events_sentence(timeline), figures, settings, writers | plot_writers(timeline_plots(timeline))
    )


def _draw(timeline: Timeline, detection: NucleiDetection | None, path: Path) -> None:
    stack = timeline.stack
    t = int(np.bincount(timeline.times, minlength=1).argmax())
    picture = Picture(stack, t)
    rings = {"nucleus": (timeline.points, ORANGE)}
    if detection is not None:
        rings = {"left out": (detection.debris, GREY)} | rings
        picture.notes += warnings(detection.flags)
        if (tissue := detection.candidates[t].tissue) is not None and picture.outline(tissue, GREEN):
            picture.legend["tissue"] = GREEN
    for name, (points, colour) in rings.items():
        if len(coords := points[points[:, 0] == t, 1:] * stack.spacing):
            picture.rings(coords, timeline.diameter / 2, colour)
            picture.legend[name] = colour
    if timeline.axes:
        line = timeline.axes[t].points
        picture.lines(line[:-1], line[1:], BLUE)
        picture.rings(line[:1], 0, BLUE)
        picture.legend["root's axis"] = BLUE
    picture.save(path)
