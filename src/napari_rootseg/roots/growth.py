"""Root growth, from several scans of one pot."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from napari_rootseg.engine.model import Model, load_model
from napari_rootseg.engine.result import Result
from napari_rootseg.engine.runner import Runner
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.registration import Motion, find_motion
from napari_rootseg.io.sheets import number
from napari_rootseg.io.volume import Shape, Volume
from napari_rootseg.progress import Progress, nth, portion, silent
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.roots.segment import segment_with
from napari_rootseg.roots.tree.alignment import frame_of
from napari_rootseg.roots.tree.tracing import Tracing
from napari_rootseg.roots.tree.traits import root_traits
from napari_rootseg.scoring import Row, rounded

RATED = ("total_length_mm", "root_count", "volume_mm3", "depth_mm")

_MINUTES_PER_DAY = 1440


@dataclass(frozen=True, eq=False)
class RootGrowth(Result):
    """`source` is the first scan, or the 4D scan.

    Attributes
    ----------
    days : list of float, or None
        When each scan was made, if that is known.
    motions : list of Motion
        How the pot lay in each scan, against the first.
    tracings : list of Tracing
        The trees of each scan, moved to where they lay in the first.
    """

    task = "roots"

    scans: Sequence[RootSegmentation]
    days: list[float] | None
    motions: Sequence[Motion]
    tracings: Sequence[Tracing]

    @property
    def correction_count(self) -> int:
        return sum(scan.correction_count for scan in self.scans)

    def rows(self) -> list[Row]:
        """Return a row for each plant in each scan. A rate is the change since the plant's last row."""
        times = self.days or range(len(self.scans))
        per = "day" if self.days else "scan"
        shoots = np.empty((0, 3))
        rows = []
        latest: dict[int, tuple[float, Row]] = {}
        for index, (scan, tracing) in enumerate(zip(self.scans, self.tracings, strict=True)):
            plants = [
                tracing.taken(np.flatnonzero(tracing.plants == each))
                for each in range(tracing.plants.max(initial=-1) + 1)
            ]
            plants = [plant for plant in plants if len(plant.points)]
            own = np.reshape([plant.points[0] for plant in plants], (-1, 3))
            numbers = dict(zip(*(each.tolist() for each in linear_sum_assignment(cdist(own, shoots))), strict=True))
            for at in sorted(set(range(len(plants))) - set(numbers)):
                numbers[at], shoots = len(shoots), np.vstack([shoots, own[at]])
            when = {"t": index, "day": self.days[index] if self.days else None, "scan": scan.source.name}
            for at, plant in sorted(numbers.items(), key=lambda pair: pair[1]) or [(-1, -1)]:
                traits: dict[str, Any] = root_traits(plants[at] if plants else Tracing())
                time, before = latest.get(plant, (np.nan, traits))
                rates = {f"{name}_per_{per}": (traits[name] - before[name]) / (times[index] - time) for name in RATED}
                latest[plant] = times[index], traits
                del traits["plant_count"]
                rows.append(
                    {
                        **when,
                        "plant": plant + 1 or None,
                        **traits,
                        **{name: rounded(rate) for name, rate in rates.items()},
                    }
                )
        return rows

    def motion_rows(self) -> list[Row]:
        return [
            {
                "t": index,
                "scan": scan.source.name,
                **{
                    f"shift_{axis}_mm": round(value, 3)
                    for axis, value in zip("zyx", motion.shift.tolist(), strict=True)
                },
                **{
                    f"turn_{axis}_deg": round(value, 2)
                    for axis, value in zip("zyx", motion.degrees.tolist(), strict=True)
                },
                "match": round(motion.match, 3),
                "is_aligned": motion.is_sure,
            }
            for index, (scan, motion) in enumerate(zip(self.scans, self.motions, strict=True))
        ]


def measure_growth(
    scans: Volume | Sequence[Volume],
    *,
    days: Sequence[float] | None = None,
    pots: Sequence[Any] | None = None,
    correctors: Sequence[Callable[[RootSegmentation], RootSegmentation]] = (),
    threshold: float | None = None,
    model: Model | Path | str | None = None,
    device: str = "auto",
    tile: Shape | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> RootGrowth:
    """Align the scans of one pot, trace each, and measure how the roots grew.

    Parameters
    ----------
    scans : one 4D Volume, or several 3D ones
    days : numbers, optional
        When each was made. By default they follow from a 4D scan's interval, or from names such as `pot_DAP14`.
    pots : a mask or None for each of `scans`, optional
        Where roots count, as for `RootSegmentation.with_pot`. By default each pot is found.
    correctors : a function for each of `scans`, optional
        It corrects the result of that scan's last time point. The command and the dock use the stored corrections.
    threshold, model, device, tile, progress
        As for `segment_roots`.
    **settings
        Those of `trace_roots`.
    """
    given = [scans] if isinstance(scans, Volume) else list(scans)
    frames = [replace(scan, data=scan.at(t), other_channels={}) for scan in given for t in range(scan.frame_count)]
    with_pots = zip(given, [None] * len(given) if pots is None else pots, strict=True)
    frame_pots = [pot for scan, pot in with_pots for _ in range(scan.frame_count)]
    ends = np.cumsum([scan.frame_count for scan in given]) - 1
    last_frames = dict(zip(ends.tolist(), correctors, strict=False))
    order, when = _in_order(given, frames, days)
    frames = [frames[index] for index in order]
    runner = Runner(load_model("roots", model), device, tile)
    found = []
    tracings = []
    motions = [Motion.none(frames[0])]
    for index, frame in enumerate(frames):
        own = nth(progress, index, len(frames))
        later = frames[min(index + 1, len(frames) - 1)]
        if index:
            # Neighbours in time look most alike.
            motions.append(find_motion(frames[index - 1], frame).after(motions[-1]))
        roots = segment_with(runner, frame, threshold, portion(own, 0.3, 0.9), later=later)
        pot = frame_pots[order[index]]
        found.append((roots if pot is None else roots.cut_to(pot)).traced(portion(own, 0.9, 1), **settings))
        if corrector := last_frames.get(order[index]):
            found[-1] = corrector(found[-1])
        tracing = found[-1].tracing
        assert tracing is not None
        assert tracing.frame is not None
        first_frame = frame_of(frames[0], tracing.frame.down, tracing.frame.axis)
        tracings.append(replace(tracing, points=motions[-1].back(tracing.points), frame=first_frame))
    source = given[0] if len(given) == 1 else frames[0]
    return RootGrowth(source, runner.record(), found[0].threshold, found, when, motions, tracings)


def days_in(text: str) -> list[float] | None:
    """Read days as a user types them. With semicolons between them, a comma is a decimal mark."""
    days = [number(cell) for cell in re.split(r"[;\s]+" if ";" in text else r"[,\s]+", text) if cell]
    if np.isnan(days).any():
        raise RootsegError(f"The days {text!r} must be numbers, like 7, 10, 14.")
    return days or None


def _in_order(
    scans: list[Volume], frames: list[Volume], days: Sequence[float] | None
) -> tuple[list[int], list[float] | None]:
    """Return the indices of the `frames` of all `scans` from the earliest on, and their days."""
    if len(frames) < 2:
        raise RootsegError("Growth needs two or more scans of the pot, or one scan with a time axis.")
    named = [re.search(r"(?<![a-z])(?:dap|das|day)[ _-]?([0-9]+)", frame.name.casefold()) for frame in frames]
    if days is None and len(scans) == 1 and scans[0].interval:
        days = (scans[0].minutes / _MINUTES_PER_DAY).tolist()
    elif days is None and len(scans) == len(frames) and all(named):
        days = [float(found[1]) for found in named if found]
    if days is None:
        return list(range(len(frames))), None
    if len(set(days)) != len(days) or len(days) != len(frames) or not np.isfinite(days).all():
        raise RootsegError(
            f"The {len(frames)} scans need as many different days, but have {list(days)}. Give them with --days."
        )
    return np.argsort(days).tolist(), sorted(map(float, days))
