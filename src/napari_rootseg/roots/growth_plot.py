"""The plot of root growth."""

from typing import Any

from napari_rootseg.reporting.plots import COLOURS
from napari_rootseg.roots.growth import RootGrowth


def draw_growth(axes: Any, growth: RootGrowth) -> None:
    rows = growth.rows()
    time = "day" if growth.days else "t"
    for index, plant in enumerate(plants := sorted({row["plant"] for row in rows} - {None})):
        own = [row for row in rows if row["plant"] == plant]
        lengths = [row["total_length_mm"] for row in own]
        axes.plot(
            [row[time] for row in own], lengths, "o-", color=COLOURS[index % len(COLOURS)], label=f"plant {plant}"
        )
    axes.set(xlabel="Day" if growth.days else "Scan", ylabel="Root length, mm", ylim=(0, None))
    if len(plants) > 1:
        axes.legend()
