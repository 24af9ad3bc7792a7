"""Counts and fractions: for each time point, event and zone, and along the root."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from napari_rootseg.io.volume import MILLIMETRES
from napari_rootseg.nuclei.measure.census import CLASS_PREFIX, Census
from napari_rootseg.scoring import Row, rounded

_Z_95 = 1.959964
_BIN_MM = 0.025


def wilson(count: int, total: int) -> tuple[float, float, float]:
    """Return a fraction and the ends of its 95% interval, or NaN if there is no total."""
    if not total:
        return math.nan, math.nan, math.nan
    middle = (count + _Z_95**2 / 2) / (total + _Z_95**2)
    half = _Z_95 * math.sqrt(count * (total - count) / total + _Z_95**2 / 4) / (total + _Z_95**2)
    return count / total, max(round(middle - half, 12), 0), min(middle + half, 1)


def class_cells(census: Census, rows: np.ndarray) -> Row:
    cells: Row = {}
    for name, is_member in census.classes.items():
        count = int(is_member[rows].sum())
        names = (f"{kind}_{name}" for kind in ("fraction", "low_fraction", "high_fraction"))
        cells |= {f"count_{name}": count} | dict(zip(names, map(rounded, wilson(count, len(rows))), strict=True))
    return cells


def time_rows(census: Census) -> list[Row]:
    counts = census.timeline.time_rows()
    return [row | class_cells(census, rows) for row, rows in zip(counts, census.timeline.rows_by_time, strict=True)]


def event_rows(census: Census) -> list[Row]:
    """An event is in a class if at least half of its points are, and in the zone in which it starts."""
    timeline = census.timeline
    columns = {"zone": census.zones[timeline.spans[:, 0]]} if census.scheme.zones else {}
    for name, is_member in census.classes.items():
        columns[CLASS_PREFIX + name] = (
            2 * np.bincount(timeline.events, is_member)[1:] >= np.bincount(timeline.events)[1:]
        )
    return [
        row | {name: each[at].item() for name, each in columns.items()} for at, row in enumerate(timeline.event_rows())
    ]


def zone_rows(census: Census) -> list[Row]:
    zones = census.scheme.zones
    edges = [*zones.values(), math.inf]
    return [{"t": t, "zone": list(zones)[index]} | row for t, index, row in _stretches(census, edges)]


def profile_rows(census: Census) -> list[Row]:
    """The bins are the same for every stack, so that their rows can be pooled."""
    along = census.along[np.isfinite(census.along)]
    if not len(along):
        return []
    step = round(_BIN_MM / MILLIMETRES[census.volume.unit], 9)
    first = min(0, math.floor(along.min() / step)) if census.scheme.from_quiescent_centre else 0
    edges = (np.arange(first, max(0, math.floor(along.max() / step)) + 2) * step).tolist()
    return [{"t": t} | row for t, _, row in _stretches(census, edges)]


def _stretches(census: Census, edges: list[float]) -> Iterator[tuple[int, int, Row]]:
    """Yield the time point, the number and the figures of each stretch between two edges."""
    timeline = census.timeline
    unit = census.volume.unit
    volumes = census.measures[f"volume_{unit}3"]
    lowest = -np.inf if census.scheme.from_quiescent_centre else 0
    for t, rows in enumerate(timeline.rows_by_time if timeline.axes else ()):
        if np.isnan(origin := census.origins[t]):
            continue
        along = np.maximum(census.along[rows], lowest)
        tissue, each_volume = timeline.tissue_along(t)
        tissue = np.maximum(tissue - origin, lowest)
        for index, (start, end) in enumerate(itertools.pairwise(edges)):
            inside = rows[(along >= start) & (along < end)]
            tissue_volume = float(((tissue >= start) & (tissue < end)).sum() * each_volume)
            cubic_millimetres = tissue_volume * MILLIMETRES[unit] ** 3
            figures = {
                f"start_{unit}": start,
                f"end_{unit}": end if end < math.inf else math.nan,
                "count": len(inside),
                f"tissue_{unit}3": tissue_volume or math.nan,
                "nuclei_per_mm3": len(inside) / cubic_millimetres if tissue_volume else math.nan,
                f"mean_volume_{unit}3": float(volumes[inside].mean()) if len(inside) else math.nan,
            }
            if census.lineage:
                figures |= census.lineage.figures_of(inside)
            yield t, index, {name: rounded(value) for name, value in figures.items()} | class_cells(census, inside)
