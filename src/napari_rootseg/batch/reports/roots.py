"""The reports of masks, trees and growth."""

from functools import partial
from pathlib import Path

import numpy as np

from napari_rootseg.batch.picture import BLUE, GREY, Picture
from napari_rootseg.batch.plots import draw_growth
from napari_rootseg.batch.reports.report import PICTURE, Report, plot_writers, report, sentence, text_writer
from napari_rootseg.files import rows_csv
from napari_rootseg.roots.result import RootSegmentation, TracedMask
from napari_rootseg.roots.series import RootGrowth
from napari_rootseg.roots.trace.options import TraceOptions
from napari_rootseg.roots.tracings.export import rsml_text
from napari_rootseg.roots.tracings.traits import depth_csv, root_traits, traits_csv
from napari_rootseg.roots.tracings.tree import LEFT_OUT, TUBE, Tracing
from napari_rootseg.stacks.volume import MILLIMETRES
from napari_rootseg.stacks.writing import write_volume


@sentence.register
def _mask_sentence(result: RootSegmentation) -> str:
    volume, when = result.volumes_mm3[-1], " at the last time point" * result.source.has_time
    return f"The root mask fills {volume:,.1f} mm³{when}." if volume else f"No roots were found{when}."


@report.register
def _mask(result: RootSegmentation, ending: str = ".tif") -> Report:
    volume, mask = result.volumes_mm3[-1], result.source.covered_by(result.lazy(result.threshold_percent))
    tree = _tree(result) if result.tracing else Report("", "", {}, {}, {})
    return Report(
        "roots",
        f"{sentence(result)} {tree.sentence * bool(volume)}".strip(),
        {"last_" * result.source.has_time + "mask_volume_mm3": round(volume, 3), **tree.figures},
        tree.settings,
        {
            f"mask{ending}": partial(write_volume, volume=mask, brightest=1),
            **tree.writers,
            PICTURE: partial(_draw, result),
        },
    )


@report.register(TracedMask)
def _tree(result: TracedMask | RootSegmentation, ending: str = ".tif") -> Report:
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
def _growth(growth: RootGrowth, ending: str = ".tif") -> Report:
    first, last = (float(growth.tracings[at].attached().lengths.sum()) for at in (0, -1))
    rate = (last - first) / (growth.days[-1] - growth.days[0]) if growth.days else None
    said = f"The roots grew from {first:,.1f} to {last:,.1f} mm in {len(growth.scans)} scans"
    said += ". Their days are unknown, so rates are for each scan." if rate is None else f", by {rate:,.1f} mm a day."
    if unsure := [str(t) for t, motion in enumerate(growth.motions) if not motion.is_sure]:
        said += f" Scan {', '.join(unsure)} could not be aligned. Check that all show the same pot."
    writers = {"growth.csv": text_writer(lambda: rows_csv(growth.rows()))}
    writers["alignment.csv"] = text_writer(lambda: rows_csv(growth.motion_rows()))
    for t, (scan, tracing) in enumerate(zip(growth.scans, growth.tracings, strict=True)):
        writers[f"roots_t{t}.rsml"] = text_writer(partial(rsml_text, tracing, scan.source.name))
        writers[PICTURE.replace(".", f"_t{t}.")] = partial(_draw, scan)
    files = list(dict.fromkeys(scan.source.source for scan in growth.scans))
    return Report(
        "growth",
        said,
        {"scans": len(growth.scans), "last_total_length_mm": round(last, 3), "total_length_mm_per_day": rate},
        {**_tree(growth.scans[0]).settings, "days": growth.days, "scans": files},
        writers | plot_writers({"growth": partial(draw_growth, growth=growth)}),
    )


def tree_sentence(tracing: Tracing) -> str:
    plant, unit = tracing.attached(), tracing.unit
    roots, plants, length = len(plant.first_nodes), len(set(plant.plants.tolist())), plant.lengths.sum()
    said = "No root tree was found."
    if roots:
        said = f"{roots:,} root{'s' * (roots > 1)}{f' of {plants} plants' * (plants > 1)}, {length:,.1f} {unit} long"
        said += f" ({plant.lengths @ plant.bridged / length:.1%} bridged)." if plant.bridged.any() else "."
    if left_out := tracing.lengths[tracing.plants == LEFT_OUT].sum():
        said += f" Pieces of {left_out:,.1f} {unit} in all don't join a plant, and are left out."
    return said + " The calibration tube is left out." * (TUBE in tracing.plants)


def _draw(result: RootSegmentation | TracedMask, path: Path) -> None:
    scan = result.source
    picture = Picture(scan, scan.frame_count - 1)
    if isinstance(result, RootSegmentation):
        picture.tint(scan.covered_by(result.lazy()), result.voxels_at(-1).voxels)
    if tracing := result.tracing:
        starts, ends = (
            np.subtract(each, scan.origin_mm) / MILLIMETRES[scan.unit] for each in (tracing.starts, tracing.points)
        )
        for own, colour in ((tracing.plants < 0, GREY), (tracing.plants >= 0, BLUE)):
            picture.lines(starts[own], ends[own], colour)
    picture.save(path)
