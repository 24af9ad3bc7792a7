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
from napari_rootseg.nuclei.lineages.lineage import Lineage
from napari_rootseg.nuclei.lineages.trackmate import trackmate_xml
from napari_rootseg.nuclei.measure import tallies
from napari_rootseg.nuclei.measure.census import Census
from napari_rootseg.nuclei.measure.plots import census_plots
from napari_rootseg.nuclei.points.export import marks_csv
from napari_rootseg.nuclei.points.imagej import write_class_rois
from napari_rootseg.nuclei.result import LinkedMarks, NucleiDetection
from napari_rootseg.reporting.flags import flag_figures, warnings
from napari_rootseg.reporting.picture import BLUE, GREEN, GREY, ORANGE, Picture
from napari_rootseg.reporting.report import (
    MODELS_OWN,
    PICTURE,
    Report,
    Writers,
    corrections_sentence,
    counted,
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
    census = result.census
    linked = _linked(census, result.marks, {"label": result.label_values}, result)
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
        f"{sentence(result)} {linked.sentence}".strip() if any(result.counts) else sentence(result),
        {
            "nuclei": sum(result.counts),
            f"diameter_{stack.unit}": result.diameter,
            "outside_tissue": len(result.debris),
            **linked.figures,
            **flag_figures(tuple(dict.fromkeys(result.flags + census.flags))),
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
    return _linked(result.census, result.marks, {}, None)


def events_sentence(timeline: Timeline) -> str:
    said = ""
    if timeline.stack.frame_count > 1:
        said = f"They make {len(timeline.spans):,} event{'s' if len(timeline.spans) != 1 else ''}"
        rate = timeline.events_per_hour
        said += ". The time between frames is unknown. " if rate is None else f", {rate:,.3g} new ones an hour. "
    return (
        said + (f"{timeline.why_no_axis}, so there are no distances from the tip." if not timeline.axes else "")
    ).strip()


def classes_sentence(census: Census) -> str:
    sentences = []
    for name, is_member in census.classes.items():
        if len(is_member):
            fraction, low, high = tallies.wilson(int(is_member.sum()), len(is_member))
            # The same nuclei come again at each time point, so an interval over all of them would be too narrow.
            interval = "" if census.volume.has_time else f"; 95% interval {low:.1%} to {high:.1%}"
            sentences.append(f"{name}: {is_member.sum():,} ({fraction:.1%}{interval}).")
    return " ".join([*sentences, *warnings(census.flags)])


def lineage_sentence(lineage: Lineage) -> str:
    divisions = int((lineage.child_counts > 1).sum())
    said = f"{counted(len(lineage.spans), 'track')}, with {counted(divisions, 'division')}"
    cycles = [row["cycle_min"] for row in lineage.track_rows() if row["cycle_min"]]
    return (
        f"{said}. The median of {counted(len(cycles), 'whole cycle')} is {np.median(cycles):.4g} min."
        if cycles
        else f"{said}."
    )


def _linked(
    census: Census, marks: np.ndarray, columns: Mapping[str, np.ndarray], detection: NucleiDetection | None
) -> Report:
    timeline = census.timeline
    stack = timeline.stack
    figures: dict[str, object] = {"nuclei": len(marks)}
    # The columns of earlier releases keep their places.
    first = {name: values for name, values in census.columns.items() if name.startswith(("volume_", "mean_intensity_"))}
    writers: Writers = {
        "points.csv": text_writer(lambda: marks_csv(marks, stack, {**columns, **first, **census.columns})),
        "counts.csv": text_writer(lambda: rows_csv(tallies.time_rows(census))),
        PICTURE: partial(_draw, timeline, detection),
    }
    if stack.has_time:
        figures |= {"events": len(timeline.spans), "events_per_hour": rounded(timeline.events_per_hour)}
        header = csv_text([name.format(unit=stack.unit) for name in EVENT_COLUMNS], ())
        writers["events.csv"] = text_writer(lambda: rows_csv(tallies.event_rows(census)) if len(marks) else header)
    for name, rows in (("profile.csv", tallies.profile_rows(census)), ("zones.csv", tallies.zone_rows(census))):
        if rows:
            writers[name] = text_writer(partial(rows_csv, rows))
    for name, cell in tallies.class_cells(census, np.arange(len(marks))).items():
        if not (stack.has_time and name.startswith(("low_fraction_", "high_fraction_"))):
            figures[name] = cell
    if census.classes and len(marks):
        writers["classes.zip"] = partial(write_class_rois, coords=marks["place"], classes=census.classes, volume=stack)
    if (lineage := census.lineage) and len(marks):
        figures["divisions"] = int((lineage.child_counts > 1).sum())
        writers["tracks.csv"] = text_writer(lambda: rows_csv(lineage.track_rows()))
        writers["trackmate.xml"] = text_writer(partial(trackmate_xml, lineage, marks["radius"], census.classes))
    settings = {
        "diameter": timeline.diameter,
        **timeline.options.model_dump(),
        "edits": timeline.edits.model_dump(),
        **census.options.model_dump(),
        "scheme": census.scheme.model_dump(),
    }
    said = " ".join(
        filter(
            None, [classes_sentence(census), events_sentence(timeline), lineage_sentence(lineage) if lineage else ""]
        )
    )
    return Report(
        "events", said, figures, settings, writers | plot_writers(timeline_plots(timeline) | census_plots(census))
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
