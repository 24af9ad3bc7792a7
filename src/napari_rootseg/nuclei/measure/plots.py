"""The plots of a census."""

from functools import partial
from typing import Any

import numpy as np

from napari_rootseg.io.volume import SYMBOLS
from napari_rootseg.nuclei.measure.census import Census
from napari_rootseg.nuclei.measure.tallies import profile_rows
from napari_rootseg.reporting.plots import COLOURS, Draw, plain

_MOST_DOTS = 3000
_BINS = 50
_GREY = "#8a9099"


def census_plots(census: Census) -> dict[str, Draw]:
    """Return those that it has the data for, by name."""
    plots: dict[str, Draw] = {}
    if not len(census.depths):
        return plots
    for number, (name, gates) in enumerate(census.scheme.classes.items(), 1):
        if name in census.classes and (columns := [gate.column for gate in gates if gate.column]):
            plots[f"gate_{number}"] = partial(draw_gate, census=census, name=name, columns=columns[:2])
    for channel, signal in census.signals.items():
        if signal.fading:
            plots[f"fading_{channel}"] = partial(draw_fading, census=census, channel=channel)
    if census.classes and np.isfinite(census.along).any():
        plots["profile"] = partial(draw_profile, census=census, measure="fraction")
    return plots


def draw_gate(axes: Any, census: Census, name: str, columns: list[str]) -> None:
    """A histogram of one column, or two against each other."""
    is_member = census.classes.get(name, np.zeros(len(census.depths), bool))
    values = [census.numbers[column].astype(float) for column in columns]
    is_known = np.isfinite(values).all(0)
    if len(columns) == 1 and is_known.any():
        low, high = np.percentile(values[0][is_known], [0.1, 99.9])
        groups = [values[0][is_known & (is_member == wanted)].clip(low, high) for wanted in (False, True)]
        axes.hist(groups, _BINS, range=(low, high), stacked=True, histtype="stepfilled", color=[_GREY, COLOURS[0]])
    elif is_known.any():
        rows = _some(np.flatnonzero(is_known))
        axes.scatter(*(each[rows] for each in values), 5, np.where(is_member[rows], COLOURS[0], _GREY), linewidths=0)
    for gate in census.scheme.classes.get(name, ()):
        for column, line in zip(columns, (axes.axvline, axes.axhline), strict=False):
            for limit in (gate.low, gate.high):
                if gate.column == column and limit is not None:
                    line(limit, color=COLOURS[1])
    axes.set(xlabel=columns[0], ylabel=columns[1] if len(columns) > 1 else "Nuclei")


def draw_fading(axes: Any, census: Census, channel: int) -> None:
    rows = _some(np.arange(len(census.depths)))
    depths = census.depths[rows]
    axes.scatter(depths, census.measures[f"mean_{channel}"][rows], 5, _GREY, linewidths=0, label="measured")
    if fading := census.signals[channel].fading:
        signals = census.numbers[f"signal_{channel}"][rows]
        axes.scatter(depths, signals, 5, COLOURS[0], linewidths=0, label="corrected")
        line = np.linspace(0, depths.max())
        axes.plot(line, np.nanmean(signals) * np.exp(-fading * line), color=COLOURS[1])
        axes.margins(y=0.25)
        axes.legend(frameon=False, ncols=2, loc="upper right", borderaxespad=0, handletextpad=0)
    axes.set(xlabel=f"Depth, {SYMBOLS[census.volume.unit]}", ylabel=f"Mean in channel {channel}")


def draw_profile(axes: Any, census: Census, measure: str) -> None:
    """`measure` is a column of the profile, or "fraction" for that of each class. Time points are pooled."""
    unit = census.volume.unit
    rows = profile_rows(census)
    middles, bins = np.unique([(row[f"start_{unit}"] + row[f"end_{unit}"]) / 2 for row in rows], return_inverse=True)

    def column(name: str) -> np.ndarray:
        return np.array([row[name] for row in rows], float)

    def pooled(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        weights = np.where(np.isnan(values), 0, weights)
        totals = np.bincount(bins, weights)
        return np.bincount(bins, np.nan_to_num(values) * weights) / np.where(totals > 0, totals, np.nan)

    if measure == "fraction":
        for number, name in enumerate(census.classes):
            percent = 100 * pooled(column(f"fraction_{name}"), column("count"))
            axes.plot(middles, percent, "o-", markersize=3, color=COLOURS[number % len(COLOURS)], label=plain(name))
        if census.classes:
            axes.legend(axes.lines, map(plain, census.classes), frameon=False)
    elif rows:
        axes.plot(middles, pooled(column(measure), np.ones(len(rows))), "o-", markersize=3, color=COLOURS[2])
    for name, start in census.scheme.zones.items():
        axes.axvline(start, color=_GREY, linewidth=0.8)
        axes.text(
            start, 0.98, f" {plain(name)}", va="top", fontsize=7, clip_on=True, transform=axes.get_xaxis_transform()
        )
    if "velocity" not in measure:
        axes.set_ylim(0, 1.25 * axes.get_ylim()[1])
    origin = "quiescent centre" if census.scheme.from_quiescent_centre else "tip"
    label = "Share of nuclei, %" if measure == "fraction" else measure
    axes.set(xlabel=f"Distance from the {origin}, {SYMBOLS[unit]}", ylabel=label)


def _some(rows: np.ndarray) -> np.ndarray:
    return rows[:: 1 + len(rows) // _MOST_DOTS]
