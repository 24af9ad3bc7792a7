"""The reports of masks, trees and growth."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial, singledispatch
from pathlib import Path
from typing import Any

import numpy as np

from napari_rootseg.engine.result import Result
from napari_rootseg.io.files import rows_csv
from napari_rootseg.io.volume import MILLIMETRES
from napari_rootseg.io.writing import write_volume
from napari_rootseg.reporting.flags import flag_figures, stored_flags, warnings
from napari_rootseg.reporting.picture import BLUE, GREEN, GREY, ORANGE, PINK, RED, Picture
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
from napari_rootseg.roots.growth import RootGrowth
from napari_rootseg.roots.growth_plot import draw_growth
from napari_rootseg.roots.quality import Quality
from napari_rootseg.roots.result import RootSegmentation, TracedMask
from napari_rootseg.roots.tracer.options import TraceOptions
from napari_rootseg.roots.tree.export import rsml_text
from napari_rootseg.roots.tree.tracing import LEFT_OUT, TUBE, Tracing
from napari_rootseg.roots.tree.traits import depth_csv, root_traits, traits_csv

POT_FILE = "pot.tif"
OWN_TREE_FILE = "own_roots.rsml"


@singledispatch
def report(result: Result, suffix: str = ".tif") -> Report:
    """`suffix` is that of masks and labels."""
    raise TypeError(f"{type(result).__name__} is not a result of this task")


def sentence(result: RootSegmentation) -> str:
    volume = result.volumes_mm3[-1]
    when = " at the last time point" if result.source.has_time else ""
    said = f"The root mask fills {volume:,.1f} mm³{when}." if volume else f"No roots were found{when}."
    return " ".join(filter(None, [said, corrections_sentence(result), *_quality_sentences(result.quality)]))


@report.register
def _mask(result: RootSegmentation, suffix: str = ".tif") -> Report:
    volume = result.volumes_mm3[-1]
    mask = result.source.covered_by(result.lazy(result.threshold_percent))
    tree = _tree(result) if result.tracing else Report("", "", {}, {}, {})
    pot = result.findings[-1].pot
    writers: Writers = {f"mask{suffix}": partial(write_volume, volume=mask, brightest=1), **tree.writers}
    if result.correction_count:
        writers |= _uncorrected_writers(result, suffix)
    if pot.is_shown:
        writers[POT_FILE] = partial(write_volume, volume=pot.region, brightest=1)
    return Report(
        "roots",
        f"{sentence(result)} {tree.sentence if volume else _outside_sentence(result.tracing)}".strip(),
        {
            ("last_" if result.source.has_time else "") + "mask_volume_mm3": round(volume, 3),
            **tree.figures,
            **_quality_figures(result.quality),
        },
        {**tree.settings, "pot": "given" if pot.is_edited else "found" if pot.is_shown else "the whole scan"},
        writers | {PICTURE: partial(_draw, result)},
    )


def _uncorrected_writers(result: RootSegmentation, suffix: str) -> Writers:
    answer, scan = result.uncorrected, result.source
    mask = scan.covered_by(answer.lazy(answer.threshold_percent))
    writers: Writers = {
        f"{MODELS_OWN}mask{suffix}": partial(write_volume, volume=mask, brightest=1),
        f"{MODELS_OWN}roots.rsml": text_writer(partial(rsml_text, answer.tree, scan.name)),
    }
    if result.own_tracing:
        writers[OWN_TREE_FILE] = text_writer(partial(rsml_text, result.own_tracing, scan.name))
    return writers


def stored_quality(figures: Mapping[str, Any]) -> Quality | None:
    """Take the figures of a saved result. Those of release 0.2.0 have none."""
    if "contrast" not in figures:
        return None
    return Quality(figures["contrast"], figures["smallest_diameter_mm"], stored_flags(figures))


def _quality_figures(quality: Quality | None) -> dict[str, object]:
    return asdict(quality) | flag_figures(quality.flags) if quality else {}


def _quality_sentences(quality: Quality | None) -> list[str]:
    if quality is None:
        return []
    sentences = warnings(quality.flags)
    if quality.contrast:
        thinnest = f"roots under {quality.smallest_diameter_mm:.2f} mm in diameter are mostly missed"
        sentences.append(f"The contrast is {quality.contrast:.1f}, at which {thinnest}.")
    return sentences


@report.register(TracedMask)
def _tree(result: TracedMask | RootSegmentation, suffix: str = ".tif") -> Report:
    tracing = result.tracing
    assert tracing is not None
    return Report(
        "trace",
        tree_sentence(tracing),
        root_traits(tracing) | {"left_out_mm": round(float(tracing.lengths[tracing.plants == LEFT_OUT].sum()), 2)},
        TraceOptions().model_dump() | result.trace_settings,
        {
            "roots.rsml": text_writer(partial(rsml_text, tracing, result.source.name)),
            "traits.csv": text_writer(partial(traits_csv, tracing)),
            "depth.csv": text_writer(partial(depth_csv, tracing)),
            PICTURE: partial(_draw, result),
        },
    )


@report.register
def _growth(growth: RootGrowth, suffix: str = ".tif") -> Report:
    first, last = (float(growth.tracings[at].attached().lengths.sum()) for at in (0, -1))
    rate = (last - first) / (growth.days[-1] - growth.days[0]) if growth.days else None
    said = f"The roots grew from {first:,.1f} to {last:,.1f} mm in {len(growth.scans)} scans"
    said += ". Their days are unknown, so rates are for each scan." if rate is None else f", by {rate:,.1f} mm a day."
    if unsure := [str(t) for t, motion in enumerate(growth.motions) if not motion.is_sure]:
        said += f" Scan {', '.join(unsure)} could not be aligned. Check that all show the same pot."
    flags = dict.fromkeys(flag for scan in growth.scans if scan.quality for flag in scan.quality.flags)
    said = " ".join([said, *warnings(flags)])
    writers = {"growth.csv": text_writer(lambda: rows_csv(growth.rows()))}
    writers["alignment.csv"] = text_writer(lambda: rows_csv(growth.motion_rows()))
    for t, (scan, tracing) in enumerate(zip(growth.scans, growth.tracings, strict=True)):
        writers[f"roots_t{t}.rsml"] = text_writer(partial(rsml_text, tracing, scan.source.name))
        writers[PICTURE.replace(".", f"_t{t}.")] = partial(_draw, scan)
    files = list(dict.fromkeys(scan.source.source for scan in growth.scans))
    return Report(
        "growth",
        said,
        {
            "scans": len(growth.scans),
            "last_total_length_mm": round(last, 3),
            "total_length_mm_per_day": rate,
            **flag_figures(flags),
        },
        {**_tree(growth.scans[0]).settings, "days": growth.days, "scans": files},
        writers | plot_writers({"growth": partial(draw_growth, growth=growth)}),
    )


def tree_sentence(tracing: Tracing) -> str:
    plant = tracing.attached()
    unit = tracing.unit
    roots = len(plant.first_nodes)
    plants = len(set(plant.plants.tolist()))
    length = plant.lengths.sum()
    said = "No root tree was found."
    if roots:
        whose = f" of {plants} plants" if plants > 1 else ""
        said = f"{counted(roots, 'root')}{whose}, {length:,.1f} {unit} long"
        if np.isnan(plant.confidence).all():
            said += f" ({plant.lengths @ plant.bridged / length:.1%} bridged)." if plant.bridged.any() else "."
        else:
            doubtful = plant.lengths @ plant.is_doubtful
            said += f", of which {doubtful:,.1f} {unit} ({doubtful / max(length, 1e-9):.0%}) are doubtful."
    if left_out := tracing.lengths[tracing.plants == LEFT_OUT].sum():
        said += f" Pieces of {left_out:,.1f} {unit} in all don't join a plant, and are left out."
    return f"{said} {_outside_sentence(tracing)}".strip()


def _outside_sentence(tracing: Tracing | None) -> str:
    if tracing is None or not (length := tracing.lengths[tracing.plants == TUBE].sum()):
        return ""
    return f"Outside the pot, {length:,.1f} {tracing.unit} are left out, which may be a calibration tube."


def _draw(result: RootSegmentation | TracedMask, path: Path) -> None:
    scan = result.source
    picture = Picture(scan, scan.frame_count - 1)
    if isinstance(result, RootSegmentation):
        picture.tint(scan.covered_by(result.lazy()), result.voxels_at(-1).voxels)
        picture.legend["mask"] = ORANGE
        if picture.outline(result.pot.data, GREEN):
            picture.legend["pot"] = GREEN
        picture.notes += _quality_sentences(result.quality)
    if tracing := result.tracing:
        starts, ends = (
            np.subtract(each, scan.origin_mm) / MILLIMETRES[scan.unit] for each in (tracing.starts, tracing.points)
        )
        is_traced = tracing.plants >= 0
        kinds = {
            ("outside the pot", PINK): tracing.plants == TUBE,
            ("left out", GREY): tracing.plants == LEFT_OUT,
            ("traced", BLUE): is_traced & ~tracing.is_doubtful,
            ("doubtful", RED): is_traced & tracing.is_doubtful,
        }
        for (name, colour), own in kinds.items():
            if own.any():
                picture.lines(starts[own], ends[own], colour)
                picture.legend[name] = colour
        picture.notes.append(tree_sentence(tracing))
    picture.save(path)
