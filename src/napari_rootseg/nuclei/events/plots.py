"""The plots of a timeline."""

from typing import Any

import numpy as np

from napari_rootseg.io.volume import SYMBOLS
from napari_rootseg.nuclei.events.timeline import Timeline
from napari_rootseg.reporting.plots import COLOURS, Draw


def timeline_plots(timeline: Timeline) -> dict[str, Draw]:
    """Return those that it has the data for, by name."""
    plots: dict[str, Draw] = {}
    if timeline.stack.frame_count > 1:
        plots["counts"] = lambda axes: _draw_counts(axes, timeline)
    if timeline.axes and len(timeline.points):
        plots["from_tip"] = lambda axes: _draw_distances(axes, timeline)
    return plots


def _draw_counts(axes: Any, timeline: Timeline) -> None:
    rows = timeline.time_rows()
    times = timeline.stack.minutes if timeline.stack.interval else np.arange(len(rows))
    step = np.diff(times).min()
    axes.plot(times, [row["count"] for row in rows], "o-", markersize=3, color=COLOURS[0], label="markers")
    axes.bar(times[1:], [row["new_events"] for row in rows[1:]], 0.6 * step, color=COLOURS[1], label="new events")
    axes.set(xlabel="Time, min" if timeline.stack.interval else "Time point", ylabel="Number")
    axes.set_ylim(0, 1.3 * axes.get_ylim()[1])
    axes.yaxis.get_major_locator().set_params(integer=True, nbins=4)
    axes.legend(frameon=False, ncols=2, loc="upper left", borderaxespad=0)


def _draw_distances(axes: Any, timeline: Timeline) -> None:
    distances = timeline.distances[timeline.spans[:, 0], 0]
    axes.hist(
        distances,
        int(np.log2(len(distances))) + 5,
        range=(min(0, distances.min()), max(distances.max(), timeline.diameter)),
        color=COLOURS[2],
        rwidth=0.9,
    )
    counted = "Events" if timeline.stack.has_time else "Nuclei"
    axes.set(xlabel=f"Distance from the tip, {SYMBOLS[timeline.stack.unit]}", ylabel=counted)
    axes.yaxis.get_major_locator().set_params(integer=True, nbins=4)
