"""Reading roots back from their result folder."""

from dataclasses import replace
from pathlib import Path

from napari_rootseg.io.reading import read_stack
from napari_rootseg.io.sparse import SparseMap
from napari_rootseg.io.volume import Volume
from napari_rootseg.reporting.record import Record
from napari_rootseg.roots.finding import Finding
from napari_rootseg.roots.pot import Pot
from napari_rootseg.roots.report import OWN_TREE_FILE, POT_FILE, stored_quality
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.roots.tracer.options import TraceOptions
from napari_rootseg.roots.tree.rsml import read_rsml


def load_segmentation(folder: Path, record: Record, scan: Volume) -> RootSegmentation:
    mask = record.image(folder, "mask", scan)
    maps = [SparseMap.nonzero(mask.at(t)) for t in range(mask.frame_count)]
    tree, own = (
        read_rsml(folder / name) if (folder / name).exists() else None
        for name in (record.uncorrected("roots.rsml"), OWN_TREE_FILE)
    )
    tracing = tree if (folder / "roots.rsml").exists() else None
    pot = Pot.everything(scan)
    if (folder / POT_FILE).exists():
        axis = tree.frame.axis if tree and tree.frame else 0
        is_edited = record.settings.get("pot") == "given"
        pot = replace(pot.edited(read_stack(folder / POT_FILE).data), axis=axis, is_edited=is_edited)
    findings = tuple(Finding.of(scan, replace(each, values=100 * each.values), None, pot) for each in maps)
    traced_with = (*TraceOptions.model_fields, "exclude", "corrected")
    settings = {name: value for name, value in record.settings.items() if name in traced_with}
    qualities = (*[None] * (len(maps) - 1), stored_quality(record.figures))
    threshold = record.settings["threshold"]
    answer = RootSegmentation(scan, record.run, threshold, findings, qualities, tracing, settings, model_tracing=tree)
    return answer.with_own_tracing(own)
